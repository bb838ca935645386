"""Pods and nodes go away in mid-job, and the parts are the same."""

import pytest

from tests.cluster.kind import run, until

# A pod's containers share their processes.
KILL = """
import psutil
[process] = [each for each in psutil.process_iter() if "--job-id" in each.cmdline()]
process.kill()
"""


def running_coordinator(job):
    for pod in job.pods("coordinator"):
        containers = pod["status"].get("containerStatuses", [])
        if [container["ready"] for container in containers] == [True, True]:
            return pod["metadata"]["name"]
    return None


def force_delete(kind, pod):
    kind.kubectl("delete", "pod", pod, "--force", "--grace-period=0")


def test_a_worker_is_force_deleted(kind, job, expected):
    """distributed 8579: one lost worker restarted the whole shuffle."""
    finished = job.start_halfway()
    force_delete(kind, finished[0].pod)
    until("a third worker to get a map", lambda: len({started.pod for started in job.maps()}) == 3)
    job.release()

    assert job.result() == expected
    assert job.attempts_like(finished[1:]) == 1


def test_the_coordinator_is_force_deleted(kind, job, expected):
    """kuberay 3903: a restart of the head wedged the job."""
    finished = job.start_halfway()
    [old] = job.pods("coordinator")
    force_delete(kind, old["metadata"]["name"])
    [new] = until("another coordinator", lambda: job.pods("coordinator"))
    # It comes from a fresh batch Job, and so did not wait out the old one's back-off.
    assert new["metadata"]["ownerReferences"] != old["metadata"]["ownerReferences"]
    job.release()

    assert job.result() == expected
    assert job.attempts_like(finished) == 2


def test_a_worker_makes_room_for_the_coordinator_under_a_quota(kind, job, expected):
    job.spec["podTemplate"] = {"spec": {"priorityClassName": "tight"}}
    with kind.quota("tight", pods=3):
        job.start_held()
        kind.set_quota("tight", pods=2)
        force_delete(kind, job.pods("coordinator")[0]["metadata"]["name"])

        until("another coordinator", lambda: job.pods("coordinator"))
        until("the missing worker's reason", lambda: "worker: exceeded quota" in str(job.status()))
        assert len(job.pods("worker")) == 1
        job.release()

        assert job.result() == expected


def test_a_coordinator_may_crash_often_if_the_job_gets_on(kind, job, expected):
    job.add_sidecar()  # which keeps the pod Running
    job.spec["coordinatorPodTemplate"] = job.spec.pop("podTemplate")
    finished = job.start_halfway()

    def crash(count):
        pod = until("a running coordinator", lambda: running_coordinator(job))
        kind.kubectl("exec", pod, "--container=a-sidecar", "--", "python", "-c", KILL)
        until("the crash to count", lambda: job.status().get("coordinatorCrashes") == count)

    crash(1)
    crash(2)
    # The first may be heard of along with the maps that the workers bring back, and not count.
    first, second = {held.book for held in job.maps()} - {done.book for done in finished}
    job.release(first)
    until("both workers' maps", lambda: job.status()["maps"] == "3/8")
    job.release(second)
    until("progress", lambda: "coordinatorCrashes" not in job.status())
    crash(1)
    job.release()

    assert job.result() == expected


@pytest.mark.parametrize("with_coordinator", [False, True], ids=["worker", "both"])
def test_a_drained_node_repeats_no_finished_map(kind, job, expected, with_coordinator):
    finished = job.start_halfway()
    coordinators_node = job.pods("coordinator")[0]["spec"]["nodeName"]
    [node] = [m.node for m in finished if (m.node == coordinators_node) == with_coordinator]
    try:
        kind.kubectl("drain", node, "--ignore-daemonsets", "--delete-emptydir-data")
        job.release()

        assert job.result() == expected
        assert job.attempts_like(finished) == 2
    finally:
        kind.kubectl("uncordon", node)


@pytest.mark.timeout(300)
def test_the_node_of_the_coordinator_and_the_operator_is_killed(kind, job, expected):
    """spark-operator 1847: no new driver came while the old one's node was unreachable."""
    finished = job.start_halfway()
    node = job.pods("coordinator")[0]["spec"]["nodeName"]
    there = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [node]}]}
    preference = {
        "preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 100, "preference": there}]
    }
    with kind.operator_restored():
        kind.upgrade(nodeSelector={}, tolerations=[], affinity={"nodeAffinity": preference})
        kind.await_new_operator()
        assert kind.operator_pods()[0]["spec"]["nodeName"] == node
        try:
            run("docker", "kill", node)
            job.release()

            # Kubernetes takes most of a minute to give the node up, and by default five more.
            assert job.result(seconds=180) == expected
            assert job.attempts_like([m for m in finished if m.node == node]) == 2
            assert job.attempts_like([m for m in finished if m.node != node]) == 1
        finally:
            run("docker", "start", node)
            kind.kubectl("wait", f"node/{node}", "--for=condition=Ready", "--timeout=90s")
