{{- with .Values.monitoring -}}
{{- if .enabled -}}
{{- $namespace := include "berth.namespace" $ -}}
{{- range .alerts | default false | ternary (list "scrape" "alerts") (list "scrape") -}}
{{- range include "berth.objects" (list $ (printf "generated/monitoring/%s.yaml" .)) | fromJsonArray -}}
  {{- $_ := set .metadata "namespace" $namespace -}}
  {{- if and $.Values.monitoring.labels (ne .kind "Service") -}}
    {{- $_ := set .metadata "labels" $.Values.monitoring.labels -}}
  {{- end }}
---
{{ toYaml . }}
{{- end -}}
{{- end -}}
{{- if .dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: berth-dashboard
  namespace: {{ quote $namespace }}
  labels:
    grafana_dashboard: "1"
data: {{- dict "berth.json" ($.Files.Get "generated/dashboard.json") | toYaml | nindent 2 }}
{{- end -}}
{{- end -}}
{{- end }}
