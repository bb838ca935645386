"""What a job with pods of its own asks of the operator."""

import pytest
from msgspec.structs import replace

from mrkube.model import Reason
from mrkube.model.attempt import Failure
from mrkube.model.messages import Inventory
from mrkube.model.pools import Capacity, Demand, Placement
from mrkube.scheduler import events
from mrkube.scheduler.scaling import IDLE_SECONDS, MISSING_POD_SECONDS
from tests.scheduler.story import Story

GIB = 1 << 30


def placed(maps, *placements, partitions=(1,)):
    story = Story()
    story.submit(maps=maps, partitions=partitions, job={"placements": placements})
    return story


def demands(story):
    return story.scheduler.statuses.of("job").demands


def handing_over(story):
    return {order.worker for order in story.told(events.Order) if order.orders.hand_over}


def hand_over(story, worker):
    stored = tuple(replace(output, bundle=worker) for output in story.holdings[worker])
    story.beat(worker, inventory=Inventory(stored), handed_over=(stored[0].stage,))


def release(story, worker):
    story.beat(worker, leaving=True)
    story.lose(worker)


@pytest.mark.parametrize(("maps", "slots", "needed"), [(2, 1, 2), (9, 4, 3), (1, 4, 1)])
def test_it_needs_a_slot_for_each_task(maps, slots, needed):
    story = placed(maps, Placement("step1", 1, 6, Capacity(slots, slots)))
    assert demands(story) == (Demand(0, needed, needed),)


def test_a_spare_worker_is_released_only_once_its_buckets_are_in_storage():
    story = placed(3, Placement("step1", 1, 6))
    story.join("busy", "light", "heavy")
    story.wait(1)
    story.finish("light", size=1)
    story.finish("heavy", size=GIB)
    story.wait(IDLE_SECONDS - 1)
    assert not handing_over(story)

    story.wait(3)
    assert (handing_over(story), demands(story)[0].retained) == ({"light"}, 3)
    hand_over(story, "light")
    assert demands(story) == (Demand(0, 1, 2, ("busy", "heavy")),)
    release(story, "light")
    story.wait(21)  # as long as a gigabyte takes to copy
    hand_over(story, "heavy")
    release(story, "heavy")
    story.finish("busy")
    assert story.doing() == {"busy": "reduce 0"}


def test_a_failure_asks_for_another_worker_and_waits_for_it():
    story, failure = placed(1, Placement("step1", 1, 6)), Failure(Reason.USER_ERROR, "boom")
    story.join("a")
    story.wait(100)
    while story.doing():
        story.fail("a", failure)
    assert (story.failure(), demands(story)[0].needed) == (None, 2)
    story.join("b")
    story.finish("b")
    assert demands(story)[0].needed == 1


def test_a_worker_that_never_comes_is_waited_for_only_once():
    story, failure = placed(1, Placement("step1", 1, 6)), Failure(Reason.USER_ERROR, "boom")
    story.join("a")
    while story.doing():
        story.fail("a", failure)
    story.wait(MISSING_POD_SECONDS + 2)
    story.fail("a", failure)
    assert story.failure()


def test_a_step_runs_only_in_its_own_pool():
    gpu = Capacity(pool=2)
    story = placed(1, Placement("step1", 1, 6), Placement("step2", 1, 6, gpu), partitions=(0, 0))
    story.capacities["gpu"] = gpu
    story.join("gpu", "cpu")
    story.wait(1)
    assert story.doing() == {"cpu": "map 0"}
    story.finish("cpu")
    assert story.doing() == {"gpu": "map 0"}
    story.wait(IDLE_SECONDS)
    assert [(each.pool, each.retained) for each in demands(story)] == [(0, 0), (2, 1)]


def test_a_steps_own_limit_holds_while_there_are_more_workers():
    story = placed(5, Placement("step1", 1, 2, is_limited=True))
    story.join(*"abcd")
    assert len(story.doing()) == 2


def test_a_new_coordinator_releases_nobody_before_it_has_heard_from_all():
    story = placed(3, Placement("step1", 1, 6))
    story.join(*"abc")
    story.finish("b", "c")
    story.restart_coordinator()
    story.join("a")
    assert (demands(story)[0].needed, demands(story)[0].retained) == (1, 3)


def test_workers_that_are_called_back_again_and_again_come_to_stay():
    """In each step, one map takes 8 s longer than the other, and then two reduces are ready."""
    steps = [Placement(f"step{number}", 1, 2) for number in range(1, 7)]
    story, releases = placed(2, *steps, partitions=(2,) * 6), 0
    story.join("a", other := "b")
    for _ in range(5):
        story.wait(1)
        story.finish(other)
        story.wait(8)
        if other in handing_over(story):
            hand_over(story, other)
            release(story, other)
            releases, other = releases + 1, other + "'"
        story.finish("a")
        story.wait(1)
        if other not in story.turns:
            story.join(other)
        story.finish("a", other)
    assert releases == 2


@pytest.mark.parametrize("answers", [True, False], ids=["fails", "hangs"])
def test_a_spare_worker_that_cannot_store_its_buckets_keeps_them_and_stays(answers):
    story = placed(2, Placement("step1", 1, 6))
    story.join("busy", "spare")
    story.finish("spare")
    story.wait(IDLE_SECONDS + 2)
    assert handing_over(story) == {"spare"}
    if answers:
        held = tuple(story.holdings["spare"])
        story.beat("spare", inventory=Inventory(held), handed_over=(held[0].stage,))
    story.scheduler.jobs["job"].stage.maps.time(10_000)  # The other map is then no straggler.
    story.wait(1000)
    assert (story.scheduler.statuses.of("job").maps.done, demands(story)[0].retained) == (1, 2)


def test_it_waits_for_no_worker_that_the_operator_will_not_give():
    story, failure = placed(1, Placement("step1", 1, 6)), Failure(Reason.USER_ERROR, "boom")
    story.join("a")
    story.tell(events.Bounded("job", 1, 1))
    while story.doing() and not story.failure():
        story.fail("a", failure)
    assert story.failure().reason is Reason.USER_ERROR
