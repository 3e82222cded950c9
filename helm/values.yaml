image:
  repository: ""  # required: build the Dockerfile, and push it to your registry
  tag: ""  # the chart's appVersion by default
  pullPolicy: IfNotPresent
  pullSecrets: []

# Required: a Secret that exists already. Each of its keys becomes a variable.
# It needs QSS_DATABASE_URL, QSS_REDIS_URL and, at the first install, QSS_ADMIN_TOKEN.
# With QSS_MAIL_URL in it, owners are mailed about their incidents; QSS_MAIL_DOMAINS can go in `env`.
existingSecret: ""

# Settings that are no secret, for every container.
env:
  QSS_LOG_FORMAT: json
  QSS_LOG_LEVEL: info

# Single sign-on; see docs/reference/sign-on.md. It needs QSS_SESSION_SECRET and QSS_OIDC_CLIENT_SECRET in the Secret,
# and the ingress or QSS_PUBLIC_URL. Its other settings go in `env`.
signOn:
  issuer: ""
  clientId: ""
  groups: {}  # such as {risk-stewards: {role: steward, domains: [risk]}}

# Applied before each install and upgrade. Give files here, or name a ConfigMap of them.
policy:
  files: {}
  existingConfigMap: ""

# The resources suit 100,000 datasets; docs/reference/operations.md has the sizing.
api:
  replicas: 2
  processes: 1
  host: 0.0.0.0
  port: 8000
  resources:
    requests: {cpu: 500m, memory: 1Gi}
    limits: {memory: 2Gi}

service:
  type: ClusterIP
  port: 80

ingress:
  enabled: false
  className: ""
  host: ""
  tlsSecret: ""
  annotations: {}

worker:
  replicas: 1
  resources:
    requests: {cpu: 500m, memory: 1Gi}
    limits: {memory: 2Gi}

# Needs QSS_KAFKA_SERVERS, in `env` or the Secret.
consumer:
  enabled: false
  replicas: 1
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 1Gi}

# The hourly run. The hooks take its resources too.
scoring:
  schedule: "0 * * * *"
  deadlineSeconds: 3300
  resources:
    requests: {cpu: 500m, memory: 1Gi}
    limits: {memory: 2Gi}

# For every pod. Volumes suit a CA bundle or a Kerberos keytab.
runAsUser: 10001  # null where the platform assigns one
podAnnotations: {}
nodeSelector: {}
tolerations: []
extraVolumes: []
extraVolumeMounts: []
