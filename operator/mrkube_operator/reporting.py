"""Tells of a job: in its status, in Events, in the log and in metrics."""

import hashlib
import logging
import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from mrkube.model.messages import JobStatus, Notice
from mrkube.model.resource import Object
from mrkube.spec.status import Status
from mrkube_operator import clock, metrics, statuses
from mrkube_operator.cluster import (
    EVENT,
    MAPREDUCE_JOB,
    Absent,
    Cluster,
    Conflict,
    Forbidden,
    Invalid,
)
from mrkube_operator.owner import Key, Owner, Role

log = logging.getLogger(__name__)

# The least time between two writes of a job's status, unless the second is a transition.
PAUSE_SECONDS = 1
# A job can have a notice for each of thousands of tasks. Its coordinator's log has them all.
_NOTICES_AT_A_TIME = 3
_MAX_UNSENT = 20
# An operator may have died between a job's last status and its Events. Older jobs are left alone:
# there may be hundreds, and their Events may have expired.
_RETELL_SECONDS = 600


class _Event(NamedTuple):
    type: str
    reason: str
    message: str


@dataclass
class _Reported:
    """What has been reported of one job. It is kept only in memory, and losing it harms no job."""

    uid: str
    status: Status  # the last status for which Events were made, even if later writes failed
    unsent: deque[_Event] = field(default_factory=lambda: deque(maxlen=_MAX_UNSENT))
    written_at: float = -PAUSE_SECONDS
    notices: set[Notice] = field(default_factory=set)
    warnings: set[_Event] = field(default_factory=set)


class Reporter:
    def __init__(self, cluster: Cluster, monotonic: Callable[[], float] = time.monotonic) -> None:
        self._monotonic = monotonic
        self._cluster = cluster
        self._reported: dict[Key, _Reported] = {}

    def warn(self, owner: Owner, reason: str, message: str) -> None:
        """Posts one Event, for a trouble that may be over before the status could show it."""
        reported, event = self._reported.get(owner.key), _Event("Warning", reason, message)
        if reported and reported.uid == owner.uid and event not in reported.warnings:
            reported.warnings.add(event)
            reported.unsent.append(event)

    async def report(self, job: Object, status: Status, news: JobStatus | None) -> bool:
        """Returns False, and writes nothing, if it is too soon after the last write."""
        owner, before = Owner.of(job), statuses.of(job)
        key, reported = owner.key, self._reported.get(owner.key)
        if reported is None or reported.uid != owner.uid:
            reported = self._reported[key] = _Reported(
                owner.uid, Status() if _just_ended(before) else before
            )
        selector = ",".join(map("=".join, owner.selector(Role.WORKER).items()))
        known = {"observed_generation": job["metadata"]["generation"]}
        status = status.model_copy(update=known if before.ended else known | {"selector": selector})
        if status != before:
            is_soon = self._monotonic() < reported.written_at + PAUSE_SECONDS
            if is_soon and not is_transition(before, status):
                return False
            stored = status.model_dump(by_alias=True, exclude_none=True)
            await self._cluster.write_status(MAPREDUCE_JOB, job, stored)
            reported.written_at = self._monotonic()
        metrics.JOBS.note(key, before, status, news.usage if news else None)

        notices = news.notices if news else ()
        fresh = [
            notice for notice in notices[-_NOTICES_AT_A_TIME:] if notice not in reported.notices
        ]
        reported.notices = set(notices)
        reported.unsent.extend(_Event("Normal", "Notice", notice.text) for notice in fresh)
        for event in (*_events(reported.status, before), *_events(before, status)):
            log.info("%s: %s: %s", key, event.reason, event.message)
            reported.unsent.append(event)
        reported.status = status
        while reported.unsent and await self._post(job, reported.unsent[0]):
            reported.unsent.popleft()
        return True

    def has_unsent_events(self, key: Key) -> bool:
        return key in self._reported and bool(self._reported[key].unsent)

    def forget(self, key: Key) -> None:
        self._reported.pop(key, None)
        metrics.JOBS.forget(key)

    async def _post(self, job: Object, event: _Event) -> bool:
        """Returns False if the Event should be sent again. No failure here may hold up the job."""
        owner, now = Owner.of(job), clock.now()
        # The name is a hash of the contents, so that a trouble that comes and goes is one Event.
        said = repr((event, job["metadata"]["generation"])).encode()
        body = {
            "metadata": {"name": f"{owner.child_name()}.{hashlib.sha256(said).hexdigest()[:16]}"},
            "involvedObject": owner.reference() | {"namespace": owner.namespace},
            "source": {"component": "mrkube"},
            "firstTimestamp": now,
            "lastTimestamp": now,
            **event._asdict(),
        }
        try:
            await self._cluster.create(EVENT, owner.namespace, body)
        except (Absent, Conflict, Forbidden, Invalid) as refusal:
            log.debug("%s: no Event: %s", owner.key, refusal)
        except Exception as error:
            log.warning("%s: no Event yet: %r", owner.key, error)
            return False
        return True


def is_transition(before: Status, after: Status) -> bool:
    is_alike = statuses.awaits_quota(before) == statuses.awaits_quota(after)
    return after.phase != before.phase or not is_alike


def _just_ended(status: Status) -> bool:
    end = status.completion_time
    return end is not None and clock.seconds_since(end) < _RETELL_SECONDS


def _events(before: Status, after: Status) -> Iterator[_Event]:
    for warning in after.warnings or []:
        if warning not in (before.warnings or []):
            yield _Event("Warning", "JobWarning", warning)
    # Only reasons are compared, since a message may differ for each of thousands of tasks.
    is_new = after.reason != before.reason or after.ended != before.ended
    if after.reason and after.message and is_new:
        yield _Event(
            "Normal" if statuses.is_queued(after) else "Warning", after.reason, after.message
        )
    if after.phase and after.phase != before.phase:
        type = "Warning" if after.phase == "Failed" else "Normal"
        yield _Event(type, after.phase, f"the job is now {after.phase}")
