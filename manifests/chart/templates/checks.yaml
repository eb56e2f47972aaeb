{{- /* The rules that a JSON schema cannot state. This file renders nothing. */ -}}
{{- if hasPrefix "kube-" .Release.Namespace -}}
  {{- fail (printf "Berth's ResourceQuota would limit the critical pods of %s: install with --namespace berth-system --create-namespace" .Release.Namespace) -}}
{{- end -}}
{{- $instances := include "berth.instances" . | fromJsonArray -}}
{{- range $instances }}{{ include "berth.checkConfig" (list $ .) }}{{ end -}}
{{- include "berth.checkPools" $instances -}}
{{- include "berth.checkQueues" . -}}
{{- if .Values.checkCRDs }}{{ include "berth.checkDefinitions" . }}{{ end -}}
