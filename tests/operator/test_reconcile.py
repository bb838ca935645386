from pathlib import Path

import pytest
import yaml

from mrkube.model import Reason
from mrkube.model.attempt import Failure, Trouble
from mrkube.model.messages import Phase, Progress
from mrkube_operator import clock, metrics
from mrkube_operator.cluster import (
    BATCH_JOB,
    DEPLOYMENT,
    EVENT,
    MAPREDUCE_JOB,
    NETWORK_POLICY,
    SECRET,
    Forbidden,
)
from tests.operator.refusals import output
from tests.operator.test_statuses import news
from tests.operator.world import INSTALLATION, KEY, KINDS, LONG_AGO, World

SUCCESS = news(Phase.SUCCEEDED)


def at(maps, **fields):
    return news(Phase.RUNNING, step=1, steps=1, maps=Progress(maps, 0, 8), workers=2, **fields)


def running(world=None):
    world = world or World()
    world.apply()
    world.start_coordinator(at(3))
    return world


def admitted(world):
    [policy] = world.cluster.all(NETWORK_POLICY)
    return policy["spec"]["ingress"][1]["from"]


def crashes(world):
    world.apply()
    for count in 1, 2, 3:
        world.start_coordinator(at(3))
        world.crash_coordinator()
        assert world.status["coordinatorCrashes"] == count
    assert (world.status["phase"], world.status["reason"]) == ("Failed", "KeepsRestarting")
    assert (world.cluster.created[BATCH_JOB], world.children()) == (3, set())
    assert {"KeepsRestarting", "Failed"} <= set(world.events())
    return {"Pending", "Running", "CoordinatorCrashed"}


def suspension(world):
    running(world).change(suspend=True)
    assert world.status["phase"] == "Suspended"
    assert world.children() == {"Secret", "Service", "NetworkPolicy"}
    world.change(suspend=False)
    admitted(world).clear()
    world.start_coordinator(at(3))
    assert (world.status["phase"], admitted(world)) == ("Running", [INSTALLATION.operator_peer])
    assert [world.cluster.created[kind] for kind in (SECRET, DEPLOYMENT, BATCH_JOB)] == [1, 2, 2]
    return {"Pending", "Running", "Suspended"}


def expiry(world):
    running(world).hear(SUCCESS)
    assert (world.status["phase"], world.children()) == ("Succeeded", set())
    world.change(ttlSecondsAfterFinished=0)
    assert (world.cluster.all(MAPREDUCE_JOB), world.cluster.created[BATCH_JOB]) == ([], 1)
    assert "Succeeded" in world.events()
    return {"Pending", "Running"}


@pytest.mark.parametrize("restarts", [False, True], ids=["retried", "restarted"])
@pytest.mark.parametrize("fault", ["lost_request", "lost_answer"])
@pytest.mark.parametrize("story", [crashes, suspension, expiry])
def test_any_one_request_may_fail(story, fault, restarts):
    """A story checks its own course. It returns the Events that only a restart may lose."""
    story(undisturbed := World())
    for number, (method, _) in enumerate(undisturbed.cluster.requests):
        if (method, fault) == ("GET", "lost_answer"):
            continue  # the same as a lost request
        world = World(restarts_after_a_fault=restarts)
        setattr(world.cluster, fault, number)
        events = story(world)
        assert restarts or events <= set(world.events()), number


def test_a_job_keeps_its_own_image():
    world = World()
    world.apply(image="own")
    assert world.status["image"] == "own"


def test_an_unshared_output_fails_the_job_before_it_has_a_child():
    world = World()
    world.apply(**output("../tmp/out"))
    assert (world.status["phase"], world.status["reason"]) == ("Failed", "InvalidJob")
    assert set(world.cluster.created) == {MAPREDUCE_JOB, EVENT}


def test_a_job_whose_spec_is_refused_can_be_suspended():
    world = running()
    world.change(resources={"limits": {"memory": "1Mi"}})
    assert world.status["reason"] == "Refused"
    world.change(suspend=True)
    assert world.status["phase"] == "Suspended"


def test_a_refused_change_to_the_policy_holds_up_nothing_else():
    world = running()
    admitted(world).clear()
    world.cluster.forbidden.add(("PATCH", "networkpolicies"))
    world.restart_operator()
    world.change(workers=5)
    [workers] = world.cluster.all(DEPLOYMENT)
    assert (world.status["reason"], workers["spec"]["replicas"]) == ("Refused", 5)
    world.hear(SUCCESS)
    assert world.status["phase"] == "Succeeded"


def test_a_job_that_may_no_longer_be_read_is_neither_followed_nor_counted():
    world = running()
    assert world.progress.is_following and KEY in metrics.JOBS.statuses
    world.cluster.forbidden.add(("GET", "mapreducejobs"))
    with pytest.raises(Forbidden):
        world.settle()
    assert not world.progress.is_following and KEY not in metrics.JOBS.statuses


def test_the_kernels_kill_stays_the_reason_once_the_worker_is_up_again():
    world = running()
    killed = {"terminated": {"reason": "OOMKilled", "exitCode": 137, "finishedAt": clock.now()}}
    [workers] = world.cluster.all(DEPLOYMENT)
    for container in {"state": killed}, {"state": {"running": {}}, "lastState": killed}:
        world.add_pod(workers, container)
        world.hear(at(3, last_failure=Failure(Reason.WORKERS_LOST, "map 3 was running")))
        assert (world.status["phase"], world.status["reason"]) == ("Running", "OutOfMemory")


def test_a_restart_tells_nothing_again_of_a_job_that_ended_long_ago():
    world = running()
    world.hear(SUCCESS)
    world.status["completionTime"] = LONG_AGO
    world.cluster.requests.clear()
    world.restart_operator()
    world.settle()
    assert ("POST", "events") not in world.cluster.requests


@pytest.fixture
def inherited():
    """Its output would now be refused, but a webhook mounts a volume there."""
    world = World()
    for each in yaml.safe_load_all((Path(__file__).parent / "stored/0.1.0.yaml").read_text()):
        world.cluster.add(KINDS[each["kind"]], each)
    world.start_coordinator(at(3, version="0.1.0"))
    return world


def test_an_older_operators_job_runs_on_with_its_children_and_a_warning(inherited):
    assert inherited.status["phase"] == "Running" and "reason" not in inherited.status
    assert "the image has mrkube 0.1.0" in inherited.status["warnings"][0]
    changed = {plural for method, plural in inherited.cluster.requests if method != "GET"}
    assert changed <= {"mapreducejobs", "events", "networkpolicies"}
    inherited.hear(SUCCESS)
    assert (inherited.status["phase"], inherited.children()) == ("Succeeded", set())


def test_an_older_operators_job_is_suspended_and_resumed_with_its_image(inherited):
    inherited.change(suspend=True)
    assert inherited.status["phase"] == "Suspended"
    inherited.change(suspend=False)
    [workers] = inherited.cluster.all(DEPLOYMENT)
    assert workers["spec"]["template"]["spec"]["containers"][0]["image"] == "mrkube:0.1.0"


def test_an_older_operators_count_of_crashes_goes_on(inherited):
    inherited.crash_coordinator()
    assert inherited.status["coordinatorCrashes"] == 2


def test_a_stall_is_shown_before_a_pod_that_does_not_start_and_its_stack_goes_with_it():
    world = running()
    [workers] = world.cluster.all(DEPLOYMENT)
    world.add_pod(workers, {"state": {"waiting": {"reason": "ErrImagePull"}}})
    world.hear(at(3, trouble=Trouble(Reason.STALLED, "map 3 is stuck\nin spin")))
    shown = [world.status[field] for field in ("reason", "message", "lastOutput")]
    assert shown == ["Stalled", "map 3 is stuck", "map 3 is stuck\nin spin"]
    world.hear(at(4))
    assert world.status["reason"] == "ErrImagePull" and "lastOutput" not in world.status
