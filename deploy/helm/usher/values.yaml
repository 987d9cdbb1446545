image:
  # Where you pushed the image that deploy/Containerfile builds.
  repository: usher
  # The chart's appVersion if empty.
  tag: ""
  # Takes the place of the tag.
  digest: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

replicas: 2

# A policies file: a map from id to entry. usher is allowed to read what these policies read.
# Helm sorts the ids, which is then the order of mutation.
policies: {}
# The same as text, for `--set-file policiesFile=policies.yaml`. It takes the place of `policies`.
policiesFile: ""

# What ClusterPolicy objects may read, which the chart cannot see for itself.
rbac:
  # Names of built-ins, such as cwa-uniqueness.
  builtins: []
  # Entries such as {apiGroups: [networking.k8s.io], resources: [ingresses]}.
  reads: []

# Left out of the webhooks, beside kube-system, kube-node-lease and the release's namespace.
exemptNamespaces: []

tls:
  # A Secret with tls.crt and tls.key for usher.NAMESPACE.svc. If empty, usher makes and rotates its own.
  secretName: ""
  # A ConfigMap whose ca.crt signed the API server's client certificate. No other client is then accepted.
  clientCAConfigMap: ""

networkPolicy:
  enabled: false
  # The addresses from which the API server calls. Required when enabled.
  apiServerCIDRs: []
  # NetworkPolicy peers that may read /metrics.
  metricsFrom: []

service:
  port: 443

log:
  level: info
  format: json

# How long a stopping replica goes on serving while the Service's endpoints catch up.
shutdownDelaySeconds: 5

resources:
  requests: {cpu: 100m, memory: 128Mi}
  # A module may use 256Mi by default, in two calls at once.
  limits: {memory: 1Gi}

podSecurityContext:
  runAsNonRoot: true
  # Set these two to null on OpenShift, which chooses them.
  runAsUser: 65532
  runAsGroup: 65532
  seccompProfile: {type: RuntimeDefault}

# Writes fail while usher is down, so it should be among the last to be evicted.
priorityClassName: system-cluster-critical
podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}

extraArgs: []
extraEnv: []
extraVolumes: []
extraVolumeMounts: []
