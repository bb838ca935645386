"""What Kubernetes calls a job, and the labels that tie its objects to it."""

from typing import Any

Object = dict[str, Any]  # any Kubernetes object, or a part of one, as JSON has it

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
# The ConfigMap in which the Helm chart describes the installation. It is in each namespace that the
# operator serves or, if the operator serves all, in `PUBLIC_NAMESPACE`.
INSTALLATION = "mrkube-installation"
PUBLIC_NAMESPACE = "kube-public"
# The labels of the batch Jobs through which a command reaches files in the cluster, and how long
# the command waits for such a Job's pod to start.
HELPER_LABELS = {"app.kubernetes.io/managed-by": "mrkube", "app.kubernetes.io/component": "helper"}
HELPER_START_SECONDS = 300
