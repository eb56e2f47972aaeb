{{- /* What all instances share: the account, its permissions, the policies and so on. */ -}}
{{- $default := include "berth.defaultPlaceholderImage" . -}}
{{- $image := ((.Values.config).reservations).placeholderImage | default $default -}}
{{- range $path, $_ := .Files.Glob "generated/base/*" -}}
{{- if eq (base $path) "deployment.yaml" }}{{ continue }}{{ end -}}
{{- range include "berth.objects" (list $ $path) | replace $default $image | fromJsonArray -}}
{{- if ne .kind "Namespace" }}
---
{{ toYaml . }}
{{- else if ne .metadata.name $.Release.Namespace }}
{{- /* It may hold other objects, and a namespace that is being deleted admits no new install. */}}
{{- $_ := set .metadata "annotations" (dict "helm.sh/resource-policy" "keep") }}
---
{{ toYaml . }}
{{- end -}}
{{- end -}}
{{- end }}
