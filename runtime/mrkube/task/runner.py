"""Runs attempts of one job in this process."""

from collections.abc import Callable, Iterable
from functools import cached_property, partial
from pathlib import Path

from mrkube.kernel import Gauge
from mrkube.model import JobError, Reason
from mrkube.model.attempt import Assignment, Failure, Kind
from mrkube.model.job import Job
from mrkube.model.messages import Chunk
from mrkube.shuffle.blob import Damaged
from mrkube.task.channel import GaveUp, Mapped, Outcome, Written
from mrkube.task.collecting import map_to_blob
from mrkube.task.context import Context
from mrkube.task.functions import Functions, lay_files, load_functions
from mrkube.task.mapping import map_split
from mrkube.task.parts import write_part
from mrkube.task.reducing import reduce_to_part


class Runner:
    def __init__(self, job: Job, folder: Path, gauge: Gauge) -> None:
        self._job = job
        self._folder = folder
        self._gauge = gauge

    def run(
        self,
        assignment: Assignment,
        fetched: Iterable[Chunk],
        write_blob: Callable[[bytes], object],
        memory: int,
    ) -> Outcome:
        attempt = assignment.attempt
        self._gauge.point_at(0, 0)
        try:
            functions = self._functions[attempt.step]
            context = Context(self._job, functions, assignment, self._gauge, self._folder)
            if attempt.kind is Kind.REDUCE:
                return Written(reduce_to_part(context, fetched, memory))
            if context.step.reducer is None:
                return Written(write_part(context, partial(map_split, context)))
            return Mapped(*map_to_blob(context, write_blob))
        except Damaged as error:
            return GaveUp(Failure(Reason.FETCH_FAILED, str(error), damaged=error.map))
        except JobError as error:
            reason, message = error.reason, error.message
        except OSError as error:
            reason, message = Reason.STORAGE_ERROR, f"cannot use the scratch folder: {error}"
        except MemoryError:
            reason, message = Reason.OUT_OF_MEMORY, "the task ran out of memory"
        if not reason.is_invalid_job:
            message = f"{attempt}: {message}"
        return GaveUp(Failure(reason, message.encode(errors="backslashreplace").decode()))

    @cached_property
    def _functions(self) -> list[Functions]:
        lay_files(self._job, self._folder)
        return load_functions(self._job, self._folder)
