{{- $api := .Values.api }}
{{- $args := list "serve" "--host" $api.host "--port" (toString $api.port) "--processes" (toString $api.processes) }}
{{- $part := dict "root" . "component" "api" "args" $args "probes" "http" "replicas" $api.replicas "resources" $api.resources }}
{{ include "qss.deployment" $part }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "qss.metadata" $part | nindent 2 }}
spec:
  type: {{ .Values.service.type }}
  selector:
    {{- include "qss.selector" $part | nindent 4 }}
  ports:
    - {name: http, port: {{ int .Values.service.port }}, targetPort: http}
{{- if gt (int $api.replicas) 1 }}
---
# Pipelines hold while the gate cannot be reached.
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "qss.metadata" $part | nindent 2 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      {{- include "qss.selector" $part | nindent 6 }}
{{- end }}
