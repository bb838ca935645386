"""Finds out why an attempt makes no progress, so that the job's status can say it."""

from mrkube.model import Reason
from mrkube.model.attempt import Trouble
from mrkube.worker.process import SlotProcess
from mrkube.worker.process_slot import ActiveAttempt

# An attempt that has shown no sign of life for this long may be waiting for storage.
QUIET_SECONDS = 3


class StallDetector:
    """Watches one attempt. Its clock stands still while the worker itself is frozen."""

    def __init__(self, active: ActiveAttempt, process: SlotProcess) -> None:
        self._active = active
        self._process = process
        self._beats: object = None
        self._record: object = None
        self._quiet = self._stuck = 0.0
        # Once the attempt has stalled, this is its stack, worded as the end of a message.
        self.stack: str | None = None

    def pass_time(self, seconds: float) -> None:
        gauge = self._process.gauge
        # A mapper that yields or counts for ever is still at one record.
        beats, record = gauge.beats, gauge.place or gauge.progress
        self._quiet = self._quiet + seconds if beats == self._beats else 0
        self._stuck = self._stuck + seconds if record == self._record else 0
        self._beats, self._record = beats, record
        if not self._stuck or (self.is_waiting and not self._quiet):
            self._active.trouble, self.stack, self._stuck = None, None, 0

    @property
    def is_waiting(self) -> bool:
        trouble = self._active.trouble
        return trouble is not None and trouble.reason is Reason.STORAGE_UNAVAILABLE

    @property
    def needs_look(self) -> bool:
        return self.stack is None and (self._quiet >= QUIET_SECONDS or self._has_stalled)

    async def look(self) -> None:
        active, record, has_stalled = self._active, self._record, self._has_stalled
        attempt = active.assignment.attempt
        found = await self._process.stack_report(insist=has_stalled)
        where = await active.where(self._process) if has_stalled else ""
        if record != self._record:
            return
        active.trouble = None
        if found.waiting:
            message = f"{attempt} is {found.waiting}"
            active.trouble, self._stuck = (
                Trouble(Reason.STORAGE_UNAVAILABLE, message, attempt.id),
                0,
            )
        elif has_stalled:
            where = where or (found.key and f" at the key {found.key}")
            self.stack = found.stack and f"\nIts stack, innermost last:\n{found.stack}"
            seconds = active.job.limits.timeout_seconds
            message = f"{attempt} has been stuck{where} for {seconds} s, and goes on{self.stack}"
            active.trouble = Trouble(Reason.STALLED, message, attempt.id)

    @property
    def _has_stalled(self) -> bool:
        return self._stuck >= self._active.job.limits.timeout_seconds
