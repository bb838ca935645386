# Built from deploy/Dockerfile. The operator runs it, and so do jobs that name no image.
image:
  repository: mrkube
  # Empty, it is the chart's appVersion.
  tag: ""

jobs:
  # Added to the securityContext of every job's pods. They run as 65532:65532, so set
  # runAsUser, runAsGroup or fsGroup here if that user cannot write to your volumes.
  securityContext: {}

# The rest is for the operator's own pod.
resources:
  requests: {cpu: 100m, memory: 192Mi}
  limits: {memory: 512Mi}
nodeSelector: {}
tolerations: []
