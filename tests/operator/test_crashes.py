from mrkube.model.messages import Phase, Progress
from mrkube_operator import crashes, statuses
from mrkube_operator.crashes import Crash
from tests.operator.test_statuses import RUNNING, news

BANG = Crash("two", "a bang")


def hear(status, maps):
    return statuses.heard(status, news(Phase.RUNNING, step=1, maps=Progress(maps, 0, 8)), "two")


def run_and_crash(status, maps, crash=BANG):
    """A new coordinator gets as far as this many maps."""
    return crashes.counted(hear(status, maps), crash, crashes.labels(status), "two")


def test_only_crashes_without_progress_fail_the_job():
    status, counts = RUNNING, []
    for maps in 3, 3, 4, 4:
        status = run_and_crash(status, maps)
        counts.append(status.coordinator_crashes)
    assert counts == [1, 2, 1, 2]
    assert (status.phase, status.reason) == ("Running", "CoordinatorCrashed")

    status = run_and_crash(status, 4, Crash("three", "a whimper"))
    assert (status.phase, status.reason) == ("Failed", "KeepsRestarting")
    assert status.message.endswith("3 times without progress; last, with a whimper")


def test_a_crash_that_is_seen_again_counts_once():
    once = run_and_crash(RUNNING, 3)
    for maps in 3, 4:
        twice = run_and_crash(once, maps)
        assert crashes.counted(twice, BANG, crashes.labels(once), "three") == twice


def test_the_next_coordinator_waits_for_the_count_to_be_written_and_longer_each_time():
    once = run_and_crash(RUNNING, 3)
    twice = run_and_crash(once, 3)

    assert not crashes.may_replace(once, twice, 3600)
    assert [crashes.may_replace(once, once, seconds) for seconds in (2, 3)] == [False, True]
    assert [crashes.may_replace(twice, twice, seconds) for seconds in (5, 6)] == [False, True]
