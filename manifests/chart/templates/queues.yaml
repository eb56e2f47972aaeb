{{- range $name, $spec := .Values.queues }}
---
apiVersion: berth.dev/v1alpha1
kind: Queue
metadata:
  name: {{ quote $name }}
  annotations:
    # Pods name it, and would be charged to the default queue without it.
    helm.sh/resource-policy: keep
spec: {{- toYaml $spec | nindent 2 }}
{{- end }}
