"""What Kubernetes can tell of a job's coordinator pods: which to ask, and what became of others."""

from mrkube.model import JobError, Reason
from mrkube_operator.cluster import Object
from mrkube_operator.pods import COORDINATOR_PORT

MAX_CRASHES = 3


def address(pods: list[Object]) -> str | None:
    """The newest running coordinator's own address, which works sooner than its Service."""
    running = [pod for pod in _in_phase("Running", pods) if "podIP" in pod["status"]]
    if not running:
        return None
    ip = running[-1]["status"]["podIP"]
    return f"[{ip}]:{COORDINATOR_PORT}" if ":" in ip else f"{ip}:{COORDINATOR_PORT}"


def check_crashes(pods: list[Object]) -> None:
    """Gives up on a coordinator that keeps dying, since it cannot say so itself."""
    crashes = _crashes(pods)
    if len(crashes) >= MAX_CRASHES:
        message = f"the coordinator failed {len(crashes)} times; last, {_last_words(crashes[-1])}"
        raise JobError(Reason.RESTARTING, message)


def was_taken_away(batch_job: Object, pods: list[Object]) -> bool:
    """Whether the batch Job is without a pod through no fault of the coordinator's.

    A new Job then starts one at once. This one would back off for longer after each eviction,
    or, if its pod had stopped cleanly before we heard the result, never start another.
    """
    status = batch_job["status"]
    gone = status.get("failed", 0) + status.get("succeeded", 0)
    return not status.get("active") and gone > len(_crashes(pods))


def _crashes(pods: list[Object]) -> list[Object]:
    return [pod for pod in _in_phase("Failed", pods) if not _disrupted(pod)]


def _in_phase(phase: str, pods: list[Object]) -> list[Object]:
    """Oldest first, and without those that are being deleted."""
    found = [
        pod
        for pod in pods
        if pod["status"].get("phase") == phase and "deletionTimestamp" not in pod["metadata"]
    ]
    return sorted(found, key=lambda pod: pod["metadata"]["creationTimestamp"])


def _disrupted(pod: Object) -> bool:
    conditions = pod["status"].get("conditions", [])
    return any(c["type"] == "DisruptionTarget" and c["status"] == "True" for c in conditions)


def _last_words(pod: Object) -> str:
    for container in pod["status"].get("containerStatuses", []):
        if end := container["state"].get("terminated"):
            how = f"with exit status {end['exitCode']} ({end.get('reason', 'Error')})"
            return f"{how}\n{end.get('message', '')}".strip()
    return str(pod["status"].get("message", "for no known reason"))
