"""Why a job's pods do not run, gathered from wherever Kubernetes says so."""

from collections.abc import Iterator
from typing import NamedTuple

from mrkube.model import Reason
from mrkube.model.attempt import Failure
from mrkube_operator.cluster import EVENT, Cluster, Object
from mrkube_operator.owner import ROLE_LABEL

_STARTING = ("ContainerCreating", "PodInitializing")


class Trouble(NamedTuple):
    reason: str
    message: str


async def diagnose(
    cluster: Cluster, deployment: Object, batch_job: Object, pods: list[Object]
) -> Trouble | None:
    """One cause, in words that name no pod, so that it stays the same while pods come and go."""
    pods = [pod for pod in pods if "deletionTimestamp" not in pod["metadata"]]
    for pod in _worth_explaining(pods):
        if trouble := next(of_pod(pod), None):
            return trouble
    for condition in deployment["status"].get("conditions", []):
        if (condition["type"], condition["status"]) == ("ReplicaFailure", "True"):
            return Trouble(condition["reason"], f"worker: {_unnamed(condition['message'])}")

    # A pod that cannot be made, or cannot mount a volume, leaves word only in an Event.
    silent = [pod for pod in pods if pod["status"].get("phase") == "Pending"][:1]
    if not batch_job["status"].get("active"):
        silent.append(batch_job)
    for metadata in (each["metadata"] for each in silent):
        fields = {"involvedObject.uid": metadata["uid"], "type": "Warning"}
        for event in await cluster.select(EVENT, metadata["namespace"], fields=fields):
            if _is_telling(event):
                role = metadata["labels"][ROLE_LABEL]
                return Trouble(event["reason"], f"{role}: {_unnamed(event['message'])}")
    return None


def _is_telling(event: Object) -> bool:
    # A pod says itself that it cannot be scheduled, for as long as that holds. And a busy kubelet
    # often needs a second try at a new Secret.
    return event["reason"] != "FailedScheduling" and "failed to sync" not in event["message"]


def _worth_explaining(pods: list[Object]) -> list[Object]:
    """An evicted pod stays listed. Once another of its role runs, it is history."""

    def role(pod: Object) -> str:
        return str(pod["metadata"]["labels"][ROLE_LABEL])

    running = {role(pod) for pod in pods if pod["status"].get("phase") == "Running"}
    return [p for p in pods if p["status"].get("phase") != "Failed" or role(p) not in running]


def of_pod(pod: Object) -> Iterator[Trouble]:
    status, role = pod["status"], pod["metadata"]["labels"][ROLE_LABEL]
    if status.get("phase") == "Failed" and "reason" in status:  # evicted, or turned away
        yield Trouble(status["reason"], f"{role}: {status.get('message', '')}")
    for condition in status.get("conditions", []):
        if (condition["type"], condition["status"]) == ("PodScheduled", "False"):
            reason = condition.get("reason", "Unschedulable")
            yield Trouble(reason, f"{role}: {condition.get('message', '')}")
    for container in (
        *status.get("initContainerStatuses", []),
        *status.get("containerStatuses", []),
    ):
        name, waiting = container["name"], container["state"].get("waiting", {})
        if waiting.get("reason") == "CrashLoopBackOff" or "terminated" in container["state"]:
            end = container["state"].get("terminated") or container["lastState"].get("terminated")
            if end and end["exitCode"]:
                yield _of_end(pod, name, end)
        elif waiting.get("reason", _STARTING[0]) not in _STARTING:
            yield Trouble(waiting["reason"], f"{name}: {waiting.get('message', '')}")


def memory_kill(pods: list[Object]) -> Trouble | None:
    """The kernel's word on a worker that the coordinator only saw vanish."""
    for pod in pods:
        for container in pod["status"].get("containerStatuses", []):
            for state in container["state"], container.get("lastState", {}):
                if state.get("terminated", {}).get("reason") == "OOMKilled":
                    return _of_end(pod, container["name"], state["terminated"])
    return None


def with_task(trouble: Trouble, failure: Failure) -> Trouble:
    """Only Kubernetes knows that a worker ran out of memory, and only the coordinator on what."""
    if trouble.reason == "OOMKilled" and failure.reason is Reason.WORKERS_LOST:
        return Trouble(Reason.OUT_OF_MEMORY, f"{trouble.message}; {failure.message}")
    return trouble


def _of_end(pod: Object, name: str, end: Object) -> Trouble:
    if end.get("reason") == "OOMKilled":
        containers = (*pod["spec"]["containers"], *pod["spec"].get("initContainers", []))
        [resources] = [each.get("resources", {}) for each in containers if each["name"] == name]
        limit = resources.get("limits", {}).get("memory", "its node")
        return Trouble("OOMKilled", f"{name}: killed at the memory limit of {limit}")
    last_line = end.get("message", "").strip().rpartition("\n")[2]
    return Trouble("CrashLoopBackOff", f"{name}: exit status {end['exitCode']}: {last_line}")


def _unnamed(refusal: str) -> str:
    """Each try at making a pod has another name."""
    return refusal.rpartition('" is forbidden: ')[2]
