{{- /* A ConfigMap, and the base's Deployment and disruption budget, for each instance. */ -}}
{{- $tag := .Values.image.tag | default .Chart.AppVersion -}}
{{- $image := printf "%s:%s" .Values.image.repository $tag -}}
{{- with .Values.image.digest }}{{ $image = printf "%s@%s" $image . }}{{ end -}}

{{- range $instance := include "berth.instances" . | fromJsonArray -}}

{{- /* The shipped file is kept as it is written. YAML 1.1 reads 1e-05 as text, but not 1.0e-05. */ -}}
{{- $text := $.Files.Get "generated/config.yaml" -}}
{{- if not (deepEqual (fromYaml $text) .config) -}}
  {{- $text = regexReplaceAll "(?m): ([0-9])(e-[0-9]+)$" (toYaml .config) ": ${1}.0${2}" | printf "%s\n" -}}
{{- end -}}
{{- $data := dict "config.yaml" $text -}}
{{- /* The name carries a hash of the file, so a change to it rolls the replicas. */ -}}
{{- $configMap := printf "%s-%s" .name (include "berth.hash" $data) }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $configMap }}
  namespace: {{ include "berth.namespace" $ | quote }}
data: {{- toYaml $data | nindent 2 }}

{{- range include "berth.objects" (list $ "generated/base/deployment.yaml") | fromJsonArray -}}
  {{- $_ := set .metadata "name" $instance.name -}}
  {{- $labels := list .spec.selector.matchLabels -}}
  {{- if eq .kind "Deployment" -}}
    {{- $pod := .spec.template -}}
    {{- $container := first $pod.spec.containers -}}
    {{- $spread := first $pod.spec.topologySpreadConstraints -}}
    {{- $labels = concat $labels (list .metadata.labels $pod.metadata.labels $spread.labelSelector.matchLabels) -}}
    {{- $_ := set .spec "replicas" $instance.replicas -}}
    {{- $_ := set (first $pod.spec.volumes).configMap "name" $configMap -}}
    {{- $_ := set $container "image" $image -}}
    {{- $_ := set $container "resources" ($instance.resources | default dict) -}}
    {{- with $.Values.image.pullPolicy }}{{ $_ := set $container "imagePullPolicy" . }}{{ end -}}
    {{- with $.Values.podAnnotations }}{{ $_ := set $pod.metadata "annotations" . }}{{ end -}}
    {{- range $key := list "nodeSelector" "tolerations" "affinity" "imagePullSecrets" -}}
      {{- $_ := unset $pod.spec $key -}}
      {{- with get $.Values $key }}{{ $_ := set $pod.spec $key . }}{{ end -}}
    {{- end -}}
  {{- end -}}
  {{- range $labels }}{{ $_ := set . "app.kubernetes.io/instance" $instance.name }}{{ end }}
---
{{ toYaml . }}
{{- end -}}
{{- end }}
