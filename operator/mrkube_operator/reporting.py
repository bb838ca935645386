"""Tells of a job: in its status, in Events, in the log and in metrics."""

import hashlib
import logging
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from mrkube.model.messages import Notice
from mrkube.spec.status import Status
from mrkube_operator import clock, metrics, statuses
from mrkube_operator.cluster import EVENT, MAPREDUCE_JOB, ApiError, Cluster, Object
from mrkube_operator.owner import Key, Owner

log = logging.getLogger(__name__)

# Between two writes of a job's status, unless its phase changes.
PAUSE_SECONDS = 1
# A job can have a notice for each of thousands of tasks. Its coordinator's log has them all.
_NOTICES_AT_A_TIME = 3


class _Event(NamedTuple):
    type: str
    reason: str
    message: str


@dataclass
class _Told:
    """Only spares the API server. Nothing goes wrong when it is forgotten."""

    written_at: float = -PAUSE_SECONDS
    notices: set[Notice] = field(default_factory=set)


class Reporter:
    def __init__(self, cluster: Cluster, monotonic: Callable[[], float] = time.monotonic) -> None:
        self._monotonic = monotonic
        self._cluster = cluster
        self._told: dict[Key, _Told] = {}

    async def report(self, job: Object, status: Status, notices: Sequence[Notice]) -> bool:
        """Returns whether the status is written. If not, it is too soon after the last."""
        key, before = Owner.of(job).key, statuses.of(job)
        told = self._told.setdefault(key, _Told())
        status = status.model_copy(update={"observed_generation": job["metadata"]["generation"]})
        if status != before:
            if status.phase == before.phase and self._monotonic() < told.written_at + PAUSE_SECONDS:
                return False
            stored = status.model_dump(by_alias=True, exclude_none=True)
            await self._cluster.write_status(MAPREDUCE_JOB, job, stored)
            told.written_at = self._monotonic()
        metrics.JOBS.statuses[key] = status

        fresh = [notice for notice in notices[-_NOTICES_AT_A_TIME:] if notice not in told.notices]
        told.notices = set(notices)
        for notice in fresh:
            await self._post(job, _Event("Normal", "Notice", notice.text))
        for event in _events(before, status):
            log.info("%s: %s: %s", key, event.reason, event.message)
            await self._post(job, event)
        return True

    def forget(self, key: Key) -> None:
        self._told.pop(key, None)
        metrics.JOBS.statuses.pop(key, None)

    async def _post(self, job: Object, event: _Event) -> None:
        owner, now = Owner.of(job), clock.now()
        # Named by what it says, so that a trouble that comes and goes is one Event.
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
        except ApiError as error:  # the status has it too, so it is not worth a retry
            log.debug("%s: no Event: %s", owner.key, error)


def _events(before: Status, after: Status) -> Iterator[_Event]:
    for warning in after.warnings or []:
        if warning not in (before.warnings or []):
            yield _Event("Warning", "JobWarning", warning)
    # By the reason alone, since a message may differ for each of thousands of tasks.
    is_new = after.reason != before.reason or after.ended != before.ended
    if after.reason and after.message and is_new:
        yield _Event("Warning", after.reason, after.message)
    if after.phase and after.phase != before.phase:
        type = "Warning" if after.phase == "Failed" else "Normal"
        yield _Event(type, after.phase, f"the job is now {after.phase}")
