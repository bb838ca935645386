"""Jobs that share a quota, or wait for Kueue, finish in turn and hold nothing until then."""

import json

import pytest

from mrkube_operator.clock import seconds_since
from tests.cluster.kind import until
from tests.cluster.test_survival import force_delete

pytestmark = pytest.mark.timeout(300)

QUEUE = "kueue.x-k8s.io/queue-name"


def under(quota, job, **fields):
    job.spec |= {"podTemplate": {"spec": {"priorityClassName": quota}}, **fields}
    return job


def is_queued(job):
    return job.status().get("reason") == "Queued"


def expect_deadline_to_wait(job):
    """The job is given a deadline that would have passed, had its time in the queue counted."""
    status = until(
        "a long wait",
        lambda: seconds_since((s := job.status())["conditions"][0]["lastTransitionTime"]) > 6 and s,
    )
    job.change(activeDeadlineSeconds=int(seconds_since(status["startTime"])) - 2)
    until("the operator's look", lambda: job.status()["observedGeneration"] == 2)
    assert is_queued(job)
    job.change(activeDeadlineSeconds=None)


def test_seven_jobs_finish_oldest_first_where_one_fits(kind, new_job, expected):
    jobs = [under("shared", new_job(f"shares-{name}"), workers=1) for name in "gfedcba"]
    first, *others = jobs
    first.hold()
    with kind.quota("shared", **{"limits.memory": "4Gi", "limits.cpu": 4}):
        kind.apply(*(job.manifest for job in jobs))
        until("the first job's map", first.maps)
        until("the others to queue", lambda: all(map(is_queued, others)))
        assert [child for job in others for child in job.children()] == []
        assert "behind 5 older jobs: exceeded quota: shared" in others[-1].status()["message"]
        expect_deadline_to_wait(others[0])
        first.release()

        assert [job.result(120) for job in jobs] == [expected] * 7
    starts = [job.report()["timings"]["started"] for job in jobs]
    assert starts == sorted(starts)


def test_a_running_job_keeps_its_room_and_gives_it_back_if_that_is_too_small(
    kind, new_job, expected
):
    running, waiting = (under("three", new_job(name)) for name in ("running", "waiting"))
    with kind.quota("three", pods=3):
        finished = running.start_halfway()
        waiting.apply()
        until("the other job to queue", lambda: is_queued(waiting))
        running.change(workers=1)
        until("one worker", lambda: len(running.pods("worker")) == 1)
        old = running.pods("coordinator")[0]["metadata"]["name"]
        force_delete(kind, old)
        until("another coordinator", lambda: running.pods("coordinator"))
        assert is_queued(waiting) and not waiting.children()

        kind.set_quota("three", pods=1)
        force_delete(kind, running.pods("coordinator")[0]["metadata"]["name"])
        until("the job to give way", lambda: is_queued(running) and not running.children())
        kind.set_quota("three", pods=3)
        running.release()

        assert (running.result(), waiting.result()) == (expected, expected)
    assert running.attempts_like(finished) == 2
    assert running.report()["timings"]["finished"] < waiting.report()["timings"]["started"]


def test_workers_wait_at_kueues_gate_and_the_coordinator_waits_for_them(kind, job, expected):
    gated = {"spec": {"schedulingGates": [{"name": "kueue.x-k8s.io/admission"}]}}
    job.manifest["metadata"]["labels"] = {QUEUE: "team", "cost-centre": "7"}
    job.spec |= {"podTemplate": gated, "coordinatorPodTemplate": {}}
    job.hold()
    job.apply()
    until("the job to queue", lambda: is_queued(job))
    [deployment] = kind.get("deployments", f"--selector={QUEUE}=team")["items"]
    assert deployment["metadata"]["labels"]["mrkube.io/job"] == job.name
    expect_deadline_to_wait(job)
    [worker] = job.pods("worker")
    assert job.pods("coordinator") == []

    admission = json.dumps([{"op": "remove", "path": "/spec/schedulingGates"}])
    kind.kubectl("patch", "pod", worker["metadata"]["name"], "--type=json", "--patch", admission)
    until("a map", job.maps)
    labels = job.pods("coordinator")[0]["metadata"]["labels"]
    assert (labels["cost-centre"], QUEUE in labels) == ("7", False)
    job.release()

    assert job.result() == expected
    assert job.status()["queuedSeconds"] >= 6


def test_a_refused_coordinator_leaves_its_room_to_others_and_a_low_default_stops_none(
    kind, new_job, expected
):
    refused, other = (under("two", new_job(name), workers=1) for name in ("refused", "other"))
    refused.spec["coordinatorPodTemplate"] = {
        "spec": {"priorityClassName": "two", "hostNetwork": True}
    }
    defaults = {
        "apiVersion": "v1",
        "kind": "LimitRange",
        "metadata": {"name": "low"},
        "spec": {"limits": [{"type": "Container", "default": {"cpu": "200m"}}]},
    }
    kind.apply(defaults)
    try:
        with kind.quota("two", pods=2):
            refused.apply()
            until("the refusal", lambda: refused.status().get("reason") == "FailedCreate")
            other.apply()
            assert other.result(120) == expected
            assert not refused.pods("worker")
    finally:
        kind.kubectl("delete", "limitrange", "low")
