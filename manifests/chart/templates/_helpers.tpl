{{/* Berth runs in the release's namespace, except that a release in default gets berth-system. */}}
{{- define "berth.namespace" -}}
{{- eq .Release.Namespace "default" | ternary "berth-system" .Release.Namespace -}}
{{- end -}}

{{/* The objects of a file copied from manifests/, in Berth's namespace. Takes (root, path). */}}
{{- define "berth.objects" -}}
{{- $root := first . -}}
{{- $namespace := include "berth.namespace" $root -}}
{{- $objects := list -}}
{{- range $root.Files.Get (last .) | splitList "\n---\n" -}}
  {{- $objects = append $objects (fromYaml .) -}}
{{- end -}}
{{- toJson $objects | replace "berth-system" $namespace -}}
{{- end -}}

{{/* The main instance and then each pool, with its name, replicas, resources and whole config. */}}
{{- define "berth.instances" -}}
{{- $namespace := include "berth.namespace" . -}}
{{- $shared := pick .Values "replicas" "resources" -}}
{{- $_ := set $shared "config" (omit (.Values.config | default dict) "schedulerNames" "nodeSelector") -}}
{{- $given := list (dict "name" "berth" "path" "" "values" .Values) -}}
{{- range $name, $pool := .Values.pools -}}
  {{- $given = append $given (dict "name" (print "berth-" $name) "path" (printf "pools.%s." $name) "values" $pool) -}}
{{- end -}}
{{- $instances := list -}}
{{- range $given -}}
  {{- $instance := mergeOverwrite (deepCopy $shared) (pick .values "replicas" "resources" "config" | deepCopy) (pick . "name" "path") -}}
  {{- $config := $instance.config | default dict -}}
  {{- if and .values.schedulerNames $config.schedulerNames -}}
    {{- fail (printf "%sschedulerNames and %sconfig.schedulerNames are both set: keep one" .path .path) -}}
  {{- end -}}
  {{- $_ := set $config "schedulerNames" (coalesce .values.schedulerNames $config.schedulerNames (list .name)) -}}
  {{- if ne $namespace "berth-system" -}}
    {{- $_ := set $config "leaderElection" (merge ($config.leaderElection | default dict) (dict "namespace" $namespace)) -}}
  {{- end -}}
  {{- $instances = append $instances (set $instance "config" $config) -}}
{{- end -}}
{{- toJson $instances -}}
{{- end -}}

{{/* The suffix that kustomize gives a ConfigMap with this data. */}}
{{- define "berth.hash" -}}
{{- $hash := dict "kind" "ConfigMap" "name" "" "data" . | toJson | sha256sum | trunc 10 -}}
{{- $hash | replace "0" "g" | replace "1" "h" | replace "3" "k" | replace "a" "m" | replace "e" "t" -}}
{{- end -}}

{{/* The seconds in a duration that the schema has passed. Takes (units, duration). */}}
{{- define "berth.seconds" -}}
{{- $units := first . -}}
{{- $seconds := 0.0 -}}
{{- range regexFindAll "[0-9.]+[^0-9.]+" (toString (last .)) -1 -}}
  {{- $seconds = addf $seconds (mulf (regexFind "[0-9.]+" .) (get $units (regexFind "[^0-9.]+" .))) -}}
{{- end -}}
{{- $seconds -}}
{{- end -}}

{{/* The image that the admission policy of the base lets placeholders have. */}}
{{- define "berth.defaultPlaceholderImage" -}}
{{- $policy := include "berth.objects" (list . "generated/base/policy.yaml") | fromJsonArray | first -}}
{{- range $policy.spec.variables -}}
  {{- if eq .name "image" }}{{ trimAll "'" .expression }}{{ end -}}
{{- end -}}
{{- end -}}
