import pytest

from mrkube.model import JobError
from mrkube_operator.coordinators import address, check_crashes, was_taken_away


def pod(phase, minute=0, deleted=False, **status):
    metadata = {"creationTimestamp": f"2030-01-01T00:{minute:02}:00Z"}
    if deleted:
        metadata["deletionTimestamp"] = "2030-01-01T01:00:00Z"
    return {"metadata": metadata, "status": {"phase": phase, **status}}


def crashed(minute=0, **end):
    return pod(
        "Failed", minute, containerStatuses=[{"state": {"terminated": {"exitCode": 1} | end}}]
    )


EVICTED = pod("Failed", conditions=[{"type": "DisruptionTarget", "status": "True"}])


def test_the_newest_running_pod_is_asked():
    pods = [
        pod("Running", 2, podIP="10.0.0.2"),
        pod("Running", 1, podIP="10.0.0.1"),
        pod("Running", 3, podIP="10.0.0.3", deleted=True),
        pod("Pending", 4),
    ]
    assert address(pods) == "10.0.0.2:7070"
    assert address(pods[2:]) is None
    assert address([pod("Running", podIP="fd00::1")]) == "[fd00::1]:7070"


def test_the_third_crash_fails_the_job_and_evictions_do_not_count():
    pods = [crashed(1), crashed(2), EVICTED, pod("Failed", deleted=True)]
    check_crashes(pods)

    last = crashed(3, exitCode=137, reason="OOMKilled", message="planning")
    with pytest.raises(JobError, match=r"3 times; last, with exit status 137 \(OOMKilled\)\nplan"):
        check_crashes([last, *pods])


@pytest.mark.parametrize(
    ("status", "pods", "replaced"),
    [
        pytest.param({}, [], False, id="new"),
        pytest.param({"failed": 1}, [], True, id="deleted"),
        pytest.param({"failed": 1}, [pod("Running", deleted=True)], True, id="on a lost node"),
        pytest.param({"failed": 1}, [EVICTED], True, id="evicted"),
        pytest.param({"succeeded": 1}, [pod("Succeeded")], True, id="stopped unheard"),
        pytest.param({"failed": 1}, [crashed()], False, id="crashed, and backing off"),
        pytest.param({"failed": 1, "active": 1}, [pod("Pending")], False, id="already replaced"),
    ],
)
def test_which_batch_jobs_are_replaced(status, pods, replaced):
    assert was_taken_away({"status": status}, pods) is replaced
