import asyncio

import pytest

from mrkube.model import Reason
from mrkube.model.attempt import Failure
from mrkube_operator import clock
from mrkube_operator.troubles import Diagnosis, cause_of_loss, diagnose, evictions

LOSS = Failure(Reason.WORKERS_LOST, "map 3 was running")


def worker(phase, **status):
    container = {"name": "worker", "resources": {"limits": {"memory": "1Gi"}}}
    metadata = {"name": "a", "labels": {"mrkube.io/role": "worker"}}
    return {
        "metadata": metadata,
        "spec": {"containers": [container]},
        "status": {"phase": phase, **status},
    }


def trouble_of(*pods):
    return asyncio.run(diagnose(None, {"status": {}}, {"status": {"active": 1}}, list(pods)))


def test_an_evicted_worker_is_explained_until_another_runs():
    evicted = worker("Failed", reason="Evicted", message="low on ephemeral-storage")
    assert trouble_of(evicted) == Diagnosis("Evicted", "worker: low on ephemeral-storage")
    assert trouble_of(evicted, worker("Running")) is None


def killed(name, when):
    end = {"terminated": {"reason": "OOMKilled", "exitCode": 137, "finishedAt": when}}
    container = {"name": name, "state": {"running": {}}, "lastState": end}
    return worker("Running", containerStatuses=[container])


def test_the_kernels_kill_names_the_limit_and_the_task():
    found = cause_of_loss([worker("Running"), killed("worker", clock.now())], LOSS)
    assert found == ("OutOfMemory", "worker: killed at the memory limit of 1Gi; map 3 was running")


def test_no_other_kill_is_blamed_on_a_task():
    assert cause_of_loss([killed("a-sidecar", clock.now())], LOSS) is None
    assert cause_of_loss([killed("worker", "2020-01-01T00:00:00Z")], LOSS) is None
    assert cause_of_loss([killed("worker", clock.now())], Failure(Reason.USER_ERROR, "")) is None


@pytest.mark.parametrize(
    ("reason", "message", "is_told"),
    [
        ("FailedMount", 'configmap "absent" not found', True),
        ("FailedMount", "failed to sync secret cache: timed out waiting for the condition", False),
        ("FailedScheduling", "0/3 nodes are available", False),
    ],
)
def test_a_pending_pods_events_are_told_unless_they_are_passing(reason, message, is_told):
    class Events:
        async def select(self, kind, namespace, fields):
            return [{"reason": reason, "message": message}]

    pod = worker("Pending")
    pod["metadata"] |= {"uid": "1234", "namespace": "default"}
    found = asyncio.run(diagnose(Events(), {"status": {}}, {"status": {"active": 1}}, [pod]))
    assert found == (Diagnosis(reason, f"worker: {message}") if is_told else None)


@pytest.mark.parametrize(
    "status",
    [
        {"reason": "Evicted", "message": "No room."},
        {"conditions": [{"type": "DisruptionTarget", "status": "True", "message": "No room"}]},
    ],
)
def test_an_eviction_is_not_blamed_on_a_tasks_memory(status):
    evicted, said = worker("Failed", **status), "the worker was evicted: No room"
    assert list(evictions([worker("Running"), evicted])) == [("a", ("Evicted", said))]
    loss = Failure(Reason.WORKERS_LOST, "map 3 died; does it use too much memory?")
    assert cause_of_loss([evicted], loss) == ("Evicted", f"{said}; map 3 died")
