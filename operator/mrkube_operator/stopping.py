"""When a job is failed for its cancellation or its deadline.

A job may have ended unheard, while the operator was away or its coordinator was being replaced. Its
own result must then stand, so a job that has run gets a grace period for a coordinator to answer.
"""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass

from mrkube.model import Reason
from mrkube.model.messages import JobStatus
from mrkube.model.resource import CANCEL_ANNOTATION, Object
from mrkube.spec.status import Status
from mrkube_operator import clock, statuses
from mrkube_operator.owned import Children
from mrkube_operator.owner import Key, Owner
from mrkube_operator.troubles import Diagnosis

GRACE_SECONDS = 20
# An operator that has just started may have hundreds of coordinators to find, or to replace.
STARTUP_GRACE_SECONDS = 60
# A new coordinator looks for its job's result first. After this long, it is listing the input.
OPENING_SECONDS = 5


def seconds_left(job: Object, status: Status) -> float | None:
    """Until the job is to be stopped, if it ever is. From then on, they are 0 or fewer."""
    if _is_cancelled(job):
        return 0
    allowed = job["spec"].get("activeDeadlineSeconds")
    is_paused = job["spec"].get("suspend") or status.phase == "Suspended"
    if allowed is None or is_paused or statuses.is_queued(status):
        return None
    return clock.seconds_left(status.start_time, allowed + (status.queued_seconds or 0))


def cause(job: Object, status: Status) -> Diagnosis | None:
    """Why the job is to be stopped now, if it is."""
    if (left := seconds_left(job, status)) is None or left > 0:
        return None
    if _is_cancelled(job):
        return Diagnosis(Reason.CANCELLED, "the job was cancelled")
    message = f"the job did not end within {job['spec']['activeDeadlineSeconds']} s"
    message += f"; {status.message}" if status.message else " (activeDeadlineSeconds)"
    return Diagnosis(Reason.DEADLINE_EXCEEDED, message)


@dataclass
class _Period:
    owner: Owner
    end: float
    early_end: float = math.inf


class GracePeriods:
    def __init__(self, monotonic: Callable[[], float] = time.monotonic) -> None:
        self._monotonic = monotonic
        self._earliest_end = monotonic() + STARTUP_GRACE_SECONDS
        self._periods: dict[Key, _Period] = {}

    async def begin(self, owned: Children, status: Status) -> bool:
        """Returns False if the job's grace period has begun before, or if it has never run."""
        if self._period_of(owned.owner) or not await owned.has_run(status):
            return False
        end = max(self._monotonic() + GRACE_SECONDS, self._earliest_end)
        self._periods[owned.owner.key] = _Period(owned.owner, end)
        return True

    def note(self, owner: Owner, news: JobStatus | None) -> None:
        """A job whose coordinator is busy, or is listing the input, gets less than the full period.

        The full period applies again once that coordinator is lost or begins to publish.
        """
        if not (period := self._period_of(owner)):
            return
        if news is None or _is_publishing(news):
            period.early_end = math.inf
        else:
            seconds = 0 if news.step else OPENING_SECONDS
            period.early_end = min(period.early_end, self._monotonic() + seconds)

    def protects(self, owner: Owner) -> bool:
        """Whether the job may yet report an end."""
        period = self._period_of(owner)
        return period is not None and self._monotonic() < min(period.end, period.early_end)

    def forget(self, key: Key) -> None:
        self._periods.pop(key, None)

    def _period_of(self, owner: Owner) -> _Period | None:
        period = self._periods.get(owner.key)
        return period if period and period.owner == owner else None


def _is_publishing(news: JobStatus) -> bool:
    done, total = news.maps.done + news.reduces.done, news.maps.total + news.reduces.total
    return news.step == news.steps and 0 < done == total


def _is_cancelled(job: Object) -> bool:
    return CANCEL_ANNOTATION in job["metadata"].get("annotations", {})
