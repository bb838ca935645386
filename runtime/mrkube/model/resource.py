"""What Kubernetes calls a job, and the labels that tie its objects to it."""

API_VERSION = "mrkube.io/v1alpha1"
GROUP, VERSION = API_VERSION.split("/")
KIND = "MapReduceJob"
PLURAL = "mapreducejobs"
JOB_LABEL = f"{GROUP}/job"
UID_LABEL = f"{GROUP}/uid"
ROLE_LABEL = f"{GROUP}/role"
# With this annotation, whatever its value, the operator ends a job.
CANCEL_ANNOTATION = f"{GROUP}/cancel"
