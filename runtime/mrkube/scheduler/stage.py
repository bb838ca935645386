"""The node that a job is at: its tasks, and the barrier between its maps and its reduces."""

from collections import Counter
from collections.abc import Callable, Mapping
from itertools import starmap
from typing import Any

from mrkube.model import Reason
from mrkube.model.attempt import (
    Assignment,
    Attempt,
    Broadcast,
    CachedMap,
    Counters,
    Kind,
    MapOutput,
    Part,
    StepCounters,
    Tally,
    add_up,
)
from mrkube.model.execution import Execution
from mrkube.model.ledger import Entry, PartWritten, Shuffled
from mrkube.model.messages import Progress
from mrkube.scheduler.shuffle import Holder, MapOutputs
from mrkube.scheduler.tasks import Task, Tasks
from mrkube.scheduler.workers import Worker

RecordEntry = Callable[[Entry], None]


class Stage:
    def __init__(
        self, execution: Execution, record: RecordEntry, cached: Mapping[int, CachedMap] = {}
    ) -> None:
        self.node = node = execution.current()
        self.id = execution.stage(node)
        self._execution = execution
        self._record = record
        self._cached = cached
        self._partitions = execution.partitions(node)
        self._splits = execution.map_inputs(node)
        self._earlier = execution.past.total
        self._skipped_earlier = set(self._earlier.skipped)
        self._shared: dict[str, Any] = {  # All of its assignments have these.
            "counters": self._earlier.counters,
            "step_counters": tuple(starmap(StepCounters, execution.past.step_counters.items())),
            "schemas": execution.schemas(node),
            "dependencies": {node.step.name: execution.dependencies_folder(node.step.name)},
            "side_inputs": execution.ledger.plan.side_inputs,
            "broadcasts": tuple(
                Broadcast(edge.name, tuple(execution.pieces(edge))) for edge in node.broadcasts
            ),
        }
        done = execution.of(node).parts
        self.maps = Tasks(Kind.MAP, len(self._splits), () if self._partitions else done)
        self.reduces = Tasks(Kind.REDUCE, self._partitions, done)
        self.outputs = MapOutputs(self.id, node.step.name, self._newly_skipped)
        in_parts = add_up(part.tally for part in done.values())
        self._skipped_in_parts = self._newly_skipped(in_parts)
        self._part_counters = Counter(in_parts.counters)

    @property
    def shuffle_digest(self) -> str:
        return self._execution.of(self.node).shuffle_digest

    @property
    def done(self) -> bool:
        return self._execution.is_done(self.node)

    @property
    def skipped(self) -> int:
        return len(self._earlier.skipped) + self.outputs.skipped + self._skipped_in_parts

    def current_tasks(self) -> Tasks:
        return self.reduces if self.maps.complete else self.maps

    def task_of(self, attempt: Attempt) -> Task | None:
        """The task, if this attempt's result would still count."""
        task = self._task_for(attempt) if attempt.stage == self.id else None
        return None if task is None or task.done else task

    def assign(self, task: Task, unique: str, with_job: bool) -> Assignment:
        job, node, kind = self._execution.job, self.node, task.tasks.kind
        name = f"{kind.name.lower()}-{task.index}-{unique}"
        shuffle_digest = self.shuffle_digest if kind is Kind.REDUCE else ""
        return Assignment(
            Attempt(
                name,
                job.id,
                self.id,
                node.name,
                node.step.name,
                kind,
                task.index,
                shuffle_digest,
                node.round,
            ),
            self._partitions,
            skip=task.skip,
            confirms_skips=not self.node.samples,
            suspects=task.suspects,
            needs_room=any(each.failure.reason is Reason.OUT_OF_MEMORY for each in task.charges),
            job=job if with_job else None,
            **self._shared,
            **self._input_of(task),
        )

    def add_part(self, task: Task, part: Part) -> None:
        task.tasks.finish(task)
        self._skipped_in_parts += self._newly_skipped(part.tally)
        self._part_counters.update(part.tally.counters)
        self._record(PartWritten(self.node.id, task.index, part))

    def add_output(self, output: MapOutput, holder: Holder) -> bool:
        """Tells whether reduces that had finished or begun must start again."""
        task = self.maps.all[output.index]
        if task.done:
            is_held = isinstance(self.outputs.holder_of(task.index), Worker)
            if is_held and output.bundle and output.digest == self.outputs.digest(task.index):
                self.outputs.remove(task.index)
                self.outputs.add(output, holder)
            return False
        self.maps.finish(task)
        self.outputs.add(output, holder)
        if (
            not self.maps.complete
            or (shuffle_digest := self.outputs.shuffle_digest()) == self.shuffle_digest
        ):
            return False
        # Parts from two versions of a map's output could hold a record twice, or not at all.
        had_begun = bool(self.shuffle_digest)
        self._record(
            Shuffled(self.node.id, shuffle_digest, self.outputs.tally(), self.outputs.copied())
        )
        self.reduces = Tasks(Kind.REDUCE, self._partitions)
        self._part_counters.clear()
        return had_begun

    def lose_output(self, index: int) -> None:
        self.outputs.remove(index)
        self.maps.reopen(self.maps.all[index])

    def lose_outputs(self, holder: Holder) -> int:
        lost = self.outputs.held_by(holder)
        for index in reversed(lost):
            self.lose_output(index)
        return len(lost)

    def counters(self) -> Counters:
        """The job's counters so far. They may fall again if a map's output is lost."""
        so_far = Counter(self._earlier.counters)
        so_far.update(self.outputs.counters)
        so_far.update(self._part_counters)
        return dict(so_far)

    def tallies(self) -> list[Tally]:
        """The tallies of finished tasks. A map that is being run again keeps its earlier one."""
        node = self._execution.of(self.node)
        maps = [node.map_tally] if node.shuffle_digest else self.outputs.tallies()
        return [*maps, *(part.tally for part in node.parts.values())]

    def progress(self) -> tuple[Progress, Progress]:
        maps = self.maps.progress()
        if self.done:  # Maps that were lost, or not found again after a restart, no longer matter.
            maps = Progress(maps.total, 0, maps.total, maps.failed_attempts)
        return maps, self.reduces.progress()

    def _newly_skipped(self, tally: Tally) -> int:
        return sum(record not in self._skipped_earlier for record in tally.skipped)

    def _task_for(self, attempt: Attempt) -> Task | None:
        if attempt.kind is Kind.REDUCE:
            return (
                self.reduces.all[attempt.index]
                if attempt.shuffle_digest == self.shuffle_digest
                else None
            )
        return self.maps.all[attempt.index]

    def _input_of(self, task: Task) -> dict[str, Any]:
        if task.tasks is self.reduces:
            return {"sources": self.outputs.sources()}
        boundaries = self._execution.boundaries(self.node)
        return {
            **self._split(task.index),
            "boundaries": boundaries,
            "cached": self._cached.get(task.index),
        }

    def _split(self, index: int) -> dict[str, Any]:
        edge, pieces, origin = self._splits[index]
        mapper = self.node.sources[edge].mapper
        part = origin if self._partitions and not self.node.step.shuffles else None
        return {"split": index, "pieces": pieces, "edge": edge, "mapper": mapper, "part": part}
