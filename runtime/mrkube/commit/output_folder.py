"""A job's output folder, from taking it to publishing in it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from mrkube.commit import pages, result, resume
from mrkube.commit.further import FurtherOutput
from mrkube.commit.journal import Journal, State, recover
from mrkube.commit.ownership import Epoch, Ownership, expect_not_displaced, read_epochs
from mrkube.commit.publish import complete, publish, settle_success
from mrkube.commit.result import Commit
from mrkube.model.attempt import MapOutput, Preflight
from mrkube.model.execution import Execution
from mrkube.model.job import Job, Plan
from mrkube.model.layout import PRIVATE
from mrkube.model.ledger import Entry, Ledger, PartWritten, Reused
from mrkube.model.report import PAGE, Report, Resumption
from mrkube.model.retention import needed_folders
from mrkube.storage import Folder


class Opening(NamedTuple):
    execution: Execution
    stored: Sequence[MapOutput] = ()
    notice: str | None = None
    resumed: bool = False
    # If set, the execution is a placeholder: a worker must first load the code, and check the
    # dependency records in these folders, which are given by step.
    preflight: dict[str, str] | None = None


class OutputFolder:
    """Each method may raise `JobError`, `OSError` or `Superseded`."""

    _journal: Journal

    def __init__(
        self,
        folder: Folder,
        job: Job,
        new_token: Callable[[], str],
        on_published: Callable[[Report], None] = lambda report: None,
        more_folders: Sequence[Folder] = (),
    ) -> None:
        """`on_published` is the last chance to write beside the result."""
        self._folder = folder
        self._folders = folder, *more_folders
        self._further = [
            FurtherOutput(its_folder, job, output)
            for its_folder, output in zip(more_folders, job.more_outputs, strict=True)
        ]
        self._job = job
        self._new_token = new_token
        self._on_published = on_published
        self._ownership: Ownership | None = None
        self._unfinished: resume.Unfinished | None = None  # while a preflight checks it
        self._worth_keeping = True

    @property
    def epoch(self) -> Epoch:
        assert self._ownership
        return self._ownership.epoch

    def open(
        self,
        plan: Callable[[], Plan],
        now: float,
        preflight: Preflight | None = None,
        verdicts: Mapping[str, str] = {},
    ) -> Opening | Report:
        """Takes the output, and returns the work done so far, or the report if all is done.

        If it asks for a preflight instead, it is to be called again with the result. `verdicts` are
        journaled, so that a restarted coordinator can use the cache without another preflight.
        """
        while self._ownership is None:
            epochs = read_epochs(self._folder)
            if report := self.own_report():
                self._tidy(epochs, report)
                return report
            if self._needs_preflight(epochs, plan) and not preflight:
                return Opening(Execution.start(self._job, plan(), "", now), preflight={})
            self._take(epochs)
        if old := self._unfinished:
            assert preflight
            old.note_changes(preflight.changes)
        elif state := recover(self._folder, self._ownership.predecessors):
            old = self._unfinished = resume.Unfinished(state, self._job, plan, self._folders)
            if folders := old.folders_to_check():
                placeholder = Execution.start(self._job, plan(), self._new_token(), now)
                return Opening(placeholder, preflight=folders)
        if old and old.state.commit:
            # The same work may have been meant for other further outputs than this job's.
            runs = _runs_of(old.state)
            is_own = old.is_same_work and all(each.has_result_of(runs) for each in self._further)
            self._finish_commit(old.state.ledger, old.state.commit, is_own)
            old = None
        if report := self.own_report():
            self._conclude(report)
            return report
        self._worth_keeping = old is not None
        result.replaceable_parts(self._folder, self._job.output)
        runs = _runs_of(old.state if old else None)
        for output in self._further:
            output.open({self._job.id, *runs}, self._new_token, self._ownership)
        opening = self._resume_or_start(old, plan, now)
        execution = opening.execution
        needed = needed_folders(execution, execution.current())
        execution.ledger.runs, execution.ledger.retained = runs, tuple(sorted(needed))
        execution.ledger.verdicts.update(verdicts)
        self._journal.begin(State(execution.ledger))
        kept = [ownership.keep_only(needed) for ownership in self._ownerships()]
        self._worth_keeping = any(kept)
        return opening

    def own_report(self) -> Report | None:
        report = result.read_report(self._folder, self._job.output.path)
        return report if report and report.job_id == self._job.id else None

    def has_begun(self) -> bool:
        """Whether a coordinator of this very job has taken the output before."""
        epochs = read_epochs(self._folder)
        return any(epoch.job == self._job.id for epoch in epochs) or bool(self.own_report())

    def report_if_equal(self, finished: Execution) -> Report | None:
        """The existing report, if all outputs match the finished execution.

        A job that may overwrite must displace any owner, which might yet publish another result.
        """
        for output, folder in zip(self._job.outputs, self._folders, strict=True):
            if output.overwrite and read_epochs(folder):
                return None
        reports = [
            result.report_if_equal(finished, at, folder) for at, folder in enumerate(self._folders)
        ]
        return reports[0] if all(reports) else None

    def check(self) -> None:
        for ownership in self._ownerships():
            ownership.check()

    def record(self, entries: Sequence[Entry]) -> None:
        self._worth_keeping |= any(isinstance(entry, PartWritten | Reused) for entry in entries)
        self._journal.append(entries)

    def release(self, folders: Iterable[str]) -> None:
        assert self._ownership
        for name in folders:
            self._ownership.discard(name)

    def publish(self, execution: Execution, now: float, warnings: Sequence[str] = ()) -> Report:
        assert self._ownership
        # Every output is checked before any is touched.
        folders = enumerate(self._folders)
        commit, *further = (result.make_commit(execution, at, f, now) for at, f in folders)
        report = replace(commit.report, warnings=(*commit.report.warnings, *warnings))
        commit = replace(commit, report=report)
        for output, its_commit in zip(self._further, further, strict=True):
            self._ownership.check()
            output.publish(its_commit)
        self._journal.append([commit])
        publish(self._ownership, commit)
        self._conclude(commit.report)
        return commit.report

    def save_page(self, page: bytes, succeeded: bool) -> str | None:
        """Returns the page's name, if the job owns the output and the name is free."""
        return pages.save(self._ownership, page, succeeded) if self._ownership else None

    def abandon(self) -> None:
        """After a failure, leaves finished work for the next run, or else no work at all."""
        if self._ownership and not self._worth_keeping:
            for output in self._further:
                output.give_up()
            self._ownership.clean_up()

    def _ownerships(self) -> list[Ownership]:
        owners = self._ownership, *(output.ownership for output in self._further)
        return [ownership for ownership in owners if ownership]

    def _take(self, epochs: list[Epoch]) -> str:
        """Tries to take the output, and returns the token that it tried."""
        token = self._new_token()
        self._ownership = Ownership.take(self._folder, self._job, token, epochs)
        if self._ownership:
            self._journal = Journal(self._ownership)
        return token

    def _conclude(self, report: Report) -> None:
        assert self._ownership
        self._on_published(report)
        self._ownership.clean_up()

    def _tidy(self, epochs: list[Epoch], report: Report) -> None:
        """Cleans up for a predecessor that published and then died."""
        if PRIVATE in self._folder.list() and (not epochs or epochs[-1].job == self._job.id):
            token = self._take(epochs)
            # A predecessor that was only frozen may have removed our fence while cleaning up, and
            # then stopped on seeing our epoch. The output must then be taken again.
            epochs = [] if self._ownership else read_epochs(self._folder)
            if epochs and epochs[-1].token == token:
                self._take(epochs)
            if not self._ownership:
                return
            settle_success(self._folder)
            if PAGE in self._folder.list():  # The predecessor's page tells more than ours could.
                self._ownership.clean_up()
            else:
                self._conclude(report)

    def _needs_preflight(self, epochs: list[Epoch], plan: Callable[[], Plan]) -> bool:
        """Finds faults before the output is taken, so that a faulty job ruins no other's work."""
        expect_not_displaced(epochs, self._job)
        if any(epoch.job == self._job.id for epoch in epochs):
            return False
        plan()
        state = recover(self._folder, epochs)
        # An interrupted commit may hold this job's own result, which must not be refused.
        if not (state and state.commit):
            result.replaceable_report(self._folder, self._job.output)
            for output in self._further:
                output.expect_writable(_runs_of(state))
        return state is not None or self._job.needs_preflight

    def _finish_commit(self, ledger: Ledger | None, commit: Commit, is_own: bool) -> None:
        assert self._ownership
        if is_own and commit.report.job_id != self._job.id:
            resumed = Resumption(steps=len(self._job.steps))
            report = replace(
                commit.report, job_id=self._job.id, name=self._job.name, resumed=resumed
            )
            commit = replace(commit, report=report)
        self._journal.begin(State(ledger, commit))
        complete(self._ownership, commit)

    def _resume_or_start(
        self, old: resume.Unfinished | None, plan: Callable[[], Plan], now: float
    ) -> Opening:
        is_restart = old is not None and old.is_same_run
        if old and (execution := old.take_over(self.epoch.token)):
            notice = "resuming the unfinished run" if is_restart else str(execution.ledger.resumed)
            return Opening(execution, old.stored, notice, resumed=True)
        execution = Execution.start(self._job, plan(), self.epoch.token, now)
        if old is None:
            return Opening(execution)
        execution.ledger.resumed = Resumption(redone_because=old.reason)
        return Opening(execution, notice=str(execution.ledger.resumed))


def _runs_of(state: State | None) -> set[str]:
    """The jobs that were left unfinished here, and may have published some of their outputs."""
    return {state.ledger.job, *state.ledger.runs} if state and state.ledger else set()
