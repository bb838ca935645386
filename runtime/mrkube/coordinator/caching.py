"""The cache's part in opening and closing a job. No fault of the cache fails the job."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from mrkube.cache.copies import FAULTS
from mrkube.cache.run import RunCache
from mrkube.commit import OutputFolder
from mrkube.model.attempt import Preflight
from mrkube.model.execution import Execution
from mrkube.model.job import Cache, Job
from mrkube.model.lookup import Lookup
from mrkube.model.report import Report
from mrkube.scheduler.events import Check
from mrkube.storage import Folder


class Caching:
    def __init__(
        self, job: Job, cache: Cache, output: OutputFolder, folder_at: Callable[[str], Folder]
    ) -> None:
        self._job = job
        self._path = cache.path
        self._output = output
        self._folder_at = folder_at
        self._cache = RunCache(folder_at(cache.location), job, cache)
        self._checks: list[Check] = []
        self.lookup = Lookup((), set())
        self.verdicts: dict[str, str] = {}
        self.warnings: list[str] = []

    def read(self) -> None:
        with self._tolerating("read"):
            self.lookup = self._cache.read()
        steps = {node.pod: node.step.name for node in reversed(self._job.nodes)}
        self._checks = [
            Check(cached_records=tuple(sorted(records)), step=steps[pod])
            for pod, records in self.lookup.records_to_check(self._job).items()
            if records or pod == self._job.nodes[0].pod
        ]

    def next_check(self, preflight: Preflight | None) -> Check | None:
        """The next preflight. There is at least one, since no other attempt loads all the code."""
        if preflight:
            self.verdicts |= preflight.verdicts
            del self._checks[0]
        return next(iter(self._checks), None)

    def report_if_unchanged(self, execution: Execution, now: float) -> Report | None:
        """The existing report, if the cache shows that this run would give the same result.

        The execution must be fresh, and is changed by this call.
        """
        execution.ledger.verdicts = self.verdicts
        nodes = {node.id: cached for node, cached, _ in self.lookup.walk(execution)}
        if execution.exhausted_loop or not execution.is_done(execution.current()):
            return None
        if report := self._output.report_if_equal(execution):
            with self._tolerating("write to"):
                self._cache.keep(nodes, self.verdicts, now)
        return report

    def begin(self, now: float) -> None:
        with self._tolerating("write to"):
            self._cache.begin(now)

    def release(self, copies: Sequence[str]) -> None:
        with self._tolerating("write to"):
            self._cache.release(copies)

    def keep(self, execution: Execution, now: float, has_failed: bool = False) -> None:
        nodes = None
        with self._tolerating("write to"):
            nodes = self._cache.entries_of(execution, self._folder_at(self._job.output.location))
        # A successor removes the dependency records. If one has begun to, the entries may have only
        # some of them, and stale work would later pass its check.
        self._output.check()
        if nodes is not None:
            with self._tolerating("write to"):
                failed = execution if has_failed else None
                self._cache.keep(nodes, execution.ledger.verdicts, now, failed)

    @contextmanager
    def _tolerating(self, verb: str) -> Iterator[None]:
        try:
            yield
        except FAULTS as error:
            self.warnings = self.warnings or [f"cannot {verb} the cache {self._path}: {error}"]
