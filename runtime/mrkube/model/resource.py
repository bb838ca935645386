"""What Kubernetes calls a job, and the labels that tie its objects to it."""

API_VERSION = "mrkube.io/v1alpha1"
GROUP, VERSION = API_VERSION.split("/")
KIND = "MapReduceJob"
PLURAL = "mapreducejobs"
JOB_LABEL = f"{GROUP}/job"
UID_LABEL = f"{GROUP}/uid"
ROLE_LABEL = f"{GROUP}/role"
POOL_LABEL = f"{GROUP}/pool"
# With this annotation, whatever its value, the operator ends a job.
CANCEL_ANNOTATION = f"{GROUP}/cancel"
# The ConfigMap in which the chart tells users of its installation. It is in each namespace that is
# served or, if all are, in the public one.
INSTALLATION = "mrkube-installation"
PUBLIC_NAMESPACE = "kube-public"
# The batch Jobs whose pods reach files for a command, which waits this long for one to start.
HELPER_LABELS = {"app.kubernetes.io/managed-by": "mrkube", "app.kubernetes.io/component": "helper"}
HELPER_START_SECONDS = 300
