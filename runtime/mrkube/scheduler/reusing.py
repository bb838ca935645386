"""Chooses a job's next stage by what the cache has, and tells the user of it."""

from collections.abc import Callable

from mrkube.model.execution import Execution
from mrkube.model.job import Node
from mrkube.model.ledger import LookedUp, Reused
from mrkube.model.lookup import Lookup, Skip
from mrkube.model.report import Reuse
from mrkube.scheduler.preliminaries import RestoringStage, SamplingStage
from mrkube.scheduler.stage import RecordEntry, Stage


class Reusing:
    def __init__(
        self,
        execution: Execution,
        lookup: Lookup | None,
        record: RecordEntry,
        notify: Callable[[str], None],
    ) -> None:
        self._execution = execution
        self._lookup = lookup
        self._record = record
        self._notify = notify

    def next_stage(self, unique_name: Callable[[], str]) -> Stage:
        execution, lookup, node = self._execution, self._lookup, self._execution.current()
        if execution.is_done(node):
            lookup = None
        if lookup and (skip := lookup.skip(execution)):
            return RestoringStage(skip, unique_name())
        if node.samples:
            return SamplingStage(execution, self._record)
        maps = lookup.maps(execution, node) if lookup else {}
        if lookup and node.step.name not in execution.ledger.reuses:
            self._tell(node.step.name, lookup.explain(execution, node, len(maps)))
        return Stage(execution, self._record, maps)

    def note_damage(self, copy: str) -> None:
        assert self._lookup
        self._lookup.forget(copy)

    def adopt(self, skip: Skip) -> None:
        """Call this once the skipped nodes' files have been restored."""
        self._record(Reused(skip.nodes))
        following = skip.after.current()
        # A step whose sample, or whose first rounds, are skipped has yet to be looked up.
        unfinished = [] if skip.after.is_done(following) else skip.after.job.with_loop(following)
        known = {*self._execution.ledger.reuses, *(node.step.name for node in unfinished)}
        steps = (node.step.name for node in skip.after.nodes if node.id in skip.nodes)
        for step in dict.fromkeys(steps):
            if step not in known:
                self._tell(step, Reuse())

    def outdated_by(self, done: Node) -> tuple[str, ...]:
        """The cache's copies of the previous round, which can go: only a loop's last is kept."""
        if done.round <= 1 or not self._lookup:
            return ()
        earlier = self._execution.ledger.of(f"{done.name}.{done.round - 1}")
        return tuple(part.copy for part in earlier.parts.values() if part.copy)

    def _tell(self, step: str, reuse: Reuse) -> None:
        self._record(LookedUp(step, reuse))
        if not self._execution.job.node(step).writes_for:
            self._notify(reuse.describe(step))
