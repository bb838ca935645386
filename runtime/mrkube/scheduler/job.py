"""One job in the scheduler: its way through its nodes, to publishing or to failure."""

from collections.abc import Callable
from enum import Enum, auto
from itertools import count

from mrkube.counting import is_built_in
from mrkube.model import Reason
from mrkube.model.attempt import Attempt, Failure, MapOutput, Part, Preflight, Sample, Tally
from mrkube.model.execution import Execution
from mrkube.model.job import Job
from mrkube.model.ledger import CodeFailed, Entry, Progressed, Retained
from mrkube.scheduler import retries
from mrkube.scheduler.events import (
    Abandon,
    Instruction,
    Log,
    Open,
    Opened,
    Publish,
    Record,
    Release,
)
from mrkube.scheduler.preliminaries import PreflightStage, SamplingStage
from mrkube.scheduler.roster import Roster
from mrkube.scheduler.stage import Stage
from mrkube.scheduler.status import StatusTracker
from mrkube.scheduler.tasks import Task
from mrkube.scheduler.workers import Work, Worker


class State(Enum):
    OPENING = auto()  # The scheduler waits to hear what the job's output holds.
    PREFLIGHT = auto()
    RUNNING = auto()
    CLOSING = auto()  # The job is being published, or abandoned.


class ScheduledJob:
    # These are set once the job has been opened.
    roster: Roster
    _execution: Execution
    _attempt_prefix: str

    def __init__(self, job: Job, emit: Callable[[Instruction], None], date: float) -> None:
        self.job = job
        self._emit = emit
        self.state = State.OPENING
        self.stage: Stage | None = None  # while there is work to do
        # Whether attempts other than those of the task in hand may have become useless.
        self.changed_course = False
        self.tracker = StatusTracker(job, date)
        self.history = self.tracker.history
        self._attempts = count(1)
        self._counter_names: set[str] = set()

    def open(self, event: Opened) -> None:
        self._execution = execution = event.execution
        self._attempt_prefix = event.attempt_prefix
        self.tracker.execution, self.tracker.resumed = execution, event.resumed
        self.roster = Roster(execution.ledger, self._record)
        if event.preflight is not None:
            self._enter(State.PREFLIGHT, PreflightStage(execution, event.preflight))
            return
        if event.notice:
            self.notify(event.notice)
        self._enter_current_node()
        for node in execution.ledger.nodes.values():
            self._check_limits(node.tally())
        self._move_on_if_done()
        for output in event.stored:
            self.add_output(output, None)

    def first_ready(self) -> Task | None:
        return self.stage.first_ready() if self.stage and not self.roster.awaited else None

    def task_of(self, attempt: Attempt) -> Task | None:
        return self.stage.task_of(attempt) if self.stage else None

    def unique_name(self) -> str:
        return f"{self._attempt_prefix}-{next(self._attempts)}"

    def add_output(self, output: MapOutput, worker: Worker | None) -> None:
        stage = self.stage
        if stage is None or output.stage != stage.id:
            return
        if worker and not output.stored:
            if worker.handed_over:
                return
            self.roster.enlist(worker.id)
        if stage.add_output(output, None if output.stored else worker):
            self.changed_course = True
            self.notify("a map gave other output when it ran again, so the reduces start again")
        self._check_limits(output.tally)

    def add_part(self, task: Task, part: Part) -> None:
        assert self.stage
        self.stage.add_part(task, part)
        self._check_limits(part.tally)
        self._move_on_if_done()

    def add_sample(self, task: Task, sample: Sample) -> None:
        assert isinstance(self.stage, SamplingStage)
        self.stage.add_sample(task, sample)
        self._move_on_if_done()

    def end_preflight(self, preflight: Preflight) -> None:
        self._enter(State.OPENING)
        self._emit(Open(self.job.id, preflight))

    def note_success(self, task: Task, attempt: Attempt) -> None:
        if self._execution.ledger.idle_restarts:
            self._record(Progressed())
        if task.failures:
            self.notify(f"{attempt} succeeded after a failure: {task.last_failure}")

    def note_failure(self, work: Work, failure: Failure) -> None:
        assert self.stage
        self._emit(Log(self.job.id, f"{work.attempt} failed: {failure.message}"))
        if failure.reason is not Reason.FETCH_FAILED:
            self.tracker.last_failure = failure
            self._fail_if(retries.charge_failure(work.task, failure, self.job.limits))
        # Many reduces meet the same damage, and the map may have run again before the last tells.
        elif failure.damaged is not None and self.stage.outputs.are_as_given(work.assignment):
            culprit = self.stage.maps.all[failure.damaged]
            self.stage.lose_output(culprit.index)
            self._fail_if(retries.charge_loss(culprit, failure, self.job.limits))

    def note_loss(self, task: Task, attempt: Attempt) -> None:
        message = f"{attempt} was running when its worker died; does it use too much memory?"
        self.tracker.last_failure = failure = Failure(Reason.WORKERS_LOST, message)
        self._fail_if(retries.charge_loss(task, failure, self.job.limits))

    def note_unreachable(self, worker: Worker) -> None:
        if self.stage and self.stage.outputs.held_by(worker):
            self.stage.outputs.unreachable.add(worker)
            self.notify(f"the worker {worker.id} gives no buckets, and will move them to storage")

    def lose_outputs(self, worker: Worker) -> int:
        return self.stage.lose_outputs(worker) if self.stage else 0

    def lose_worker(self, worker: Worker, date: float) -> None:
        if self.stage and self.roster.discharge(worker.id):
            self.history.note_departure(worker.id, worker.leaving, date)
            how = "left" if worker.leaving else "was lost"
            lost = self.lose_outputs(worker)
            self.notify(f"the worker {worker.id} {how}; finished maps to run again: {lost}")

    def notify(self, text: str) -> None:
        self.tracker.post(text)
        self._emit(Log(self.job.id, text))

    def _record(self, entry: Entry) -> None:
        self._execution.ledger.apply(entry)
        if self.state is not State.PREFLIGHT:
            self._emit(Record(self.job.id, entry))

    def _enter(self, state: State, stage: Stage | None = None) -> None:
        self.state, self.stage, self.changed_course = state, stage, True
        self.tracker.stage = stage or self.tracker.stage

    def _enter_current_node(self) -> None:
        kind = SamplingStage if self._execution.current().samples else Stage
        self._enter(State.RUNNING, kind(self._execution, self._record))

    def _move_on_if_done(self) -> None:
        if not (self.stage and self.stage.done):
            return
        execution, done = self._execution, self.stage.node
        needed = execution.needed_folders(done)
        execution.unroll()
        if (following := execution.current()).id != done.id:
            retained = execution.needed_folders(following)
            self._record(Retained(tuple(sorted(retained))))
            self._emit(Release(self.job.id, tuple(sorted(needed - retained))))
            self._enter_current_node()
        elif execution.unsettled:
            error = execution.unsettled.error()
            self._fail_if(Failure(error.reason, error.message))
        else:
            self._enter(State.CLOSING)
            self._emit(Publish(self.job.id, execution))

    def _check_limits(self, latest: Tally) -> None:
        self._counter_names.update(name for name in latest.counters if not is_built_in(name))
        self._fail_if(retries.check_counters(self._counter_names))
        if self.stage and latest.skipped:
            skipped = max(self.stage.skipped, len(latest.skipped))
            self._fail_if(retries.check_skipped(skipped, self.job.limits, str(latest.skipped[-1])))

    def _fail_if(self, failure: Failure | None) -> None:
        if failure and self.stage:
            if failure.reason.is_of_user_code:
                node = self.stage.node
                self._record(CodeFailed(node.blames or node.step.name, self.job.allowances))
            self._enter(State.CLOSING)
            self._emit(Abandon(self.job.id, failure))
