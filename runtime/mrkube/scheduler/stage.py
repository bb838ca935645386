"""The step that a job is in: its tasks, and the barrier between its maps and its reduces."""

from collections.abc import Callable

from mrkube.model.attempt import Assignment, Attempt, Kind, MapOutput, Part, add_up
from mrkube.model.job import Job, Piece, Split
from mrkube.model.ledger import Entry, Ledger, PartWritten, Shuffled
from mrkube.model.messages import Progress
from mrkube.scheduler.shuffle import Holder, MapOutputs
from mrkube.scheduler.tasks import Task, Tasks
from mrkube.scheduler.workers import Worker


class Stage:
    def __init__(self, job: Job, ledger: Ledger, record: Callable[[Entry], None]) -> None:
        self._job = job
        self._ledger = ledger
        self._record = record
        self.step = ledger.current_step()
        self.id = ledger.stage(self.step)
        self._partitions = ledger.plan.partitions[self.step]
        self._splits = self._find_splits()
        self._counters = add_up(step.tally() for step in ledger.steps[: self.step]).counters
        done = ledger.steps[self.step].parts
        self.maps = Tasks(Kind.MAP, len(self._splits), () if self._partitions else done)
        self.reduces = Tasks(Kind.REDUCE, self._partitions, done)
        self.outputs = MapOutputs()
        self._skipped_in_parts = sum(len(part.tally.skipped) for part in done.values())

    @property
    def basis(self) -> str:
        return self._ledger.steps[self.step].basis

    @property
    def done(self) -> bool:
        return self._ledger.is_done(self.step)

    @property
    def skipped(self) -> int:
        return self.outputs.skipped + self._skipped_in_parts

    def may_start(self, tasks: Tasks) -> bool:
        return tasks is self.maps or (self.maps.complete and not self.outputs.unreachable)

    def first_ready(self) -> Task | None:
        tasks = self.reduces if self.may_start(self.reduces) else self.maps
        return tasks.first_ready()

    def task_of(self, attempt: Attempt) -> Task | None:
        """The task, if this attempt's result would still count."""
        if attempt.stage != self.id or (
            attempt.kind is Kind.REDUCE and attempt.basis != self.basis
        ):
            return None
        task = (self.maps if attempt.kind is Kind.MAP else self.reduces).all[attempt.index]
        return None if task.done else task

    def assign(self, task: Task, unique: str, with_job: bool) -> Assignment:
        kind = task.tasks.kind
        is_map = kind is Kind.MAP
        name = f"{kind.name.lower()}-{task.index}-{unique}"
        basis = "" if is_map else self.basis
        return Assignment(
            Attempt(name, self._job.id, self.id, self.step, kind, task.index, basis),
            self._partitions,
            self._counters,
            pieces=self._splits[task.index] if is_map else (),
            skip=task.skip,
            sources=() if is_map else self.outputs.sources(),
            job=self._job if with_job else None,
        )

    def add_part(self, task: Task, part: Part) -> None:
        task.tasks.finish(task)
        self._skipped_in_parts += len(part.tally.skipped)
        self._record(PartWritten(self.step, task.index, part))

    def add_output(self, output: MapOutput, holder: Holder) -> bool:
        """Tells whether reduces that had finished or begun must start again."""
        task = self.maps.all[output.index]
        if task.done:
            if holder is None and output.digest == self.outputs.digest(task.index):
                self.outputs.remove(task.index)
                self.outputs.add(output, None)
            return False
        self.maps.finish(task)
        self.outputs.add(output, holder)
        if not self.maps.complete or (basis := self.outputs.basis()) == self.basis:
            return False
        # Parts from two versions of a map's output could hold a record twice, or not at all.
        had_begun = bool(self.basis)
        self._record(Shuffled(self.step, basis, self.outputs.tally()))
        self.reduces = Tasks(Kind.REDUCE, self._partitions)
        return had_begun

    def lose_output(self, index: int) -> None:
        self.outputs.remove(index)
        self.maps.reopen(self.maps.all[index])

    def lose_outputs(self, worker: Worker) -> int:
        lost = self.outputs.held_by(worker)
        for index in reversed(lost):
            self.lose_output(index)
        return len(lost)

    def progress(self) -> tuple[Progress, Progress]:
        maps = self.maps.progress()
        if self.done:  # then maps that were lost, or not found again after a restart, are no loss
            maps = Progress(maps.total, 0, maps.total, maps.failed_attempts)
        return maps, self.reduces.progress()

    def _find_splits(self) -> tuple[Split, ...]:
        if self.step == 0:
            return self._ledger.plan.splits
        output = self._job.output.location
        return tuple(
            (
                Piece(
                    0,
                    f"step {self.step}'s part {index}",
                    f"{output}/{part.file}",
                    part.size,
                    "",
                    0,
                    part.size,
                ),
            )
            for index, part in enumerate(self._ledger.steps[self.step - 1].ordered_parts())
        )
