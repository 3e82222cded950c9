{{/* Short enough for a CronJob's name, which may have 52 characters. */}}
{{- define "qss.name" -}}
{{- ternary .Release.Name (printf "%s-qss" .Release.Name) (contains "qss" .Release.Name) | trunc 43 | trimSuffix "-" -}}
{{- end }}

{{/* The templates below take a dict with `root` and `component`. */}}
{{- define "qss.selector" -}}
app.kubernetes.io/name: qss
app.kubernetes.io/instance: {{ .root.Release.Name | quote }}
app.kubernetes.io/component: {{ .component }}
{{- end }}

{{- define "qss.metadata" -}}
name: {{ include "qss.name" .root }}-{{ .component }}
labels:
  {{- include "qss.selector" . | nindent 2 }}
  app.kubernetes.io/version: {{ .root.Chart.AppVersion | quote }}
  app.kubernetes.io/managed-by: {{ .root.Release.Service }}
{{- end }}

{{/* Also takes `args`, `resources`, `restart`, and optionally `probes` (http or heartbeat) and `policy`. */}}
{{- define "qss.pod" -}}
{{- $values := .root.Values -}}
metadata:
  labels:
    {{- include "qss.selector" . | nindent 4 }}
  annotations: {{ toJson $values.podAnnotations }}
spec:
  restartPolicy: {{ .restart }}
  automountServiceAccountToken: false
  # They would be variables that start with QSS_.
  enableServiceLinks: false
  terminationGracePeriodSeconds: 40
  imagePullSecrets: {{ toJson $values.image.pullSecrets }}
  nodeSelector: {{ toJson $values.nodeSelector }}
  tolerations: {{ toJson $values.tolerations }}
  securityContext:
    runAsNonRoot: true
    {{- with $values.runAsUser }}
    runAsUser: {{ int . }}
    {{- end }}
    seccompProfile: {type: RuntimeDefault}
  containers:
    - name: {{ .component }}
      image: "{{ $values.image.repository }}:{{ $values.image.tag | default .root.Chart.AppVersion }}"
      imagePullPolicy: {{ $values.image.pullPolicy }}
      command: [qss]
      args: {{ toJson .args }}
      envFrom:
        - secretRef: {name: {{ quote $values.existingSecret }}}
      env:
        - {name: HOME, value: /tmp}
        - {name: QSS_HEARTBEAT_FILE, value: /tmp/alive}
        {{- if and $values.ingress.enabled (not (hasKey $values.env "QSS_PUBLIC_URL")) }}
        - {name: QSS_PUBLIC_URL, value: "http{{ if $values.ingress.tlsSecret }}s{{ end }}://{{ $values.ingress.host }}"}
        {{- end }}
        {{- if ($values.signOn).issuer }}
        - {name: QSS_OIDC_ISSUER, value: {{ quote $values.signOn.issuer }}}
        - {name: QSS_OIDC_CLIENT_ID, value: {{ required "signOn.clientId is needed with signOn.issuer" $values.signOn.clientId | quote }}}
        - {name: QSS_OIDC_GROUPS, value: {{ toJson $values.signOn.groups | quote }}}
        {{- end }}
        {{- range $name, $value := $values.env }}
        - {name: {{ quote $name }}, value: {{ quote $value }}}
        {{- end }}
      resources: {{ toJson .resources }}
      securityContext:
        readOnlyRootFilesystem: true
        allowPrivilegeEscalation: false
        capabilities: {drop: [ALL]}
      {{- if eq (.probes | default "") "http" }}
      ports:
        - {name: http, containerPort: {{ int $values.api.port }}}
      # The first answer waits for the mesh to be built.
      startupProbe:
        httpGet: {path: /readyz, port: http}
        periodSeconds: 5
        timeoutSeconds: 60
        failureThreshold: 60
      readinessProbe:
        httpGet: {path: /readyz, port: http}
        timeoutSeconds: 30
      livenessProbe:
        httpGet: {path: /healthz, port: http}
        timeoutSeconds: 30
        failureThreshold: 10
      lifecycle:
        # Until the Service has stopped sending requests.
        preStop:
          exec: {command: [sleep, "5"]}
      {{- else if .probes }}
      livenessProbe:
        exec: {command: [sh, -c, 'test -n "$(find "$QSS_HEARTBEAT_FILE" -mmin -30)"']}
        initialDelaySeconds: 30
        periodSeconds: 60
        timeoutSeconds: 10
      {{- end }}
      volumeMounts:
        - {name: tmp, mountPath: /tmp}
        {{- if .policy }}
        - {name: policy, mountPath: /etc/qss/policy, readOnly: true}
        {{- end }}
        {{- range $values.extraVolumeMounts }}
        - {{ toJson . }}
        {{- end }}
  volumes:
    - {name: tmp, emptyDir: {}}
    {{- with .policy }}
    - {name: policy, configMap: {name: {{ quote . }}}}
    {{- end }}
    {{- range $values.extraVolumes }}
    - {{ toJson . }}
    {{- end }}
{{- end }}

{{/* Takes what `qss.pod` does, and `replicas`. */}}
{{- define "qss.deployment" -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "qss.metadata" . | nindent 2 }}
spec:
  replicas: {{ int .replicas }}
  selector:
    matchLabels:
      {{- include "qss.selector" . | nindent 6 }}
  template:
    {{- include "qss.pod" (set . "restart" "Always") | nindent 4 }}
{{- end }}

{{/* Takes what `qss.pod` does, and `weight`. Hooks run first, so that no failure is scored before its route exists. */}}
{{- define "qss.hook" -}}
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "qss.metadata" . | nindent 2 }}
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-weight: {{ quote .weight }}
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 2
  template:
    {{- include "qss.pod" (merge (dict "restart" "Never" "resources" .root.Values.scoring.resources) .) | nindent 4 }}
{{- end }}
