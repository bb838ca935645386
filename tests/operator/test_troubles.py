import asyncio

from mrkube_operator.troubles import Trouble, diagnose, memory_kill


def worker(phase, **status):
    container = {"name": "worker", "resources": {"limits": {"memory": "1Gi"}}}
    metadata = {"labels": {"mrkube.io/role": "worker"}}
    return {
        "metadata": metadata,
        "spec": {"containers": [container]},
        "status": {"phase": phase, **status},
    }


def trouble_of(*pods):
    return asyncio.run(diagnose(None, {"status": {}}, {"status": {"active": 1}}, list(pods)))


def test_an_evicted_worker_is_explained_until_another_runs():
    evicted = worker("Failed", reason="Evicted", message="low on ephemeral-storage")
    assert trouble_of(evicted) == Trouble("Evicted", "worker: low on ephemeral-storage")
    assert trouble_of(evicted, worker("Running")) is None


def test_the_kernels_kill_names_the_limit():
    killed = {"terminated": {"reason": "OOMKilled", "exitCode": 137}}
    container = {"name": "worker", "state": {"running": {}}, "lastState": killed}
    found = memory_kill([worker("Running"), worker("Running", containerStatuses=[container])])
    assert found == Trouble("OOMKilled", "worker: killed at the memory limit of 1Gi")
