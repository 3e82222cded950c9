{{- $worker := dict "root" . "component" "worker" "args" (list "worker") "probes" "heartbeat" }}
{{ include "qss.deployment" (merge $worker .Values.worker) }}
{{- if .Values.consumer.enabled }}
---
{{- $consumer := dict "root" . "component" "consumer" "args" (list "consume") "probes" "heartbeat" }}
{{ include "qss.deployment" (merge $consumer .Values.consumer) }}
{{- end }}
