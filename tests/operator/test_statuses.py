import math
from datetime import datetime

import pytest

from mrkube.model import Reason
from mrkube.model.attempt import Failure
from mrkube.model.messages import JobStatus, Phase, Progress
from mrkube.version import __version__
from mrkube_operator import statuses
from mrkube_operator.troubles import Diagnosis

JOB = {"metadata": {"generation": 1}, "spec": {}}
NOON, SOON, LATER = (f"2027-01-01T12:0{minute}:00Z" for minute in range(3))
PENDING = statuses.accepted(JOB, "mrkube:1", NOON)


def news(phase, **fields):
    return JobStatus("uid", "count", phase, **{"version": __version__} | fields)


RUNNING = statuses.heard(
    PENDING, news(Phase.RUNNING, step=1, steps=2, maps=Progress(3, 2, 8), workers=2), "one"
)


def test_a_job_starts_with_its_image_settled():
    assert (PENDING.phase, PENDING.image, PENDING.start_time) == ("Pending", "mrkube:1", NOON)


def test_progress_is_shown():
    assert (RUNNING.phase, RUNNING.step, RUNNING.maps) == ("Running", "1/2", "3/8")
    assert not RUNNING.ended


def test_a_new_coordinator_does_not_turn_the_job_back():
    assert statuses.heard(RUNNING, news(Phase.PENDING), "two") == RUNNING


def test_success_may_be_the_first_news():
    status = statuses.heard(PENDING, news(Phase.SUCCEEDED), "two")
    assert (status.phase, status.completion_time) == ("Succeeded", "two")
    assert [(c.type, c.status) for c in status.conditions] == [("Complete", "True")]


def test_a_result_that_was_only_found_shows_no_stale_progress():
    status = statuses.heard(RUNNING, news(Phase.SUCCEEDED), "two")
    assert (status.phase, status.step, status.maps) == ("Succeeded", None, None)


def test_a_failure_keeps_the_progress_and_gives_the_cause():
    failure = Failure(Reason.USER_ERROR, "Traceback\n" * 10_000)
    status = statuses.heard(RUNNING, news(Phase.FAILED, failure=failure), "two")

    [condition] = status.conditions
    assert (status.phase, status.maps, status.workers) == ("Failed", "3/8", 0)
    assert (condition.type, condition.reason) == ("Failed", "UserCodeError")
    assert condition.message == failure.message[:32768]


def test_a_status_that_is_read_back_needs_no_new_write():
    for status in (
        PENDING,
        RUNNING,
        statuses.failed(RUNNING, Diagnosis(Reason.INVALID_JOB, "no"), "two"),
    ):
        stored = status.model_dump(by_alias=True, exclude_none=True)
        assert statuses.of({"status": stored}) == status


def test_resuming_restarts_the_clock():
    suspended = statuses.suspended(RUNNING, "two")
    assert [(c.type, c.status) for c in suspended.conditions] == [("Suspended", "True")]
    resumed = statuses.started(suspended, "three")
    assert (resumed.phase, resumed.start_time, resumed.conditions) == ("Pending", "three", [])


def test_a_failed_attempt_is_a_trouble_until_its_tasks_are_done():
    failure = Failure(Reason.USER_ERROR, "map 3: boom")
    failing = news(Phase.RUNNING, maps=Progress(7, 1, 8, 1), last_failure=failure)
    assert statuses.retrying(failing) == ("UserCodeError", "retried: map 3: boom")
    over = news(Phase.RUNNING, maps=Progress(8, 0, 8, 1), last_failure=failure)
    assert statuses.retrying(over) is None


def test_the_status_stays_small_and_is_json():
    long = "x" * 100_000
    failure = Failure(Reason.USER_ERROR, long, log_tail=long + "the end")
    counters = {f"z{number:04}{long[:1000]}": number for number in range(5000)}
    counters |= {"infinite": math.inf, "mrkube.bytes": -1}
    huge = {"counters": counters, "warnings": (long,) * 100, "last_failure": failure}
    status = statuses.heard(RUNNING, news(Phase.FAILED, step=1, failure=failure, **huge), "two")

    assert len(status.model_dump_json()) < 80_000
    assert sorted(status.counters.values()) == list(range(99))
    assert "only 100 counters" in status.warnings[-1]
    assert status.last_output.endswith("the end")


def test_a_status_that_a_later_operator_wrote_is_read():
    assert statuses.of({"status": {"phase": "Running", "novelty": 1}}).phase == "Running"


@pytest.mark.parametrize(
    ("said", "shown"), [(SOON, SOON), ("2030-01-01", LATER), ("2020-01-01", NOON)]
)
def test_a_job_ended_when_its_coordinator_says_unless_that_cannot_be(said, shown):
    end = news(Phase.SUCCEEDED, ended_at=datetime.fromisoformat(said).timestamp())
    assert statuses.heard(RUNNING, end, LATER).completion_time == shown


def test_waits_in_queues_add_up():
    status = statuses.queued_for_quota(RUNNING, "behind 2", NOON)
    status = statuses.dequeued(statuses.queued_for_quota(status, "behind 1", SOON), SOON)
    assert (status.queued_seconds, status.conditions, status.reason) == (60, [], None)
    status = statuses.queued_at_gate(status, "gated", SOON)
    assert statuses.failed(status, Diagnosis("Cancelled", ""), LATER).queued_seconds == 120
