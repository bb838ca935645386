"""A task fails the job only when it has failed on workers that can do others, or on all."""

from itertools import pairwise
from random import Random

import pytest

from mrkube.model import Reason
from mrkube.model.attempt import Failure, Place, Trouble
from mrkube.model.pools import Placement
from mrkube.scheduler import events
from tests.scheduler.story import Story

BUG = Failure(Reason.USER_ERROR, "KeyError")
FULL = Failure(Reason.STORAGE_ERROR, "no space")
BLIND = Failure(Reason.INPUT_CHANGED, "in went away")
AWAY = Failure(Reason.USER_ERROR, "ConnectionError", is_transient=True)


@pytest.fixture
def story():
    return Story()


def fail_for(story, seconds, worker, failure):
    """Returns the times at which the worker has failed what it was given."""
    times = []
    for _ in range(seconds):
        while worker in story.assignments and not story.failure():
            times.append(story.scheduler.now)
            story.fail(worker, failure)
        story.wait(1)
    return times


def trouble(story):
    return story.scheduler.statuses.of("job").trouble


def test_a_sick_worker_fails_only_a_few_tasks_and_they_wait_for_a_busy_healthy_one(story):
    story.submit(maps=100)
    story.join("sick", "healthy")
    assert len(fail_for(story, 100, "sick", FULL)) == 9
    assert story.failure() is None and not story.killed()
    story.finish("healthy", "healthy")
    assert trouble(story) == Trouble(
        Reason.WORKER_EXCLUDED,
        "the worker sick fails where others do not, and gets no work for 10 s: no space",
    )


def test_an_excluded_worker_is_tried_again_ever_less_often_until_it_succeeds(story):
    story.submit(maps=100, backups=False)
    story.join("sick", "healthy")
    story.fail("sick", FULL)
    story.finish("healthy", "healthy")
    assert fail_for(story, 71, "sick", FULL) == [0, 10, 30, 70]
    story.wait(80)
    story.finish("sick")
    assert trouble(story) is None and "sick" in story.doing()


def test_an_input_counts_as_changed_only_when_every_worker_finds_it_so(story):
    story.submit(maps=1)
    story.join("a", "b", "c")
    for worker in "abc":
        assert story.failure() is None
        story.fail(worker, BLIND)
    assert story.failure() == BLIND


def exclude(story, worker, healthy):
    story.submit("earlier", maps=2, partitions=(0,))
    story.join(worker, healthy)
    story.fail(worker, BLIND)
    while healthy in story.assignments:
        story.finish(healthy)
    assert any("no work" in log.text for log in story.told(events.Log))


def test_an_excluded_worker_gets_a_try_at_once_before_a_job_fails(story):
    exclude(story, "a", healthy="b")
    story.submit(maps=1, partitions=(0,))
    assert len(fail_for(story, 2, "b", BUG)) == 3
    story.finish("a")
    assert [each.job for each in story.told(events.Publish)] == ["earlier", "job"]


def test_a_job_does_not_wait_long_for_an_excluded_worker_that_takes_no_task(story):
    exclude(story, "a", healthy="b")
    story.submit("other", maps=1)
    fail_for(story, 2, "b", BUG)
    assert story.assignments["a"].attempt.job == "other"
    story.submit(maps=1)
    assert fail_for(story, 100, "b", BUG)[-1] <= 65
    assert story.told(events.Abandon)[0].job == "job"


@pytest.mark.parametrize("seed", range(100))
def test_a_bug_soon_fails_its_job_in_its_own_name_whatever_ails_other_workers(story, seed):
    random = Random(seed)
    ailments = {f"sick{n}": random.choice([FULL, BLIND, AWAY]) for n in range(random.randint(1, 3))}
    if random.random() < 0.5:
        exclude(story, "sick0", healthy="healthy")
    failures = {"healthy": BUG, **ailments}
    story.join(*random.sample(list(failures), len(failures)))
    story.submit(maps=random.choice([1, 2, 20]))
    # Only a transient fault is waited for: four times on each worker, a minute at most each time.
    for _ in range(10 + 240 * list(ailments.values()).count(AWAY)):
        while story.assignments and not story.failure():
            story.fail(worker := random.choice(list(story.assignments)), failures[worker])
        story.wait(1)
    assert story.failure().summary == "KeyError"


def test_nothing_makes_way_for_an_excluded_worker_that_is_backing_off(story):
    exclude(story, "a", healthy="b")
    story.submit(maps=1)
    story.submit("other", maps=100)
    while not story.failure():
        for worker, given in list(story.assignments.items()):
            if given.attempt.id in story.killed():
                story.report(worker, None)
            elif given.attempt.job == "job":
                story.fail(worker, BUG if worker == "b" else AWAY)
            elif worker == "b":
                story.finish("b")
        story.wait(1)
    assert story.failure().summary == "KeyError" and len(story.killed()) <= 4


def test_a_backup_that_meets_the_same_bad_records_costs_no_attempt(story):
    story.submit(maps=2, max_attempts=1, max_bad_records=1)
    story.join("a", "b")
    story.finish("b")
    story.wait(11)
    for worker in "ab":
        story.fail(worker, Failure(Reason.USER_ERROR, "ValueError", suspects=(Place(0, 1),)))
    assert [given.suspects for given in story.assignments.values()] == [(Place(0, 1),)]


def test_a_jobs_failure_tells_of_workers_that_failed_in_other_ways(story):
    story.submit(maps=1)
    story.join("a", "b")
    while not story.failure():
        story.wait(1)
        story.fail(worker := next(iter(story.doing())), BUG if worker == "a" else FULL)
    assert story.failure().message.splitlines()[::2] == ["KeyError", "On the worker b: no space"]


def test_a_worker_that_comes_back_is_said_to_have_kept_its_maps(story):
    story.submit(maps=3)
    story.join("a")
    story.finish("a", "a")
    story.lose("a")
    story.join("a")
    assert story.told(events.Log)[-1].text.endswith("is back; maps that need not run again: 2")


def test_a_backoff_is_neither_idleness_nor_a_pace(story):
    story.submit(maps=2)
    story.join("a", "b")
    story.finish("b")
    while story.scheduler.now < 30:
        for worker in story.doing():
            story.fail(worker, AWAY)
        story.wait(1)
    assert story.scheduler.statuses.of("job").estimate is None
    clocks = story.scheduler.jobs["job"].tracker.timekeeper.unjournaled("step1", 30)
    assert clocks["map"].idle_slots <= 2


def test_among_many_workers_four_that_can_do_other_tasks_are_enough(story):
    story.submit(maps=10, partitions=(1,))
    story.join(*"0123456789")
    story.finish(*"0123456789")
    for _ in range(4):
        story.wait(1)
        story.fail(*story.doing(), BUG)
    assert story.failure().message == "KeyError\nThe task failed 4 times."


def test_a_bug_does_not_stay_hidden_behind_another_workers_long_task(story):
    story.submit(maps=2)
    story.join("a", "b")
    long = story.assignments["b"].attempt.id
    assert len(fail_for(story, 3, "a", BUG)) == 3
    assert story.killed() == [long]
    story.report("b", None)
    assert story.doing()["b"] == "map 0"
    story.fail("b", BUG)
    assert story.failure().message == "KeyError\nThe task failed 4 times."


def test_backups_that_die_with_their_workers_fail_no_job(story):
    story.submit(maps=2, partitions=(0,))
    story.join("a", "b")
    story.finish("b")
    story.wait(30)
    for dying, successor in pairwise("bcdefghijk"):
        story.lose(dying)
        story.join(successor)
        story.wait(2)
    assert story.doing() == {"a": "map 0"}
    assert not story.failure()


def test_a_bug_is_told_while_its_last_attempt_waits_for_another_jobs_task(story):
    story.submit("other", maps=1)
    story.join("b")
    story.submit(maps=1)
    story.join("a")
    fail_for(story, 20, "a", BUG)
    told = [log.text for log in story.told(events.Log) if "waits for its last" in log.text]
    assert told == ["a task waits for its last attempt, on another worker: KeyError"]


def test_an_outage_on_one_worker_does_not_confirm_a_full_disk_on_another(story):
    story.submit(maps=1)
    story.join("a")
    story.fail("a", Failure(Reason.STORAGE_ERROR, "Stale file handle", is_transient=True))
    story.submit("other", maps=1, partitions=(0,))
    story.join("b")
    fail_for(story, 20, "b", FULL)
    assert not story.failure()
    story.finish("a")
    assert story.doing() == {"a": "map 0"}


def test_a_job_waits_a_while_for_workers_that_it_should_have(story):
    story.submit(maps=1, job={"placements": (Placement("step1", 1, 2),)})
    story.join("a")
    assert fail_for(story, 301, "a", BLIND) == [0, 300]
    assert story.failure() == BLIND


def test_retries_outlast_half_a_minute_of_a_transient_fault(story):
    story.submit(maps=1)
    story.join("a")
    assert fail_for(story, 60, "a", AWAY) == [0, 2, 10, 42]
    assert story.failure()


def test_an_outage_that_all_workers_meet_excludes_none(story):
    story.submit(maps=6)
    story.join("a", "b")
    for worker in "ababab":
        story.fail(worker, AWAY)
    story.wait(3)
    story.finish("b", "b", "b")
    story.finish("a")
    assert not any("no work" in log.text for log in story.told(events.Log))


def test_a_worker_that_keeps_dying_does_not_take_a_task_down_with_it(story):
    story.submit(maps=2)
    story.join("healthy")
    for life in "wxyz":
        story.join(life)
        assert (life in story.doing()) == (life != "z")
        story.lose(life)
    story.finish("healthy")
    assert story.doing() == {"healthy": "map 1"}


def test_nor_does_it_get_all_of_a_tasks_last_attempts_for_being_new_each_time(story):
    story.submit(maps=2, backups=False)
    story.join("healthy")
    story.finish("healthy")
    assert len(fail_for(story, 11, "healthy", AWAY)) == 3
    story.join("w")
    story.wait(32)
    for life, following in pairwise("wxyz"):
        assert story.doing() == {life: "map 1"}
        story.lose(life)
        story.join(following)
    assert story.doing() == {"healthy": "map 1"}


def test_a_healthy_worker_that_comes_after_dying_ones_still_gets_the_last_attempt(story):
    story.submit(maps=2, backups=False)
    story.join("sick")
    story.finish("sick")
    assert len(fail_for(story, 11, "sick", AWAY)) == 3
    for life in "xyz":
        story.join(life)
        story.wait(32)
        assert story.doing() == {life: "map 1"}
        story.lose(life)
    story.join("healthy")
    story.fail("sick", AWAY)
    story.wait(60)
    assert story.doing() == {"healthy": "map 1"}


def test_a_record_is_not_skipped_on_the_word_of_one_worker(story):
    story.submit(maps=2, max_bad_records=1, backups=False)
    story.join("sick", "healthy")
    assert fail_for(story, 60, "sick", Failure(Reason.CRASHED, "SIGILL", Place(0, 1))) == [0]
    story.finish("healthy")
    assert story.assignments["healthy"].skip == ()


def test_no_task_starts_while_the_storage_is_away_and_the_status_says_why(story):
    story.submit(maps=2)
    story.join("a")
    story.tell(events.Outage("job", "waiting for s3://data"))
    story.finish("a")
    assert (story.doing(), trouble(story).message) == ({}, "waiting for s3://data")
    story.tell(events.Outage("job", None))
    assert (story.doing(), trouble(story)) == ({"a": "map 1"}, None)


def test_a_deadline_ends_a_job_and_names_what_held_it_up(story):
    story.submit(maps=1, job={"deadline_seconds": 5})
    story.join("a")
    attempt = story.assignments["a"].attempt.id
    story.wait(4)
    story.beat("a", troubles=(Trouble(Reason.STALLED, "it is stuck", attempt),))
    assert story.failure() is None
    story.tell(events.Tick(1))
    assert story.failure().message == "the job did not end within 5 s; it is stuck"
    assert story.killed() == [attempt]


def test_a_job_that_is_cancelled_while_it_opens_never_starts(story):
    story.submit(before_opening=events.Cancelled("job"))
    story.join("a")
    assert story.failure().reason is Reason.CANCELLED and story.doing() == {}


def test_backups_back_off_as_retries_do(story):
    story.submit(maps=2)
    story.join("slow", "a", "b")
    story.finish("a")
    story.wait(10)
    [backup] = story.doing().keys() - {"slow"}
    story.fail(backup, AWAY)
    story.wait(1)
    assert list(story.doing()) == ["slow"]
    story.wait(1)
    assert len(story.doing()) == 2


def test_the_wait_for_an_excluded_worker_does_not_run_out_while_all_slots_are_busy():
    story = Story()
    story.submit(maps=6, partitions=(0,), max_attempts=2, backups=False)
    story.join("a", "excluded")
    story.fail("excluded", FULL)
    story.finish("a", "a")
    doubted, outage = story.doing()["a"], Failure(Reason.STORAGE_ERROR, "io", is_transient=True)
    story.fail("a", outage)
    story.wait(100)
    story.finish("a")
    assert story.doing()["a"] != doubted
    story.finish("excluded")
    assert story.doing()["excluded"] == doubted
