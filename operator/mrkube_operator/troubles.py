"""Why a job's pods do not run, gathered from wherever Kubernetes says so."""

from collections.abc import Iterator
from typing import NamedTuple

from mrkube.model import Reason
from mrkube.model.attempt import Failure
from mrkube.model.errors import MEMORY_HINT
from mrkube.model.resource import ROLE_LABEL, Object
from mrkube_operator import clock
from mrkube_operator.cluster import EVENT, Cluster
from mrkube_operator.owner import Role

_STARTING = ("ContainerCreating", "PodInitializing")
# Longer than the kubelet's back-off, so that a worker which keeps being killed has one reason.
_RECENT_SECONDS = 600


class Diagnosis(NamedTuple):
    reason: str
    message: str


async def diagnose(
    cluster: Cluster, deployment: Object, batch_job: Object | None, pods: list[Object]
) -> Diagnosis | None:
    """One cause, in words that name no pod, so that it stays the same while pods come and go."""
    pods = [pod for pod in pods if "deletionTimestamp" not in pod["metadata"]]
    for pod in _worth_explaining(pods):
        if trouble := next(of_pod(pod), None):
            return trouble
    for condition in deployment["status"].get("conditions", []):
        if (condition["type"], condition["status"]) == ("ReplicaFailure", "True"):
            return Diagnosis(condition["reason"], f"worker: {unnamed(condition['message'])}")

    # A pod that cannot be made, or cannot mount a volume, is explained only in an Event.
    silent = [pod for pod in pods if pod["status"].get("phase") == "Pending"][:1]
    if batch_job and not batch_job["status"].get("active"):
        silent.append(batch_job)
    for metadata in (each["metadata"] for each in silent):
        fields = {"involvedObject.uid": metadata["uid"], "type": "Warning"}
        for event in await cluster.select(EVENT, metadata["namespace"], fields=fields):
            if _is_informative(event):
                role = metadata["labels"][ROLE_LABEL]
                return Diagnosis(event["reason"], f"{role}: {unnamed(event['message'])}")
    return None


def _is_informative(event: Object) -> bool:
    # A pod says itself that it cannot be scheduled, for as long as that holds. And a busy kubelet
    # often needs a second try at a new Secret.
    return event["reason"] != "FailedScheduling" and "failed to sync" not in event["message"]


def _worth_explaining(pods: list[Object]) -> list[Object]:
    """An evicted pod stays listed, and is ignored once another pod of its role runs."""

    def role(pod: Object) -> str:
        return str(pod["metadata"]["labels"][ROLE_LABEL])

    running = {role(pod) for pod in pods if pod["status"].get("phase") == "Running"}
    return [p for p in pods if p["status"].get("phase") != "Failed" or role(p) not in running]


def of_pod(pod: Object) -> Iterator[Diagnosis]:
    status, role = pod["status"], pod["metadata"]["labels"][ROLE_LABEL]
    if status.get("phase") == "Failed" and "reason" in status:  # evicted, or turned away
        yield Diagnosis(status["reason"], f"{role}: {status.get('message', '')}")
    for condition in status.get("conditions", []):
        if (condition["type"], condition["status"]) == ("PodScheduled", "False"):
            reason = condition.get("reason", "Unschedulable")
            yield Diagnosis(reason, f"{role}: {condition.get('message', '')}")
    for container in (
        *status.get("initContainerStatuses", []),
        *status.get("containerStatuses", []),
    ):
        name, waiting = container["name"], container["state"].get("waiting", {})
        if waiting.get("reason") == "CrashLoopBackOff" or "terminated" in container["state"]:
            if (end := _last_end(container)).get("exitCode"):
                yield _of_end(pod, name, end)
        elif waiting.get("reason", _STARTING[0]) not in _STARTING:
            yield Diagnosis(waiting["reason"], f"{name}: {waiting.get('message', '')}")


async def recall_evictions(cluster: Cluster, pods: list[Object]) -> None:
    """Marks evicted pods from their Events: one that stops in time is listed as just Completed."""
    ended = {
        pod["metadata"]["uid"]: pod
        for pod in pods
        if pod["status"].get("phase") in ("Succeeded", "Failed") and "reason" not in pod["status"]
        if "deletionTimestamp" not in pod["metadata"]
    }
    if ended:
        namespace = pods[0]["metadata"]["namespace"]
        for event in await cluster.select(EVENT, namespace, fields={"reason": "Evicted"}):
            if pod := ended.get(event["involvedObject"].get("uid")):
                pod["status"] |= {"reason": "Evicted", "message": event["message"]}


def recent_eviction(pods: list[Object]) -> Diagnosis | None:
    """A task that fills its disk is evicted again and again, and runs well in between."""
    ends = (
        (pod, _last_end(each))
        for pod in pods
        for each in pod["status"].get("containerStatuses", [])[:1]
    )
    recent = [pod for pod, end in ends if _is_recent(end) and pod["status"].get("reason")]
    return next((trouble for _, trouble in evictions(recent)), None)


def evictions(pods: list[Object]) -> Iterator[tuple[str, Diagnosis]]:
    """Each evicted pod's name and cause: the kubelet, a drain, a preemption or a lost node."""
    for pod in pods:
        status, metadata = pod["status"], pod["metadata"]
        conditions = status.get("conditions", [])
        causes = [c for c in conditions if (c["type"], c["status"]) == ("DisruptionTarget", "True")]
        if status.get("reason") == "Evicted":
            causes.insert(0, status)
        for cause in causes[:1]:
            message = (
                f"the {metadata['labels'][ROLE_LABEL]} was evicted: {cause.get('message', '')}"
            )
            yield metadata["name"], Diagnosis("Evicted", message.strip().rstrip("."))


def cause_of_loss(pods: list[Object], failure: Failure | None) -> Diagnosis | None:
    """Joins why a worker died, which Kubernetes knows, to its task, which the coordinator knows."""
    if failure is None or failure.reason is not Reason.WORKERS_LOST:
        return None
    for pod in pods:
        for container in pod["status"].get("containerStatuses", []):
            end = _last_end(container)
            is_kill = container["name"] == Role.WORKER and end.get("reason") == "OOMKilled"
            if is_kill and _is_recent(end):
                kill = _of_end(pod, Role.WORKER, end)
                return Diagnosis(Reason.OUT_OF_MEMORY, f"{kill.message}; {failure.message}")
    workers = [pod for pod in pods if pod["metadata"]["labels"][ROLE_LABEL] == Role.WORKER]
    for _, eviction in evictions(workers):
        return Diagnosis(
            "Evicted", f"{eviction.message}; {failure.message.replace(MEMORY_HINT, '')}"
        )
    return None


def _last_end(container: Object) -> Object:
    states = container["state"], container.get("lastState", {})
    return next((state["terminated"] for state in states if "terminated" in state), {})


def _is_recent(end: Object) -> bool:
    return bool(end.get("finishedAt")) and clock.seconds_since(end["finishedAt"]) < _RECENT_SECONDS


def _of_end(pod: Object, name: str, end: Object) -> Diagnosis:
    if end.get("reason") == "OOMKilled":
        containers = (*pod["spec"]["containers"], *pod["spec"].get("initContainers", []))
        [resources] = [each.get("resources", {}) for each in containers if each["name"] == name]
        limit = resources.get("limits", {}).get("memory", "its node")
        return Diagnosis("OOMKilled", f"{name}: killed at the memory limit of {limit}")
    last_line = end.get("message", "").strip().rpartition("\n")[2]
    return Diagnosis("CrashLoopBackOff", f"{name}: exit status {end['exitCode']}: {last_line}")


def unnamed(refusal: str) -> str:
    """The refusal without the pod's name, which differs for each try at making the pod."""
    return refusal.rpartition('" is forbidden: ')[2]
