"""A job's output folder, from taking it to publishing in it."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import msgspec

from mrkube.commit import pages, result, resume
from mrkube.commit.journal import Journal, State, recover
from mrkube.commit.ownership import Mark, Ownership, displaced, read_marks
from mrkube.commit.publish import Commit, publish
from mrkube.model import JobError, Reason
from mrkube.model.job import PRIVATE, WORK, WORK_MARK, Job, Plan
from mrkube.model.ledger import Entry, Ledger, PartWritten, StepLedger
from mrkube.model.report import PAGE, Report
from mrkube.storage import Folder


class Opening(NamedTuple):
    ledger: Ledger
    notice: str | None = None
    # The output is not taken, and the ledger only stands in: first show that the code loads.
    on_probation: bool = False
    resumed: bool = False


class Output:
    """Each method may raise `JobError`, `OSError` or `Superseded`."""

    _journal: Journal

    def __init__(
        self,
        folder: Folder,
        job: Job,
        new_token: Callable[[], str],
        on_published: Callable[[Report], None] = lambda report: None,
    ) -> None:
        """`on_published` is the last chance to write beside the result."""
        self._folder = folder
        self._job = job
        self._new_token = new_token
        self._on_published = on_published
        self._ownership: Ownership | None = None
        self._worth_keeping = True

    @property
    def mark(self) -> Mark:
        assert self._ownership
        return self._ownership.mark

    def open(
        self, plan: Callable[[], Plan], now: float, code_loads: bool = False
    ) -> Opening | Report:
        """Takes the output, and tells what is done already: perhaps everything."""
        while self._ownership is None:
            marks = read_marks(self._folder)
            if report := self.own_report():
                self._tidy(marks, report)
                return report
            if self._would_oust(marks, plan) and not code_loads:
                return Opening(self._new_ledger(plan(), "", now), on_probation=True)
            self._take(marks)
        state = recover(self._folder, self._ownership.predecessors)
        if state and state.commit:
            self._finish_commit(state.ledger, state.commit, plan)
            state = None
        if report := self.own_report():
            self._conclude(report)
            return report
        self._worth_keeping = state is not None
        result.replaceable_parts(self._folder, self._job.output)
        opening = self._resume_or_start(state.ledger if state else None, plan, now)
        self._journal.begin(State(opening.ledger))
        # Unlike `make`, this cannot bring back a private folder that a successor has cleaned up.
        self._folder.create(WORK_MARK, b"")
        present = {f"{WORK}/{name}" for name in self._folder.list(WORK)} - {WORK_MARK}
        needed = resume.needed_folders(opening.ledger)
        self.release(sorted(present - needed))
        self._worth_keeping = bool(present & needed)
        return opening

    def own_report(self) -> Report | None:
        report = result.read_report(self._folder, self._job.output.path)
        return report if report and report.job_id == self._job.id else None

    def check(self) -> None:
        if self._ownership:
            self._ownership.check()

    def record(self, entries: Sequence[Entry]) -> None:
        self._worth_keeping |= any(isinstance(entry, PartWritten) for entry in entries)
        self._journal.append(entries)

    def release(self, folders: Iterable[str]) -> None:
        assert self._ownership
        for name in folders:
            self._ownership.discard(name)

    def publish(self, ledger: Ledger, now: float) -> Report:
        assert self._ownership
        parts = ledger.steps[-1].ordered_parts()
        if not resume.are_present(parts, ledger.stage(len(ledger.steps) - 1), self._folder):
            raise JobError(
                Reason.STORAGE_ERROR,
                f"parts that workers wrote are not in {self._job.output.path}/{PRIVATE};"
                " all workers and the coordinator must share that storage",
            )
        commit = Commit(
            result.make_report(self._job, ledger, now),
            tuple(part.file for part in parts),
            tuple(result.replaceable_parts(self._folder, self._job.output)),
        )
        self._journal.append([commit])
        publish(self._ownership, commit)
        self._conclude(commit.report)
        return commit.report

    def save_page(self, page: bytes, succeeded: bool) -> str | None:
        """Returns its name, if the output is the job's and the name is free."""
        return pages.save(self._ownership, page, succeeded) if self._ownership else None

    def abandon(self) -> None:
        """After a failure, leaves finished work for the next run, or else no work at all."""
        if self._ownership and not self._worth_keeping:
            self._ownership.clean_up()

    def _take(self, marks: list[Mark]) -> None:
        self._ownership = Ownership.take(self._folder, self._job, self._new_token(), marks)
        if self._ownership:
            self._journal = Journal(self._ownership)

    def _conclude(self, report: Report) -> None:
        assert self._ownership
        self._on_published(report)
        self._ownership.clean_up()

    def _tidy(self, marks: list[Mark], report: Report) -> None:
        """Cleans up for a predecessor that published and then died."""
        if PRIVATE in self._folder.list() and (not marks or marks[-1].job == self._job.id):
            self._take(marks)
            if self._ownership and PAGE in self._folder.list():  # which tells more than ours could
                self._ownership.clean_up()
            elif self._ownership:
                self._conclude(report)

    def _would_oust(self, marks: list[Mark], plan: Callable[[], Plan]) -> bool:
        """Finds faults before the output is taken, so that a faulty job ruins no other's work."""
        if any(mark.job == self._job.id for mark in marks):
            if marks[-1].job != self._job.id:
                raise displaced(self._job, marks[-1].name)
            return False
        plan()
        state = recover(self._folder, marks)
        # A commit that its owner did not see through may be this very job's work.
        if not (state and state.commit):
            result.replaceable_report(self._folder, self._job.output)
        return state is not None and state.ledger.fingerprint != self._job.fingerprint

    def _finish_commit(self, ledger: Ledger, commit: Commit, plan: Callable[[], Plan]) -> None:
        assert self._ownership
        if resume.difference(ledger, self._job, plan) is None:
            report = msgspec.structs.replace(
                commit.report, job_id=self._job.id, name=self._job.name
            )
            commit = msgspec.structs.replace(commit, report=report)
        self._journal.begin(State(ledger, commit))
        publish(self._ownership, commit)

    def _resume_or_start(self, old: Ledger | None, plan: Callable[[], Plan], now: float) -> Opening:
        notice = None
        if old:
            cause = resume.difference(old, self._job, plan)
            if cause is None and resume.has_its_parts(old, self._folder):
                resume.carry_on(old, self._job)
                return Opening(old, "resuming the unfinished run", resumed=True)
            notice = f"starting afresh: {cause or 'files are missing'} since the unfinished run"
        return Opening(self._new_ledger(plan(), self.mark.token, now), notice)

    def _new_ledger(self, plan: Plan, lineage: str, now: float) -> Ledger:
        steps = [StepLedger() for _ in self._job.steps]
        return Ledger(self._job.id, self._job.fingerprint, plan, lineage, now, steps)
