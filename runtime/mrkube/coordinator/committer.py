"""Carries out the scheduler's operations on one job's storage. Every call blocks."""

import logging
import os
from collections.abc import Callable, Sequence
from functools import cache

import msgspec

from mrkube import storage
from mrkube.commit import OutputFolder, Superseded
from mrkube.coordinator.caching import Caching
from mrkube.model import JobError, Reason
from mrkube.model.attempt import Failure, Preflight
from mrkube.model.errors import damaged_work, is_transient_io
from mrkube.model.execution import Execution
from mrkube.model.history import View
from mrkube.model.job import Job, Plan
from mrkube.model.report import PAGE, Report
from mrkube.page.document import render
from mrkube.page.snapshot import snapshot_of
from mrkube.scheduler.events import (
    Abandon,
    Check,
    Closed,
    Open,
    Opened,
    Publish,
    Record,
    Release,
    StorageOp,
)
from mrkube.storage import Folder
from mrkube.storage.retrying import Retrier

log = logging.getLogger(__name__)

# Storage that is away for longer fails the job. The next run resumes it.
OUTAGE_SECONDS = 30 * 60

_FAULTS = (JobError, OSError, msgspec.DecodeError)


def _random_token() -> str:
    return os.urandom(6).hex()


def _is_outage(error: Exception) -> bool:
    return is_transient_io(error) or (isinstance(error, JobError) and error.is_transient)


class Committer:
    """Raises `Superseded` once another coordinator runs the job."""

    def __init__(
        self,
        job: Job,
        make_plan: Callable[[], Plan],
        folder: Folder,
        view: Callable[[Report | Failure], View],
        new_token: Callable[[], str] = _random_token,
        folder_at: Callable[[str], Folder] = storage.folder_at,
        retrier: Retrier | None = None,
    ) -> None:
        self.retrier = retrier or Retrier(OUTAGE_SECONDS)
        self._job = job
        self._plan = cache(make_plan)
        self._folder = folder
        self._view = view
        more = [folder_at(output.location) for output in job.more_outputs]
        self._output = OutputFolder(folder, job, new_token, self._save_page, more)
        self._page = ""
        self._new_token = new_token
        self._caching = job.cache and Caching(job, job.cache, self._output, folder_at)
        self._has_looked_up = False
        self._execution: Execution | None = None

    def open(self, now: float, preflight: Preflight | None = None) -> Opened | Closed:
        with self.retrier.applied():
            return self._open(now, preflight)

    def perform(self, ops: Sequence[StorageOp], now: float) -> Opened | Closed | None:
        """With no operations, it only makes sure that the output is still the job's."""
        with self.retrier.applied():
            return self._perform(ops, now)

    def _open(self, now: float, preflight: Preflight | None) -> Opened | Closed:
        caching = self._caching
        try:
            if caching and (event := self._look_up(caching, now, preflight)):
                return event
            verdicts = caching.verdicts if caching else {}
            opening = self._output.open(self._plan, now, preflight, verdicts)
            if isinstance(opening, Report):
                return self._close(opening)
            if caching and opening.preflight is None:
                caching.begin(now)
        except Exception as error:
            return self._give_up(self._failure(error))
        execution, stored, notice, resumed, folders = opening
        if folders is not None:
            return Opened(execution, self._job.id, [], None, Check(folders))
        epoch = self._output.epoch
        prefix = f"e{epoch.number}-{epoch.token}"
        self._execution, lookup = execution, caching.lookup if caching else None
        return Opened(execution, prefix, list(stored), notice, resumed=resumed, lookup=lookup)

    def _look_up(
        self, caching: Caching, now: float, preflight: Preflight | None
    ) -> Opened | Closed | None:
        """Runs before the output is taken, so that a job with nothing to do leaves it untouched."""
        if self._has_looked_up:
            return None
        if not preflight:
            caching.read()
            if self._output.has_begun():
                self._has_looked_up = True
                return None
        placeholder = Execution.start(self._job, self._plan(), self._new_token(), now)
        if check := caching.next_check(preflight):
            return Opened(placeholder, self._job.id, [], None, check)
        self._has_looked_up = True
        if not (report := caching.report_if_unchanged(placeholder, now)):
            return None
        page = os.path.join(self._job.output.location, PAGE) if PAGE in self._folder.list() else ""
        return Closed(self._job.id, report, page, is_unchanged=True)

    def _perform(self, ops: Sequence[StorageOp], now: float) -> Opened | Closed | None:
        try:
            # Entries go first, as one write, since the other operations rely on their being
            # journaled.
            if entries := [op.entry for op in ops if isinstance(op, Record)]:
                self._output.record(entries)
            else:
                self._output.check()
            for op in ops:
                match op:
                    case Open():
                        return self._open(now, op.preflight)
                    case Release():
                        self._output.release(op.folders)
                        if self._caching and op.copies:
                            self._caching.release(op.copies)
                    case Publish():
                        return self._close(self._publish(op.execution, now))
                    case Abandon():
                        if self._caching and self._execution and op.failure.reason.is_of_user_code:
                            self._caching.keep(self._execution, now, has_failed=True)
                        return self._give_up(op.failure)
        except Exception as error:
            return self._give_up(self._failure(error))
        return None

    def _publish(self, execution: Execution, now: float) -> Report:
        """The cache comes first, since publishing removes the records of what tasks have read."""
        if self._caching:
            self._caching.keep(execution, now)
        return self._output.publish(execution, now, self._caching.warnings if self._caching else ())

    def _give_up(self, failure: Failure) -> Closed:
        """Ends a failed job, unless its result turns out to have been published.

        What looks like a fault may be the work of a successor, which cleans up and may even
        publish.
        """
        try:
            report = self._output.own_report()
        except _FAULTS as error:
            if _is_outage(error):  # Each further request would only wait for its own time-out.
                return self._close(failure)
            report = None
        if report:
            if not self._page:
                self._save_page(report)
            return self._close(report)
        if not failure.reason.is_invalid_job:
            self._save_page(failure)
        try:
            self._output.check()
            self._output.abandon()
        except JobError as error:
            failure = self._failure(error)
        except _FAULTS:
            pass
        return self._close(failure)

    def _save_page(self, outcome: Report | Failure) -> None:
        """Whatever goes wrong with the page, the job ends as it would have without one."""
        try:
            page = render(snapshot_of(self._view(outcome)))
            if name := self._output.save_page(page, isinstance(outcome, Report)):
                self._page = os.path.join(self._job.output.location, name)
        except Exception as error:
            log.info("job %s: its page could not be saved: %r", self._job.id, error)

    def _close(self, outcome: Report | Failure) -> Closed:
        return Closed(self._job.id, outcome, self._page)

    def _failure(self, error: Exception) -> Failure:
        path = self._job.output.path
        if isinstance(error, Superseded):
            raise error
        if _is_outage(error):
            # The wait for storage has run out once, so cleaning up must not wait again.
            self.retrier.give_up()
        if isinstance(error, msgspec.DecodeError):
            error = damaged_work(path, error)
        if isinstance(error, JobError):
            return Failure(error.reason, error.message)
        if isinstance(error, OSError):
            return Failure(Reason.STORAGE_ERROR, f"cannot write to {path}: {error}")
        # A fault of ours must end this job alone, or it would stop the queue at every restart.
        log.info("job %s met a fault in mrkube", self._job.id, exc_info=error)
        return Failure(Reason.INTERNAL, f"mrkube could not handle this job: {error!r:.500}")
