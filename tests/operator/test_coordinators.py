import pytest

from mrkube_operator.coordinators import address, crash, is_spent, pods_of, workers_to_allow


def pod(phase, state=None, **status):
    containers = [{"name": "a-sidecar", "state": {"running": {}}}]
    containers += [{"name": "coordinator", "state": state}] if state else []
    status |= {"phase": phase, "containerStatuses": containers}
    return {"metadata": {"uid": "1234"}, "status": status}


def running(ip):
    return pod("Running", {"running": {}}, podIP=ip)


def ended(phase, code, **end):
    end |= {"exitCode": code, "finishedAt": "noon"}
    return pod(phase, {"terminated": end}, podIP="10.0.0.9")


EVICTED = ended("Failed", 1)
EVICTED["status"]["conditions"] = [{"type": "DisruptionTarget", "status": "True"}]


def test_only_the_present_batch_jobs_pods_count():
    def owned(uid, minute, **more):
        metadata = {"ownerReferences": [{"uid": uid}], "creationTimestamp": f"00:0{minute}"}
        return {"metadata": metadata | more}

    pods = [owned("a", 2), owned("a", 1), owned("b", 3), owned("a", 4, deletionTimestamp="01:00")]
    assert pods_of({"metadata": {"uid": "a"}}, pods) == [pods[1], pods[0]]


def test_the_newest_running_coordinator_is_asked():
    pods = [running("10.0.0.1"), running("10.0.0.2"), ended("Running", 1), pod("Pending")]
    assert address(pods) == "10.0.0.2:7070"
    assert address(pods[2:]) is None
    assert address([running("fd00::1")]) == "[fd00::1]:7070"


@pytest.mark.parametrize(
    ("status", "pods", "spent", "crashed"),
    [
        pytest.param({}, [], False, False, id="new"),
        pytest.param({"failed": 1}, [], True, False, id="deleted"),
        pytest.param({"failed": 1}, [EVICTED], True, False, id="evicted"),
        pytest.param({"succeeded": 1}, [ended("Succeeded", 0)], True, False, id="stopped unheard"),
        pytest.param({"failed": 1}, [ended("Failed", 1)], True, True, id="crashed"),
        pytest.param({"active": 1}, [ended("Running", 1)], True, True, id="beside a sidecar"),
        pytest.param({"failed": 1}, [EVICTED, pod("Pending")], False, False, id="replaced"),
        pytest.param({"failed": 1}, [pod("Failed", reason="OutOfcpu")], False, False, id="no room"),
    ],
)
def test_which_batch_jobs_are_replaced(status, pods, spent, crashed):
    assert (is_spent({"status": status}, pods), bool(crash(pods))) == (spent, crashed)


def test_a_crash_has_last_words():
    killed = ended("Failed", 137, reason="OOMKilled", message="planning")
    assert crash([killed]) == ("1234", "noon", "exit status 137 (OOMKilled)\nplanning")


@pytest.mark.parametrize(
    ("roles", "present", "is_blocked", "allowed"),
    [
        pytest.param([], 1, False, 1, id="at the start"),
        pytest.param(["coordinator"], 1, True, 9, id="once the coordinator has a node"),
        pytest.param(["worker"] * 4, 9, False, 9, id="while it is being replaced"),
        pytest.param(["worker"] * 4, 9, True, 3, id="when there is no room for it"),
        pytest.param(["worker"], 1, True, 1, id="never none"),
    ],
)
def test_workers_leave_room_for_their_coordinator(roles, present, is_blocked, allowed):
    def of(role, **spec):
        return {"metadata": {"labels": {"mrkube.io/role": role}}, "spec": spec, "status": {}}

    pods = [of("coordinator"), of("worker"), *(of(role, nodeName="a") for role in roles)]
    assert workers_to_allow(9, present, pods, is_blocked) == allowed
