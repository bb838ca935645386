"""A cancellation or a deadline ends a job soon, but never in place of the job's own end."""

from contextlib import suppress

import pytest

from mrkube.model.messages import Phase
from mrkube.model.resource import CANCEL_ANNOTATION
from mrkube_operator.cluster import BATCH_JOB, POD
from mrkube_operator.stopping import GRACE_SECONDS, OPENING_SECONDS, STARTUP_GRACE_SECONDS
from tests.operator.test_reconcile import SUCCESS, at, running
from tests.operator.test_statuses import news
from tests.operator.world import LONG_AGO, World

OPENING = news(Phase.PENDING)


def cancel(world):
    world.job["metadata"]["annotations"] = {CANCEL_ANNOTATION: "true"}
    return "Cancelled"


def miss_the_deadline(world):
    world.job["spec"]["activeDeadlineSeconds"] = 1
    world.status["startTime"] = LONG_AGO
    return "DeadlineExceeded"


pytestmark = pytest.mark.parametrize("stop", [cancel, miss_the_deadline])


def never_heard():
    world = World()
    world.apply()
    world.add_coordinator()
    return world


def lose_coordinator(world):
    world.cluster.objects[POD.plural].clear()
    world.cluster.all(BATCH_JOB)[0]["status"] = {"succeeded": 1}
    world.hear(None)


def refuse_an_edit(world):
    world.change(resources={"requests": {"memory": "1Mi"}})


def refuse_a_child(world):
    world.cluster.objects["services"].clear()
    world.cluster.forbidden.add(("POST", "services"))


def time_out_on(world, plural):
    def time_out(number):
        if world.cluster.requests[number] == ("GET", plural):
            raise TimeoutError

    world.cluster.on_request = time_out


def outcome(world):
    return world.status["phase"], world.status.get("reason")


@pytest.mark.parametrize("age", [0, 1000])
@pytest.mark.parametrize("is_pod_gone", [False, True])
@pytest.mark.parametrize("started", [running, never_heard])
def test_a_success_while_the_operator_was_away_stands_whenever_it_is_heard(
    stop, started, is_pod_gone, age
):
    def story(request_of_the_news):
        world = started()
        world.restart_operator()
        world.seconds += age
        stop(world)
        if is_pod_gone:
            lose_coordinator(world)
            world.add_coordinator()
        world.hear(OPENING)
        world.hear_during(request_of_the_news, SUCCESS)
        requests = len(world.cluster.requests)
        world.hear(SUCCESS)
        assert outcome(world) == ("Succeeded", None), request_of_the_news
        return requests

    for number in range(story(None)):
        story(number)


def test_a_job_that_is_at_work_or_has_never_run_is_stopped_at_once(stop):
    unstarted, busy = World(), running()
    unstarted.apply()
    for world in unstarted, busy:
        world.restart_operator()
        reason = stop(world)
        world.settle()
        assert outcome(world) == ("Failed", reason)


@pytest.mark.parametrize(("age", "grace"), [(0, STARTUP_GRACE_SECONDS), (1000, GRACE_SECONDS)])
def test_a_job_waits_only_so_long_for_a_coordinator(stop, age, grace):
    world = running()
    world.seconds += age
    lose_coordinator(world)
    reason = stop(world)
    world.settle()
    world.seconds += grace - 1
    world.settle()
    assert outcome(world) == ("Running", None)
    world.seconds += 1
    world.settle()
    assert outcome(world) == ("Failed", reason)


def test_a_job_that_is_being_published_may_still_succeed(stop):
    world = running()
    stop(world)
    world.hear(None)  # What was heard before the stop does not count.
    world.hear(at(8))
    world.hear(SUCCESS)
    assert outcome(world) == ("Succeeded", None)


def test_a_new_coordinator_that_goes_on_to_publish_gets_the_whole_grace_period(stop):
    world = running()
    lose_coordinator(world)
    stop(world)
    world.settle()
    world.add_coordinator()
    world.hear(OPENING)
    world.hear(at(8))
    world.seconds += OPENING_SECONDS
    world.settle()
    world.hear(SUCCESS)
    assert outcome(world) == ("Succeeded", None)


def test_a_job_whose_input_is_being_listed_is_soon_stopped(stop):
    world = never_heard()
    reason = stop(world)
    world.hear(OPENING)
    assert outcome(world) == ("Pending", None)
    world.seconds += OPENING_SECONDS
    world.settle()
    assert outcome(world) == ("Failed", reason)


def test_a_job_that_ran_before_it_lost_its_pods_may_still_have_a_result(stop):
    world = running()
    world.news = None
    world.change(suspend=True)
    world.change(suspend=False)
    stop(world)
    world.settle()
    world.start_coordinator(SUCCESS)
    assert outcome(world) == ("Succeeded", None)


@pytest.mark.parametrize("plural", ["deployments", "pods", "jobs", "secrets"])
def test_a_job_is_stopped_although_it_cannot_be_kept_up(stop, plural):
    world = running()
    reason = stop(world)
    time_out_on(world, plural)
    for _ in "asking", "stopping":
        with suppress(TimeoutError):
            world.settle()
    assert outcome(world) == ("Failed", reason)


@pytest.mark.parametrize("restarts", [False, True])
@pytest.mark.parametrize("refuse", [refuse_an_edit, refuse_a_child])
def test_a_success_stands_although_something_is_refused(stop, refuse, restarts):
    for is_stopped in False, True:
        world = running()
        world.hear(at(8))
        refuse(world)
        world.settle()
        assert outcome(world) == ("Running", "Refused")
        if restarts:
            world.restart_operator()
        if is_stopped:
            stop(world)
        world.settle()
        world.hear(SUCCESS)
        assert outcome(world) == ("Succeeded", None)


def test_a_success_stands_although_the_job_cannot_be_kept_up(stop):
    world = running()
    world.restart_operator()
    stop(world)
    world.news = SUCCESS
    time_out_on(world, "deployments")
    for _ in "finding", "hearing":
        with pytest.raises(TimeoutError):
            world.settle()
    assert outcome(world) == ("Succeeded", None)


@pytest.mark.parametrize("restarts", [False, True])
def test_a_success_stands_although_the_job_is_suspended_as_it_is_stopped(stop, restarts):
    world = running()
    if restarts:
        world.restart_operator()
    stop(world)
    cancel(world)  # A suspension alone would lift a deadline.
    world.news = None
    world.change(suspend=True)
    world.hear(SUCCESS)
    assert outcome(world) == ("Succeeded", None)


def test_a_job_that_is_stopped_as_it_is_suspended_gets_no_new_pods(stop):
    world = running()
    lose_coordinator(world)
    created = world.cluster.created.copy()
    stop(world)
    cancel(world)
    world.cluster.objects[BATCH_JOB.plural].clear()
    world.change(suspend=True)
    world.seconds += STARTUP_GRACE_SECONDS
    world.settle()
    assert outcome(world) == ("Failed", "Cancelled")
    assert world.cluster.created[BATCH_JOB] == created[BATCH_JOB]


def test_a_success_stands_although_an_edit_is_refused_before_anything_is_heard(stop):
    world = never_heard()
    world.restart_operator()
    refuse_an_edit(world)
    stop(world)
    world.hear(SUCCESS)
    assert outcome(world) == ("Succeeded", None)


def test_each_new_coordinator_has_time_to_look_for_the_result(stop):
    world = running()
    stop(world)
    for _ in range(2):
        lose_coordinator(world)
        world.seconds += OPENING_SECONDS
        world.start_coordinator(OPENING)
    world.hear(SUCCESS)
    assert outcome(world) == ("Succeeded", None)


def test_a_lost_status_write_begins_no_second_grace_period(stop):
    world = running()
    lose_coordinator(world)
    reason = stop(world)
    world.settle()
    world.seconds += STARTUP_GRACE_SECONDS
    cluster = world.cluster

    def lose_the_first_write(number):
        if cluster.lost_request is None and cluster.requests[number] == ("PATCH", "mapreducejobs"):
            cluster.lost_request = number

    cluster.on_request = lose_the_first_write
    world.settle()
    assert cluster.lost_request is not None
    assert outcome(world) == ("Failed", reason)


def test_a_job_has_nothing_of_a_deleted_one_with_its_name(stop):
    world = running()
    lose_coordinator(world)
    stop(world)
    world.start_coordinator(OPENING)
    for objects in world.cluster.objects.values():
        objects.clear()
    world.news = None
    world.cluster.forbidden.add(("POST", "deployments"))
    world.apply()
    reason = stop(world)
    world.settle()
    assert outcome(world) == ("Failed", reason)
