"""Runs attempts of one job in this process."""

import os
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from mrkube.cache.attempts import AttemptCache
from mrkube.kernel import Activity, Gauge, timed
from mrkube.model import JobError, Reason
from mrkube.model.attempt import Assignment, Failure, Kind, LiveProgress, Tally
from mrkube.model.errors import no_scratch
from mrkube.model.job import Job
from mrkube.shuffle.failures import FetchFailed
from mrkube.task import requirements, side_inputs
from mrkube.task.advice import Advice
from mrkube.task.broadcasts import Broadcasts
from mrkube.task.caching import run_with_cache
from mrkube.task.channel import Deliveries, Done, GaveUp, Outcome, Start
from mrkube.task.collecting import free_tables, map_to_blob
from mrkube.task.concatenating import map_to_blocks
from mrkube.task.context import Context
from mrkube.task.dependencies import Dependencies
from mrkube.task.functions import FunctionLoader
from mrkube.task.monitor import SHOWN_SKIPS, AttemptProgress, Monitor
from mrkube.task.parts import write_part
from mrkube.task.reducing import reduce_to_part
from mrkube.task.roles import Roles, function_roles
from mrkube.task.sampling import sample_split
from mrkube.task.side_outputs import with_side_outputs
from mrkube.task.suspects import Unconfirmed
from mrkube.task.working_folder import WorkingFolder


class Runner:
    # These are set by the first attempt.
    _folder: WorkingFolder
    _advice: Advice
    _dependencies: Dependencies
    _loader: FunctionLoader

    def __init__(
        self,
        job: Job,
        path: Path,
        gauge: Gauge,
        tell: Callable[[LiveProgress], None] = lambda live_progress: None,
    ) -> None:
        """`path` is the slot's folder, whose parent is shared with the worker's other slots."""
        self._job = job
        self._path = path
        self._gauge = gauge
        self._broadcasts = Broadcasts()
        self._is_set_up = False
        self._cache = job.cache and AttemptCache(job, job.cache, gauge.beat)
        self._monitor = Monitor(job, str(path), tell)
        self.close = self._monitor.start(gauge).set

    def run(self, start: Start, fetched: Deliveries = ()) -> Outcome:
        assignment = start.assignment
        if not start.draft:
            free_tables()
        try:
            with self._monitor.watching(assignment):
                if self._cache and assignment.attempt.kind not in (Kind.SAMPLE, Kind.PREFLIGHT):
                    run = partial(self._run, fetched=fetched)
                    done = run_with_cache(self._cache, self._job, start, self._path, run)
                else:
                    done = self._run(start, fetched)
            measures = replace(self._monitor.measures(assignment), spilled=_spilled(start, done))
            return done.adding(Tally(measures=measures))
        except FetchFailed as error:
            return GaveUp(error.failure)
        except JobError as error:
            return self._gave_up(assignment, error)
        except OSError as error:
            return self._gave_up(assignment, no_scratch(error))
        except MemoryError:
            problem = JobError(Reason.OUT_OF_MEMORY, "the task ran out of memory")
        return self._gave_up(assignment, problem)

    def forget_code(self) -> None:
        """The job's own modules will be imported anew."""
        if not self._is_set_up:
            return
        for name, module in list(sys.modules.items()):
            if (getattr(module, "__file__", None) or "").startswith(f"{self._path}/"):
                del sys.modules[name]
        self._loader = FunctionLoader(self._job, self._path, self._dependencies.note_argument)
        self._broadcasts = Broadcasts()  # They may hold instances of the old classes.

    def _gave_up(self, assignment: Assignment, error: JobError) -> GaveUp:
        message = str(error) if error.reason.is_invalid_job else f"{assignment.attempt}: {error}"
        # The job's files are known to their author by the names that the manifest gives them.
        message = message.replace(f"{self._path}/", "")
        if self._is_set_up and error.reason is Reason.USER_ERROR:
            message += self._advice.on_failure(message, (p.path for p in assignment.pieces))
        message = message.encode(errors="backslashreplace").decode()
        suspects = error.suspects if isinstance(error, Unconfirmed) else ()
        failure = Failure(error.reason, message, is_transient=error.is_transient, suspects=suspects)
        skipped = () if suspects else self._monitor.progress.skipped[:SHOWN_SKIPS]
        return GaveUp(replace(failure, skipped=tuple(skipped)))

    def _set_up(self, assignment: Assignment) -> None:
        if self._job.requirements:
            requirements.provide(self._job, self._path.parent)
        folder = WorkingFolder(self._job, self._path, assignment.side_inputs, self._gauge.beat)
        self._folder, self._job, self._advice = folder, folder.job, Advice(folder)
        self._monitor.sources = folder.job.files
        # Recording starts once the job's code is in place, and before any of it has run.
        self._dependencies = Dependencies(folder, self._advice.note_miss)
        self._loader = FunctionLoader(self._job, self._path, self._dependencies.note_argument)
        if self._job.has_programs:
            from mrkube.task import streaming

            streaming.prepare(self._job, self._path)
        self._is_set_up = True

    def _run(self, start: Start, fetched: Deliveries) -> Done:
        assignment = start.assignment
        if not self._is_set_up:
            self._set_up(assignment)
        # If a coordinator dies before it has journaled its plan, its successor plans again, and may
        # find other versions of the side inputs.
        for changed in set(assignment.side_inputs) - set(self._folder.side_inputs):
            raise side_inputs.has_changed(changed)
        self._loader.load(assignment.attempt)
        self._dependencies.begin(assignment)
        if assignment.attempt.kind is Kind.PREFLIGHT:
            return Done(preflight=self._dependencies.check(assignment, self._gauge.beat))
        context = Context(self._job, assignment, self._gauge, self._path)
        self._monitor.progress = AttemptProgress(lambda: context.share(), context.skipped)
        self._broadcasts.keep_only(assignment.broadcasts)
        broadcast = partial(self._broadcasts.get, context)
        context.functions = self._loader.of(context.step, assignment, broadcast)
        perform = partial(_perform, context, self._roles(context), start, fetched)
        with timed(Activity.WRITING):
            done = with_side_outputs(context, perform) if context.step.side_outputs else perform()
        self._folder.expect_side_inputs_intact()
        with timed(Activity.WRITING):
            self._dependencies.save(assignment)
        warnings = context.warnings | self._advice.take_warnings(context.step.name)
        return done.adding(Tally(warnings=warnings)) if warnings else done

    def _roles(self, context: Context) -> Roles:
        if not context.step.streaming:
            return function_roles(context)
        from mrkube.task import streaming  # A slot starts sooner without it.

        return streaming.program_roles(context, context.step.streaming, self._folder, self._advice)


def _spilled(start: Start, done: Done) -> int:
    """The size of a map's blob, if it went to disk.

    It is 0 where no blob can be in memory, as on macOS, since more memory would not help there.
    """
    if not (done.output and start.draft and hasattr(os, "memfd_create")):
        return 0
    size = done.output.tally.built_in(start.assignment.attempt.step, Kind.MAP, "output_bytes")
    return size if size > start.draft.room else 0


def _perform(context: Context, roles: Roles, start: Start, fetched: Deliveries) -> Done:
    if context.attempt.kind is Kind.SAMPLE:
        return Done(sample=sample_split(context, roles))
    if context.attempt.kind is Kind.REDUCE:
        with timed(Activity.SHUFFLE):
            return Done(part=reduce_to_part(context, roles, start, fetched))
    if start.draft and (part := context.assignment.part) is not None:
        return Done(output=map_to_blocks(context, roles, start.draft, part))
    if start.draft:
        with timed(Activity.SHUFFLE):
            return Done(output=map_to_blob(context, roles, start.draft))
    return Done(part=write_part(context, roles.map))
