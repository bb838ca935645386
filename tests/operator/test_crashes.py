from mrkube.model.messages import Phase, Progress
from mrkube_operator import crashes, statuses
from mrkube_operator.crashes import Crash
from tests.operator.test_statuses import RUNNING, news

FIRST, SECOND, THIRD = (Crash(pod, "two", f"the {pod} bang") for pod in ("1st", "2nd", "3rd"))


def hear(status, maps, workers=2):
    heard = news(Phase.RUNNING, step=1, maps=Progress(maps, 0, 8), workers=workers)
    return statuses.heard(status, heard, "two")


def crash(status, *each):
    for one in each:
        status = crashes.counted(status, one, "two")
    return status


def test_the_third_crash_without_progress_fails_the_job():
    status = crash(RUNNING, FIRST, SECOND)
    assert (status.phase, status.reason) == ("Running", "CoordinatorCrashed")

    status = crash(hear(status, 3), THIRD)
    assert (status.phase, status.reason) == ("Failed", "KeepsRestarting")
    assert status.message.endswith("3 times without progress; last, with the 3rd bang")


def test_running_lost_maps_again_is_progress():
    status = crash(hear(RUNNING, 7), FIRST, SECOND)
    for maps in 0, 1, 3, 6:
        status = hear(status, maps)
    assert status.coordinator_crashes is None
    assert crash(status, THIRD).coordinator_crashes == 1


def test_the_maps_that_workers_bring_back_are_no_progress():
    status = crash(hear(RUNNING, 7), FIRST, SECOND)
    for maps, workers in (0, 0), (4, 1), (7, 2):
        status = hear(status, maps, workers)
    assert crash(status, THIRD).phase == "Failed"


def test_a_crash_that_is_seen_again_counts_once():
    assert crash(RUNNING, FIRST, FIRST, SECOND, SECOND).coordinator_crashes == 2


def test_the_next_coordinator_waits_for_the_count_to_be_written_and_longer_each_time():
    once, twice = crash(RUNNING, FIRST), crash(RUNNING, FIRST, SECOND)

    assert not crashes.may_replace(once, SECOND, 3600)
    assert [crashes.may_replace(once, FIRST, seconds) for seconds in (2, 3)] == [False, True]
    assert [crashes.may_replace(twice, SECOND, seconds) for seconds in (5, 6)] == [False, True]
