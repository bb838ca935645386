"""How a job's status changes: from the old one and some news to the new one."""

import math
from typing import Any

from mrkube.model import Reason
from mrkube.model.messages import JobStatus, Phase, Position
from mrkube.model.resource import Object
from mrkube.spec.status import Condition, Status
from mrkube.version import __version__
from mrkube_operator import clock
from mrkube_operator.troubles import Diagnosis

_QUOTA = "QuotaFull"
_MAX_COUNTERS = 100
_MAX_WARNINGS = 10
_NAME_LENGTH = 200
_LINE_LENGTH = 1000
_OUTPUT_LENGTH = 8192
_CONDITION_LENGTH = 32768  # what Kubernetes' own conditions allow


def of(job: Object) -> Status:
    return Status.model_validate(job.get("status", {}))


def accepted(job: Object, image: str, now: str) -> Status:
    """The first status of a job."""
    status = _changed(Status(), image=image)
    return suspended(status, now) if job["spec"].get("suspend") else started(status, now)


def started(status: Status, now: str) -> Status:
    return _changed(status, phase="Pending", start_time=now, queued_seconds=None, conditions=[])


def queued_for_quota(status: Status, why: str, now: str) -> Status:
    return _changed(_queued(status, _QUOTA, why, now), phase="Pending", workers=0, progress=None)


def queued_at_gate(status: Status, why: str, now: str) -> Status:
    return _queued(status, "SchedulingGated", why, now)


def dequeued(status: Status, now: str) -> Status:
    if not (condition := _queue_condition(status)):
        return status
    seconds = (status.queued_seconds or 0) + clock.seconds_between(
        condition.last_transition_time, now
    )
    return _changed(troubled(status, None), queued_seconds=seconds, conditions=[])


def is_queued(status: Status) -> bool:
    return _queue_condition(status) is not None


def awaits_quota(status: Status) -> bool:
    return (condition := _queue_condition(status)) is not None and condition.reason == _QUOTA


def suspended(status: Status, now: str) -> Status:
    condition = _condition("Suspended", "Suspended", "the job has no pods until it is resumed", now)
    status = _changed(status, progress=None)
    return _changed(troubled(status, None), phase="Suspended", conditions=[condition], workers=0)


def troubled(status: Status, trouble: Diagnosis | None) -> Status:
    if trouble is None:
        return _changed(status, reason=None, message=None)
    line = trouble.message.strip().partition("\n")[0]
    return _changed(status, reason=str(trouble.reason), message=line[:_LINE_LENGTH])


def refused(status: Status, why: str) -> Status:
    return troubled(status, Diagnosis("Refused", why))


def is_refused(status: Status) -> bool:
    return status.reason == "Refused"


def heard(status: Status, news: JobStatus, now: str) -> Status:
    # A coordinator that has yet to read its journal knows less than the status does.
    if news.step:
        status = _changed(
            status,
            phase="Running",
            step=str(news.position),
            maps=f"{news.maps.done}/{news.maps.total}",
            reduces=f"{news.reduces.done}/{news.reduces.total}",
            progress=str(news.estimate) if news.estimate else None,
            workers=news.workers,
            coordinator_crashes=None if _is_progress(news, status) else status.coordinator_crashes,
        )
    if news.step or news.phase == Phase.SUCCEEDED:
        status = _changed(status, counters=_counters(news) or None)
    status = _changed(status, warnings=_warnings(news) or None)
    if news.trouble and news.trouble.reason is Reason.STALLED:  # The stack needs more than a line.
        status = _changed(status, last_output=news.trouble.message[-_OUTPUT_LENGTH:])
    elif failure := news.last_failure:
        status = _changed(status, last_output=failure.log_tail[-_OUTPUT_LENGTH:] or None)
    elif status.reason == Reason.STALLED and not news.failure:
        status = _changed(status, last_output=None)

    if news.ended_at:  # The operator may have been away, and the coordinator's clock may be off.
        now = max(min(now, clock.at(news.ended_at)), status.start_time or "")
    if news.phase == Phase.SUCCEEDED:
        if not news.step:  # The coordinator found a finished result, so the progress is stale.
            status = _changed(status, step=None, maps=None, reduces=None)
        condition = _condition("Complete", "Succeeded", "all parts and _SUCCESS are written", now)
        return _ended(troubled(status, None), "Succeeded", condition)
    if news.phase == Phase.FAILED and news.failure:
        return failed(status, Diagnosis(news.failure.reason, news.failure.message), now)
    return status


def held_up(news: JobStatus | None) -> Diagnosis | None:
    """A trouble that more workers would not mend, and which so outranks a pod that cannot start."""
    if news and news.trouble and news.trouble.reason is not Reason.WORKER_EXCLUDED:
        return Diagnosis(news.trouble.reason, news.trouble.message)
    return None


def retrying(news: JobStatus | None) -> Diagnosis | None:
    """The job's trouble, or else its latest failure if the current tasks have failed attempts."""
    if news and news.trouble:
        return Diagnosis(news.trouble.reason, news.trouble.message)
    if news is None or news.last_failure is None:
        return None
    tasks = news.maps if news.maps.done < news.maps.total else news.reduces
    if not tasks.failed_attempts:
        return None
    return Diagnosis(news.last_failure.reason, f"retried: {news.last_failure.message}")


def failed(status: Status, cause: Diagnosis, now: str) -> Status:
    return _ended(troubled(status, cause), "Failed", _condition("Failed", *cause, now))


def _queued(status: Status, reason: str, why: str, now: str) -> Status:
    since = earlier.last_transition_time if (earlier := _queue_condition(status)) else now
    status = troubled(status, Diagnosis("Queued", why))
    return _changed(status, conditions=[_condition("Queued", reason, why, since)])


def _queue_condition(status: Status) -> Condition | None:
    return next((each for each in status.conditions if each.type == "Queued"), None)


def _is_progress(news: JobStatus, status: Status) -> bool:
    """Whether a task has finished since the status was written, even a lost task that ran again."""
    position, fractions = Position.parse(status.step or "1/1"), (status.reduces, status.maps)
    before = position.step, position.round, *(int((f or "0").partition("/")[0]) for f in fractions)
    # Workers that rejoin a new coordinator bring the maps that they finished for the old one.
    rejoining = news.workers > (status.workers or 0)
    return (news.step, news.round, news.reduces.done, 0 if rejoining else news.maps.done) > before


def _counters(news: JobStatus) -> dict[str, int | float]:
    names = sorted(news.counters, key=lambda name: (name.startswith("mrkube."), name))
    shown = {name[:_NAME_LENGTH]: news.counters[name] for name in names[:_MAX_COUNTERS]}
    # JSON has no infinity, and the API server would refuse the whole status.
    return {name: count for name, count in shown.items() if math.isfinite(count)}


def _warnings(news: JobStatus) -> list[str]:
    warnings = [warning[:_LINE_LENGTH] for warning in news.warnings[:_MAX_WARNINGS]]
    if len(news.counters) > _MAX_COUNTERS:
        warnings.append(f"only {_MAX_COUNTERS} counters are shown; _SUCCESS has them all")
    # This only warns, since jobs that were running when the operator was upgraded must go on.
    if news.version != __version__:
        warnings.append(
            f"the image has mrkube {news.version[:40] or 'of another version'}, and the operator"
            f" {__version__}; build it on the operator's image"
        )
    return warnings


def _condition(type: str, reason: str, message: str, now: str) -> Condition:
    return Condition.model_validate(
        {
            "type": type,
            "status": "True",
            "reason": str(reason),
            "message": message[:_CONDITION_LENGTH],
            "lastTransitionTime": now,
        }
    )


def _ended(status: Status, phase: str, condition: Condition) -> Status:
    when = condition.last_transition_time
    status = _changed(status, queued_seconds=dequeued(status, when).queued_seconds, progress=None)
    return _changed(status, phase=phase, conditions=[condition], completion_time=when, workers=0)


def _changed(status: Status, **fields: Any) -> Status:
    return status.model_copy(update=fields)
