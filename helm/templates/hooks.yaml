{{ include "qss.hook" (dict "root" . "component" "migrate" "args" (list "migrate") "weight" "1") }}
{{- $policy := .Values.policy }}
{{- if and $policy.files $policy.existingConfigMap }}
{{- fail "give policy.files or policy.existingConfigMap, not both" }}
{{- end }}
{{- $part := dict "root" . "component" "policy" "args" (list "policy" "apply" "/etc/qss/policy") "weight" "2" }}
{{- if $policy.files }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "qss.metadata" $part | nindent 2 }}
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-delete-policy: before-hook-creation
data: {{ toJson $policy.files }}
{{- end }}
{{- if or $policy.files $policy.existingConfigMap }}
---
{{ include "qss.hook" (set $part "policy" ($policy.existingConfigMap | default (printf "%s-policy" (include "qss.name" .)))) }}
{{- end }}
