"""One of a job's `moreOutputs`. It has an owner and a commit as the main one does, but no ledger.

All are published before the main output's commit is journaled. If the coordinator dies in between,
its successor finds their parts gone from the work folders, and writes and publishes them again.
"""

from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager

from msgspec import DecodeError
from msgspec.structs import replace

from mrkube.commit import result
from mrkube.commit.journal import Journal, State, recover
from mrkube.commit.ownership import Ownership, Superseded, expect_not_displaced, read_epochs
from mrkube.commit.publish import complete, publish
from mrkube.commit.result import Commit
from mrkube.model import JobError
from mrkube.model.errors import cannot_write, damaged_work
from mrkube.model.job import Job, Output
from mrkube.storage import Folder


class FurtherOutput:
    _journal: Journal

    def __init__(self, folder: Folder, job: Job, output: Output) -> None:
        self.folder = folder
        self.ownership: Ownership | None = None  # from taking the output until it is published
        self._job = replace(job, output=output)

    def expect_writable(self, own: Container[str]) -> None:
        """`own` has the ids of this job, and of the unfinished ones before it."""
        with self._naming_faults():
            result.replaceable_report(self.folder, self._job.output, own)

    def has_result_of(self, jobs: Container[str]) -> bool:
        with self._naming_faults():
            report = result.read_report(self.folder, self._job.output.path)
        return report is not None and report.job_id in jobs

    def open(self, own: Container[str], new_token: Callable[[], str], main: Ownership) -> None:
        while (ownership := self.ownership) is None:
            with self._naming_faults():
                expect_not_displaced(epochs := read_epochs(self.folder), self._job)
            main.check()
            with self._naming_faults():
                self.ownership = Ownership.take(self.folder, self._job, new_token(), epochs)
        try:
            # Whoever has taken the main output since must not find this one changed.
            main.check()
        except (JobError, Superseded):
            # The new owner may have finished already, and then nobody else would clean up here.
            if not ownership.predecessors:
                self.give_up()
            raise
        self._journal = Journal(ownership)
        with self._naming_faults():
            if (state := recover(self.folder, ownership.predecessors)) and state.commit:
                self._journal.begin(state)
                complete(ownership, state.commit)
            result.replaceable_parts(self.folder, self._job.output, own)
            self._journal.begin(State(None))

    def publish(self, commit: Commit) -> None:
        assert self.ownership
        with self._naming_faults():
            self._journal.append([commit])
            publish(self.ownership, commit)
            self.give_up()

    def give_up(self) -> None:
        if self.ownership:
            self.ownership.clean_up()
            self.ownership = None

    @contextmanager
    def _naming_faults(self) -> Iterator[None]:
        """Names this output in errors, which would otherwise be reported as the main output's."""
        path = self._job.output.path
        try:
            yield
        except OSError as error:
            raise cannot_write(path, error) from None
        except DecodeError as error:
            raise damaged_work(path, error) from None
