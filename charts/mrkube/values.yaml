# Built from deploy/Dockerfile. The operator runs it.
image:
  repository: mrkube
  # Empty, it is the chart's appVersion.
  tag: ""
  # Names of Secrets in the operator's namespace.
  pullSecrets: []
  pullPolicy: ""

# The namespaces whose jobs it runs, with a Role in each. Empty, they are default and its own.
namespaces: []
# Whether it runs the jobs of all namespaces instead. It can then read every Secret in the cluster.
allNamespaces: false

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
  # Variables for every job's pods, as on a container. A job's own env wins.
  env: []
  # Laid over requests of 250m CPU and 256Mi, and a limit of 2Gi.
  coordinatorResources: {}
  # Where workers spill their buckets.
  scratch:
    # Each worker's request of ephemeral-storage, such as 20Gi, unless its job gives one.
    request: ""
    # A volume without its name, such as {emptyDir: {sizeLimit: 20Gi}}. Empty, it is an emptyDir.
    volume: {}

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
affinity: {}
topologySpreadConstraints: []
priorityClassName: ""
podLabels: {}
podAnnotations: {}
# These two are laid over what the restricted security level asks for.
podSecurityContext: {}
securityContext: {}
env: []
serviceAccount:
  annotations: {}
