"""Jobs whose pods wait for Kueue, or for whatever else holds pods with a scheduling gate.

Kueue admits each pod of a labelled Deployment by itself. The coordinator never gets the label:
coordinators could fill the workers' quota, and all would wait for ever.
"""

from mrkube.model.resource import Object

PREFIX = "kueue.x-k8s.io/"
_QUEUE_LABEL = f"{PREFIX}queue-name"


def labels_in(labels: dict[str, str]) -> dict[str, str]:
    return {name: value for name, value in labels.items() if name.startswith(PREFIX)}


def awaits_first_worker(deployment: Object, workers: list[Object]) -> bool:
    """The Deployment's own labels count, since Kueue may have put it in a default queue."""
    return _QUEUE_LABEL in deployment["metadata"]["labels"] and all(map(_gates, workers))


def wait_of(
    batch_job: Object | None, coordinators: list[Object], workers: list[Object]
) -> str | None:
    """What the job is queued for, if it can do nothing until that admits it."""
    if batch_job and batch_job["spec"].get("suspend"):
        return "its coordinator's Job has been suspended, as by Kueue's default queue"
    for role, pods in ("workers are", workers), ("coordinator is", coordinators):
        if pods and all(map(_gates, pods)):
            return f"its {role} held by the scheduling gate {_gates(pods[0])[0]['name']}"
    return None


def _gates(pod: Object) -> list[Object]:
    return list(pod["spec"].get("schedulingGates", ()))
