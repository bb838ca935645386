"""Stages whose tasks only prepare a step. Its maps and reduces show as waiting meanwhile."""

from typing import Any

from mrkube.model.attempt import Attempt, Kind, Sample
from mrkube.model.execution import Execution
from mrkube.model.job import size_of
from mrkube.model.ledger import Sampled
from mrkube.model.lookup import Skip
from mrkube.model.measures import add_measures
from mrkube.scheduler import ranges
from mrkube.scheduler.events import Check
from mrkube.scheduler.stage import RecordEntry, Stage
from mrkube.scheduler.tasks import Task, Tasks


class _Preliminary(Stage):
    _tasks: Tasks

    def current_tasks(self) -> Tasks:
        return self._tasks

    def _task_for(self, attempt: Attempt) -> Task | None:
        return self._tasks.all[attempt.index]


class PreflightStage(_Preliminary):
    """Its execution is a placeholder for the job's real one, so the stage records nothing."""

    def __init__(self, execution: Execution, check: Check) -> None:
        super().__init__(execution, lambda entry: None)
        self.node = execution.first_of(check.step) if check.step else self.node
        self._tasks = Tasks(Kind.PREFLIGHT, 1)
        self._shared = {
            "dependencies": check.folders,
            "cached_records": check.cached_records,
            "side_inputs": self._shared["side_inputs"],
        }

    def _input_of(self, task: Task) -> dict[str, Any]:
        return {}


class RestoringStage(_Preliminary):
    """Copies files from the cache, on the workers of the first node that is not skipped."""

    def __init__(self, skip: Skip, unique: str) -> None:
        super().__init__(skip.after, lambda entry: None)
        self.skip = skip
        # A restarted coordinator discards the restored files, so it must not adopt these attempts.
        self.id = f"restoring-{unique}"
        self._tasks = Tasks(Kind.RESTORE, len(skip.restorations))
        self._shared = {}

    @property
    def done(self) -> bool:
        return False

    def _input_of(self, task: Task) -> dict[str, Any]:
        return {"restoration": self.skip.restorations[task.index]}


class SamplingStage(_Preliminary):
    def __init__(self, execution: Execution, record: RecordEntry) -> None:
        super().__init__(execution, record)
        sizes = [size_of(split.pieces) for split in self._splits]
        self._chosen = ranges.splits_to_sample(sizes, self._partitions)
        self._bytes = sum(sizes)
        self._tasks = Tasks(Kind.SAMPLE, len(self._chosen))
        self._samples: list[tuple[Sample, float]] = []

    def add_sample(self, task: Task, sample: Sample) -> None:
        self._tasks.finish(task)
        self._samples.append((sample, self._chosen[task.index].scale))
        if self._tasks.complete:
            boundaries = ranges.boundaries(self._samples, self._partitions)
            measures = add_measures(sample.measures for sample, _ in self._samples)
            self._record(Sampled(self.node.id, boundaries, measures))

    def _input_of(self, task: Task) -> dict[str, Any]:
        chosen = self._chosen[task.index]
        split = self._split(chosen.number)
        share = chosen.scale * size_of(split["pieces"]) / max(1, self._bytes)
        size = ranges.sample_size(share, len(self._chosen), self._partitions)
        return {**split, "sample_size": size}
