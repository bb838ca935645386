"""What Kubernetes can tell of a job's coordinator pods: which to ask, and what became of others.

The container's state counts, and not the pod's phase, since a sidecar keeps a pod Running after
its coordinator has ended.
"""

from mrkube.model.resource import ROLE_LABEL, Object
from mrkube_operator.crashes import Crash
from mrkube_operator.owner import Role
from mrkube_operator.pods import COORDINATOR_PORT


def pods_of(batch_job: Object, pods: list[Object]) -> list[Object]:
    """Oldest first, and without those that are being deleted."""
    found = [
        pod
        for pod in pods
        for owner in pod["metadata"].get("ownerReferences", [])
        if owner["uid"] == batch_job["metadata"]["uid"]
        and "deletionTimestamp" not in pod["metadata"]
    ]
    return sorted(found, key=lambda pod: pod["metadata"]["creationTimestamp"])


def address(pods: list[Object]) -> str | None:
    """The newest running coordinator's own address, which works sooner than its Service."""
    running = [pod for pod in pods if "running" in _state(pod) and "podIP" in pod["status"]]
    if not running:
        return None
    ip = running[-1]["status"]["podIP"]
    return f"[{ip}]:{COORDINATOR_PORT}" if ":" in ip else f"{ip}:{COORDINATOR_PORT}"


def has_started(batch_job: Object, pods: list[Object]) -> bool:
    """Whether a coordinator runs or has run, even if its pod is gone by now."""
    states = map(_state, pods)
    return _has_ended_pods(batch_job) or any("running" in s or "terminated" in s for s in states)


def is_spent(batch_job: Object, pods: list[Object]) -> bool:
    """Whether the batch Job has had a coordinator, and has none now.

    Such a Job is replaced, since a new Job starts its pod at once. The old Job would back off for
    longer after each eviction, and would start no pod after a clean exit that the operator missed,
    or while a sidecar runs on.
    """
    if pods:
        # A kubelet that rejected the pod may do so again, so then the back-off is welcome.
        return all(map(_has_ended, pods)) and not _was_rejected(pods[-1])
    return not batch_job["status"].get("active") and _has_ended_pods(batch_job)


def crash(pods: list[Object]) -> Crash | None:
    """How the newest pod ended, if it failed by its own fault and not by a disruption."""
    if not pods or _disrupted(pods[-1]):
        return None
    status = pods[-1]["status"]
    ends = [_state(pods[-1]), *(init["state"] for init in status.get("initContainerStatuses", []))]
    for end in (state["terminated"] for state in ends if "terminated" in state):
        if end["exitCode"]:
            how = f"exit status {end['exitCode']} ({end.get('reason', 'Error')})"
            if status.get("reason") == "Evicted":  # for using more disk than it may
                how = f"an eviction: {status.get('message', '')}"
            metadata = pods[-1]["metadata"]
            time = end.get("finishedAt") or metadata["creationTimestamp"]
            return Crash(metadata["uid"], time, f"{how}\n{end.get('message', '')}".strip())
    return None


def workers_to_allow(wanted: int, present: int, pods: list[Object], is_blocked: bool) -> int:
    """Workers must not take the room, or the quota, that their coordinator needs.

    `pods` are all of the job's, and `is_blocked` tells that Kubernetes refuses one of them.
    """
    placed = [pod for pod in pods if "nodeName" in pod["spec"] and not _has_ended(pod)]
    roles = [pod["metadata"]["labels"][ROLE_LABEL] for pod in placed]
    if Role.COORDINATOR in roles:
        return wanted
    return max(1, min(wanted, present, len(roles) - 1 if is_blocked else present))


def _has_ended_pods(batch_job: Object) -> bool:
    return bool(batch_job["status"].get("failed") or batch_job["status"].get("succeeded"))


def _was_rejected(pod: Object) -> bool:
    status = pod["status"]
    by_kubelet = status.get("phase") == "Failed" and "reason" in status and not _disrupted(pod)
    return by_kubelet and crash([pod]) is None


def _state(pod: Object) -> Object:
    containers = pod["status"].get("containerStatuses", [])
    return next((each["state"] for each in containers if each["name"] == Role.COORDINATOR), {})


def _has_ended(pod: Object) -> bool:
    return pod["status"].get("phase") in ("Succeeded", "Failed") or "terminated" in _state(pod)


def _disrupted(pod: Object) -> bool:
    conditions = pod["status"].get("conditions", [])
    return any(c["type"] == "DisruptionTarget" and c["status"] == "True" for c in conditions)
