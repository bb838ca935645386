# Built from deploy/Dockerfile. The operator runs it.
image:
  repository: mrkube
  # Empty, it is the chart's appVersion.
  tag: ""
  # Names of Secrets in the operator's namespace.
  pullSecrets: []

# The namespaces whose jobs it runs, with a Role in each. Empty, it runs all, with a ClusterRole.
namespaces: []

# Whether Kubernetes' own view, edit and admin roles come to cover MapReduceJobs.
aggregateRoles: true

jobs:
  # For jobs that name no image. Empty, it is the operator's.
  image: ""
  # Names of Secrets, which each job's namespace must have.
  pullSecrets: []
  # Added to the securityContext of every job's pods. They run as 65532:65532, so set
  # runAsUser, runAsGroup or fsGroup here if that user cannot write to your volumes.
  securityContext: {}
  # Whether each job gets a NetworkPolicy that lets in only its own pods and the operator.
  networkPolicy: true

metrics:
  # It needs the Prometheus Operator's CRDs.
  serviceMonitor:
    enabled: false
    labels: {}

# The rest is for the operator's own pod.
resources:
  requests: {cpu: 100m, memory: 192Mi}
  limits: {memory: 512Mi}
nodeSelector: {}
tolerations: []
