import pytest
from msgspec.structs import replace

from mrkube.model import Reason
from mrkube.model.attempt import Failure, Place, Skipped
from mrkube.model.messages import Inventory
from mrkube.scheduler import events
from mrkube.scheduler.statuses import MAX_ENDED
from tests.scheduler.story import Story

RAISED = Failure(Reason.USER_ERROR, "boom")


def crash(record):
    return Failure(Reason.CRASHED, "crashed", Place(0, record))


@pytest.fixture
def story():
    return Story()


@pytest.fixture
def reducing(story):
    """a and b have each made a map, and run one of three reduces."""
    story.submit(maps=2, partitions=(3,))
    story.join("a", "b")
    story.finish("a", "b")
    assert story.doing() == {"a": "reduce 0", "b": "reduce 1"}
    return story


def holdings_of(story):
    return {order.worker: h for order in story.told(events.Order) for h in order.orders.index}


def test_reduces_wait_for_all_maps_and_publishing_for_all_reduces(story):
    story.submit(maps=2, partitions=(1,))
    story.join("a", "b")
    story.finish("a")
    assert story.doing() == {"b": "map 1"}
    story.finish("b")
    holdings = holdings_of(story)
    assert {worker: holding.maps for worker, holding in holdings.items()} == {"a": (0,), "b": (1,)}
    assert [(source.worker, source.name) for source in story.assignments["a"].sources] == [
        (worker, holding.name) for worker, holding in holdings.items()
    ]
    assert not story.told(events.Publish)
    story.finish("a")
    assert len(story.told(events.Publish)) == 1


def test_a_step_reads_the_parts_of_the_one_before_and_frees_those_before_that(story):
    story.submit(maps=1, partitions=(1, 0, 0))
    story.join("a")
    first = story.finish("a", "a")
    assert story.assignments["a"].pieces[0].location == f"out/{first.part.file}"
    story.finish("a")
    assert f"_mrkube/work/{first.running.attempt.stage}" in story.told(events.Release)[-1].folders


def test_jobs_are_served_oldest_first_and_no_slot_idles(story):
    story.submit("old", maps=1)
    story.submit("new", maps=2)
    story.join("a", "b")
    assert [story.assignments[worker].attempt.job for worker in "ab"] == ["old", "new"]
    story.finish("a")
    assert (story.assignments["a"].attempt.job, story.doing()["a"]) == ("old", "reduce 0")


def test_a_lost_assignment_is_sent_again_and_a_repeated_report_counts_once(story):
    story.submit(maps=1, max_attempts=2)
    story.join("a")
    lost = story.assignments.pop("a")
    story.ask("a")
    assert story.assignments["a"] == lost
    story.tell(story.fail("a", RAISED))
    assert story.failure() is None


def test_a_slot_that_never_heard_of_a_withdrawn_assignment_gets_another(story):
    story.submit("bad")
    story.join("a", "b")
    del story.assignments["b"]
    story.fail("a", Failure(Reason.BAD_RECORD, "cannot read"))
    story.submit("good")
    story.ask("b")
    assert story.assignments["b"].attempt.job == "good"


def test_a_task_that_keeps_failing_fails_its_job_and_the_queue_moves_on(story):
    story.submit("bad", maps=1, max_attempts=3)
    story.join("a", "b")
    for worker in "aba":
        assert story.failure() is None
        story.wait(1)
        story.fail(worker, RAISED)
    assert story.failure().message == "boom\nThe task failed 3 times."
    story.submit("good")
    assert story.assignments["a"].attempt.job == "good"


def test_a_failure_that_would_recur_is_not_tried_again(story):
    story.submit()
    story.join("a")
    story.fail("a", Failure(Reason.INPUT_CHANGED, "in changed"))
    assert story.failure().message == "in changed"


def test_a_lost_workers_maps_run_again_but_its_reduces_stand(reducing):
    reducing.finish("a")
    reducing.lose("a")
    reducing.finish("b")
    assert reducing.doing() == {"b": "map 0"}
    reducing.finish("b")
    assert reducing.doing() == {"b": "reduce 2"}
    reducing.finish("b")
    assert reducing.told(events.Publish)


def test_a_map_that_differs_when_run_again_starts_the_reduces_again(reducing):
    reducing.finish("a")
    reducing.lose("a")
    stale = reducing.assignments["b"].attempt.id
    reducing.join("c")
    reducing.finish("c", digest=2)
    assert reducing.killed() == [stale]
    reducing.finish("b")
    assert reducing.scheduler.statuses.of("job").reduces.done == 0


def test_ten_seconds_of_silence_lose_a_worker_and_it_may_come_back_with_its_maps(reducing):
    reducing.wait(9, silent="a")
    assert not reducing.told(events.Disconnect)
    reducing.wait(1, silent="a")
    assert reducing.told(events.Disconnect) == [events.Disconnect("a")]
    assert reducing.scheduler.statuses.of("job").maps.done == 1
    reducing.join("a")
    assert reducing.scheduler.statuses.of("job").maps.done == 2
    assert not reducing.killed()


def test_a_task_is_charged_only_for_repeated_unannounced_losses(story):
    story.submit(maps=1, max_attempts=1)
    for worker in "abcdef":
        story.join(worker)
        story.beat(worker, leaving=True)
        story.lose(worker)
    for worker in "wxyz":
        assert story.failure() is None
        story.join(worker)
        story.lose(worker)
    assert story.failure().reason is Reason.WORKERS_LOST


def hand_over(story, worker, **fields):
    stored = tuple(replace(output, bundle=worker) for output in story.holdings[worker])
    story.beat(worker, inventory=Inventory(stored), handed_over=(stored[0].stage,), **fields)


def test_a_worker_that_hands_over_costs_no_map(reducing):
    hand_over(reducing, "a", leaving=True)
    reducing.lose("a")
    reducing.finish("b")
    assert reducing.doing() == {"b": "reduce 0"}
    assert {source.worker for source in reducing.assignments["b"].sources} == {"", "b"}


def test_the_tasks_of_a_leaving_worker_go_to_others_before_it_has_left(story):
    story.submit(maps=1)
    story.join("a", "b")
    del story.assignments["a"]
    story.beat("a", leaving=True)
    assert story.doing() == {"b": "map 0"}


def refusal(worker):
    return Failure(Reason.FETCH_FAILED, "refused", unreachable=worker)


def handovers(story):
    return {order.worker for order in story.told(events.Order) if order.orders.hand_over}


def refuse_twice(story, fetcher, holder):
    story.fail(fetcher, refusal(holder))
    story.wait(1)
    story.fail(fetcher, refusal(holder))


def test_one_failed_fetch_is_free_and_is_tried_again_while_other_work_goes_on(reducing):
    reducing.fail("b", refusal("a"))
    reducing.finish("a")
    assert reducing.doing() == {"a": "reduce 1"}
    reducing.wait(1)
    assert reducing.doing() == {"a": "reduce 1", "b": "reduce 2"}
    assert (
        not handovers(reducing)
        and not reducing.scheduler.statuses.of("job").reduces.failed_attempts
    )


def test_a_holder_that_stays_out_of_reach_hands_over_and_is_trusted_in_the_next_step(story):
    story.submit(maps=2, partitions=(3, 3))
    story.join("a", "b")
    story.finish("a", "b")
    refuse_twice(story, "b", "a")
    assert handovers(story) == {"a"}
    story.finish("a")
    story.wait(5)
    assert story.doing() == {"a": "reduce 1"}
    hand_over(story, "a")
    assert [source.worker for source in story.assignments["b"].sources] == ["b", ""]
    story.finish("a", "b", "a", "b", "a")
    assert {source.worker for source in story.assignments["a"].sources} == {"a", "b"}


def test_a_worker_that_alone_reaches_nobody_is_the_one_that_is_excluded(story):
    story.submit(maps=3, partitions=(9,))
    story.join("a", "b", "c")
    story.finish("a", "b", "c")
    story.fail("c", refusal("a"))
    story.wait(1)
    refuse_twice(story, "c", "b")
    assert not handovers(story)
    assert "the worker c fails" in story.scheduler.statuses.of("job").trouble.message


@pytest.mark.parametrize("fails", [True, False])
def test_reduces_wait_for_an_index_and_a_holder_that_makes_none_hands_over(story, fails):
    story.slow_to_index.add("a")
    story.submit(maps=2)
    story.join("a", "b")
    story.finish("a", "b")
    story.wait(5)
    assert not story.doing() and not handovers(story)
    if fails:
        story.beat("a", indexed={holdings_of(story)["a"].name: False})
    else:
        story.wait(60)
    assert handovers(story) == {"a"}
    hand_over(story, "a")
    assert [source.worker for source in story.assignments["a"].sources] == ["b", ""]


def test_a_holder_that_never_hands_over_is_dropped(reducing):
    refuse_twice(reducing, "b", "a")
    reducing.wait(120)
    assert reducing.doing()["b"] == "map 0"


def test_a_map_whose_output_is_always_damaged_does_not_run_for_ever(story):
    story.submit(maps=1)
    story.join("a")
    for _ in range(7):
        story.finish("a")
        story.fail("a", Failure(Reason.FETCH_FAILED, "bad checksum", damaged=0))
    assert story.failure().message == "bad checksum\nThis happened 7 times."


def test_a_late_report_of_damage_does_not_cost_the_output_that_was_made_since(reducing):
    damaged = Failure(Reason.FETCH_FAILED, "bad checksum", damaged=0)
    reducing.fail("a", damaged)
    assert reducing.doing() == {"a": "map 0", "b": "reduce 1"}
    reducing.finish("a")
    reducing.fail("b", damaged)
    assert all(task.startswith("reduce") for task in reducing.doing().values())


def test_a_restarted_coordinator_keeps_reduces_held_maps_and_running_attempts(reducing):
    reducing.finish("a")
    started = len(reducing.told(events.Assign))
    reducing.restart_coordinator()
    reducing.join("a")
    reducing.finish("a")
    reducing.join("b")
    reducing.finish("b")
    assert reducing.told(events.Publish)
    assert len(reducing.told(events.Assign)) == started


def test_a_restarted_coordinator_does_not_wait_long_for_a_dead_worker(reducing):
    reducing.lose("b")
    reducing.jobs["job"][1].roster.add("b")
    reducing.restart_coordinator()
    reducing.join("a", "c")
    reducing.wait(9)
    assert "c" not in reducing.doing()
    reducing.wait(1)
    assert reducing.doing()["c"] == "map 1"


def test_workers_that_hung_up_on_a_frozen_coordinator_are_waited_for(story):
    story.submit(maps=3)
    story.join("a", "b", "c")
    story.finish("a", "b")
    story.tell(events.Thawed())
    for worker in "abc":
        story.tell(events.Disconnected(worker))
    story.join("a", "b", "c")
    assert len(story.told(events.Assign)) == 3
    story.finish("c")
    assert "reduce 0" in story.doing().values()


@pytest.mark.parametrize("winner", ["a", "b"])
def test_a_straggler_gets_one_backup_and_the_first_to_finish_wins(story, winner):
    story.submit(maps=2, partitions=(0,))
    story.join("a", "b")
    story.finish("b")
    story.join("c")
    story.wait(9)
    assert story.doing() == {"a": "map 0"}
    story.wait(20)
    assert story.doing() == {"a": "map 0", "b": "map 0"}
    (loser,) = set("ab") - {winner}
    won = story.finish(winner)
    assert story.killed() == [story.finish(loser).running.attempt.id]
    assert story.told(events.Publish)[0].execution.ledger.nodes["step1"].parts[0] == won.part


@pytest.mark.parametrize(("backups", "usual"), [(False, 0), (True, 60)])
def test_no_backup_if_they_are_off_or_the_task_is_no_slower_than_others(story, backups, usual):
    story.submit(maps=2, backups=backups)
    story.join("a", "b")
    story.wait(usual)
    story.finish("b")
    story.wait(20)
    assert story.doing() == {"a": "map 0"}


def test_a_record_is_skipped_once_it_has_crashed_twice_at_no_cost(story):
    story.submit(maps=1, max_attempts=1, max_bad_records=2)
    story.join("a")
    story.fail("a", crash(3))
    assert story.assignments["a"].skip == ()
    for record in 3, 7, 7:
        story.fail("a", crash(record))
    assert story.assignments["a"].skip == (Place(0, 3), Place(0, 7))
    story.fail("a", crash(9))
    story.fail("a", crash(9))
    assert story.failure().reason is Reason.TOO_MANY_BAD_RECORDS


def test_crashes_that_wander_skip_nothing(story):
    story.submit(maps=1, max_bad_records=100)
    story.join("a")
    for record in range(1, 6):
        assert story.assignments["a"].skip == ()
        story.fail("a", crash(record))
    assert story.failure().reason is Reason.CRASHED


def test_the_allowance_is_the_whole_jobs_and_a_map_run_again_counts_once(story):
    bad = (Skipped("in", "line 1", "boom"),)
    story.submit(maps=3, max_bad_records=2)
    story.join("a")
    story.finish("a", "a", skipped=bad)
    story.lose("a")
    story.join("b")
    story.finish("b", "b", skipped=bad)
    assert story.failure() is None
    story.finish("b", skipped=bad)
    assert "such as in, line 1: boom" in story.failure().message


def test_only_the_latest_ended_jobs_stay_in_memory():
    story, names = Story(), [f"job{number}" for number in range(MAX_ENDED + 2)]
    for name in names:
        story.submit(name)
        story.tell(events.Closed(name, Failure(Reason.USER_ERROR, "oops")))
    assert [name for name in names if story.scheduler.statuses.of(name)] == names[2:]
