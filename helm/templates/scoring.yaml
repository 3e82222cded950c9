{{- $part := dict "root" . "component" "scoring" "args" (list "score") "restart" "Never" "resources" .Values.scoring.resources }}
apiVersion: batch/v1
kind: CronJob
metadata:
  {{- include "qss.metadata" $part | nindent 2 }}
spec:
  schedule: {{ quote .Values.scoring.schedule }}
  concurrencyPolicy: Forbid
  startingDeadlineSeconds: 600
  jobTemplate:
    spec:
      backoffLimit: 0
      activeDeadlineSeconds: {{ int .Values.scoring.deadlineSeconds }}
      template:
        {{- include "qss.pod" $part | nindent 8 }}
