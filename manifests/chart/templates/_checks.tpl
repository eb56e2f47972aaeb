{{/* One instance's configuration. Takes (root, instance). */}}
{{- define "berth.checkConfig" -}}
{{- $root := first . -}}
{{- $config := (last .).config -}}
{{- $at := print (last .).path "config" -}}
{{- $durations := $root.Files.Get "generated/durations.yaml" | fromYaml -}}
{{- $seconds := dict -}}
{{- range $key, $rule := $durations.keys -}}
  {{- $value := $config -}}
  {{- range splitList "." $key }}{{ $value = index ($value | default dict) . }}{{ end -}}
  {{- $_ := set $seconds $key $rule.default -}}
  {{- if not (kindIs "invalid" $value) -}}
    {{- $length := include "berth.seconds" (list $durations.units $value) | float64 -}}
    {{- if gt $length $durations.longest -}}
      {{- fail (printf "%s.%s is longer than 100 years" $at $key) -}}
    {{- else if and $rule.positive (eq $length 0.0) -}}
      {{- fail (printf "%s.%s must be longer than 0" $at $key) -}}
    {{- end -}}
    {{- $_ := set $seconds $key $length -}}
  {{- end -}}
{{- end -}}

{{- $retry := get $seconds "leaderElection.retryPeriod" -}}
{{- $renew := get $seconds "leaderElection.renewDeadline" -}}
{{- $lease := get $seconds "leaderElection.leaseDuration" -}}
{{- if not (and (lt $retry $renew) (lt $renew $lease)) -}}
  {{- fail (printf "%s.leaderElection needs retryPeriod < renewDeadline < leaseDuration, but has %vs, %vs and %vs" $at $retry $renew $lease) -}}
{{- end -}}

{{- $namespace := include "berth.namespace" $root -}}
{{- if ne (($config.leaderElection).namespace | default $namespace) $namespace -}}
  {{- fail (printf "%s.leaderElection.namespace must be %s, the only one where Berth may hold a Lease: leave it out" $at $namespace) -}}
{{- end -}}

{{- $default := include "berth.defaultPlaceholderImage" $root -}}
{{- if ne (($config.reservations).placeholderImage | default $default) ((($root.Values.config).reservations).placeholderImage | default $default) -}}
  {{- fail (printf "%s.reservations.placeholderImage differs from config.reservations.placeholderImage, but all pools share one admission policy" $at) -}}
{{- end -}}
{{- end -}}

{{/* The instances together. */}}
{{- define "berth.checkPools" -}}
{{- $pooled := gt (len .) 1 -}}
{{- $byName := dict -}}
{{- $bySelector := dict -}}
{{- range $instance := . -}}
  {{- range .config.schedulerNames -}}
    {{- if hasKey $byName . -}}
      {{- fail (printf "the instances %s and %s both have the scheduler name %s" (get $byName .) $instance.name .) -}}
    {{- end -}}
    {{- $_ := set $byName . $instance.name -}}
  {{- end -}}
  {{- $selector := .config.nodeSelector | default "" | nospace | replace "==" "=" -}}
  {{- if and $pooled (not $selector) -}}
    {{- fail (printf "%sconfig.nodeSelector is needed: with pools, each instance must have nodes of its own, such as pool=gpu and pool!=gpu" .path) -}}
  {{- else if hasKey $bySelector $selector -}}
    {{- fail (printf "the instances %s and %s have the same nodeSelector, but pools must not overlap" (get $bySelector $selector) .name) -}}
  {{- end -}}
  {{- $_ := set $bySelector $selector .name -}}
{{- end -}}
{{- if not (or (hasKey $byName "berth") (hasKey $bySelector "")) -}}
  {{- fail "no instance is primary, so none would write the statuses of Queues: with a nodeSelector, one must have berth among its schedulerNames" -}}
{{- end -}}
{{- end -}}

{{/* What would leave a Queue unusable. A parent that is not in the values may be in the cluster. */}}
{{- define "berth.checkQueues" -}}
{{- $queues := .Values.queues | default dict -}}
{{- $durations := .Files.Get "generated/durations.yaml" | fromYaml -}}
{{- range $name, $spec := $queues -}}
  {{- range $key, $value := dict "minRuntime" .minRuntime "maxRuntime" .maxRuntime "budget.period" (.budget).period -}}
    {{- if $value -}}
      {{- $length := include "berth.seconds" (list $durations.units $value) | float64 -}}
      {{- if gt $length $durations.longest -}}
        {{- fail (printf "queues.%s.%s is longer than 100 years" $name $key) -}}
      {{- else if and (ne $key "minRuntime") (lt $length 1.0) -}}
        {{- fail (printf "queues.%s.%s must be at least 1s" $name $key) -}}
      {{- else if and (eq $key "budget.period") (ne $length (floor $length)) -}}
        {{- fail (printf "queues.%s.%s must be a whole number of seconds" $name $key) -}}
      {{- end -}}
    {{- end -}}
  {{- end -}}

  {{- $flavors := list -}}
  {{- range .flavors -}}
    {{- if has .name $flavors }}{{ fail (printf "queues.%s.flavors has %s twice" $name .name) }}{{ end -}}
    {{- $flavors = append $flavors .name -}}
  {{- end -}}

  {{- $path := list $name -}}
  {{- range until (len $queues) -}}
    {{- $parent := (index $queues (last $path)).parent | default "" -}}
    {{- if has $parent $path -}}
      {{- fail (printf "queues.%s: its parents form a cycle: %s" $name (append $path $parent | join " -> ")) -}}
    {{- else if not (hasKey $queues $parent) -}}
      {{- break -}}
    {{- end -}}
    {{- $path = append $path $parent -}}
  {{- end -}}
{{- end -}}
{{- end -}}

{{/*
Helm does not upgrade CRDs, and an old one silently drops new fields. With no cluster, as in
`helm template`, a lookup finds nothing and nothing is checked.
*/}}
{{- define "berth.checkDefinitions" -}}
{{- $upgrading := and .Release.IsUpgrade (lookup "v1" "Namespace" "" .Release.Namespace) -}}
{{- $stale := list -}}
{{- range $path, $_ := .Files.Glob "crds/*" -}}
  {{- $wanted := $.Files.Get $path | fromYaml -}}
  {{- $found := lookup $wanted.apiVersion $wanted.kind "" $wanted.metadata.name -}}
  {{- if and (or $found $upgrading) (ne (toJson ($found.spec).versions) (toJson $wanted.spec.versions)) -}}
    {{- $stale = append $stale $wanted.metadata.name -}}
  {{- end -}}
{{- end -}}
{{- if $stale -}}
  {{- fail (printf "these CRDs are not the chart's, and Helm does not upgrade them: %s. First run: helm show crds CHART | kubectl apply --server-side --force-conflicts -f -" (join ", " $stale)) -}}
{{- end -}}
{{- end -}}
