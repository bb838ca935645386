"""One job in the scheduler: its way through its nodes, to publishing or to failure."""

from collections.abc import Callable, Collection, Container, Iterable, Mapping
from enum import Enum, auto
from itertools import count

from mrkube.counting import is_built_in
from mrkube.model import Reason
from mrkube.model.attempt import (
    Attempt,
    Failure,
    MapOutput,
    Part,
    Preflight,
    Restored,
    Sample,
    Tally,
)
from mrkube.model.errors import MEMORY_HINT
from mrkube.model.execution import Execution
from mrkube.model.job import Job
from mrkube.model.ledger import CodeFailed, Entry, NodeDone, NodeLedger, Progressed, Retained
from mrkube.model.pools import Demand
from mrkube.model.retention import needed_folders
from mrkube.scheduler import limits
from mrkube.scheduler.events import (
    Abandon,
    Instruction,
    Log,
    Open,
    Opened,
    Publish,
    Record,
    Release,
    StopWaiting,
)
from mrkube.scheduler.health import Health
from mrkube.scheduler.links import Links
from mrkube.scheduler.preliminaries import PreflightStage, RestoringStage, SamplingStage
from mrkube.scheduler.retries import Retries
from mrkube.scheduler.retry_placement import RetryPlacement
from mrkube.scheduler.reusing import Reusing
from mrkube.scheduler.roster import Roster
from mrkube.scheduler.scaling import Scaling
from mrkube.scheduler.stage import Stage
from mrkube.scheduler.status_tracker import StatusTracker
from mrkube.scheduler.tasks import Task, Tasks
from mrkube.scheduler.workers import Slot, Work, Worker

# Thousands of tasks may fail in one outage, so the user gets one notice per topic in this time.
NOTICE_SECONDS = 5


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
    _reusing: Reusing

    def __init__(
        self,
        job: Job,
        emit: Callable[[Instruction], None],
        health: Health,
        links: Links,
        date: float,
    ) -> None:
        self.job = job
        self.scaling = Scaling(job, health)
        self.retries = Retries(job, health, self.scaling)
        self.retry_placement = RetryPlacement(self.retries, health, self.scaling)
        self.outage: str | None = None
        self.stop_reason: Failure | None = None  # if the job was cancelled or missed its deadline
        self._health = health
        self._links = links
        self._next_notices: dict[str, float] = {}
        self._emit = emit
        self.state = State.OPENING
        self.stage: Stage | None = None  # while there is work to do
        # Set when running attempts of any task may have become useless, so that all are checked.
        self.may_have_useless_attempts = False
        self.tracker = StatusTracker(job, date)
        self.history = self.tracker.history
        self.date = date  # of the event being handled
        self._attempts = count(1)
        self._counter_names: set[str] = set()
        self._lost: set[str] = set()  # the workers that were lost with finished maps

    def open(self, event: Opened) -> None:
        # The committer may have dropped an `Abandon` that was queued behind the `Open`.
        if self.stop_reason:
            self._emit(Abandon(self.job.id, self.stop_reason))
            return
        self._execution = execution = event.execution
        self._attempt_prefix = event.attempt_prefix
        self.tracker.execution, self.tracker.resumed = execution, event.resumed
        self.roster = Roster(execution.ledger, self._record)
        if event.preflight is not None:
            self._enter(State.PREFLIGHT, PreflightStage(execution, event.preflight))
            return
        if event.notice:
            self.notify(event.notice)
        self._reusing = Reusing(execution, event.lookup, self._record, self.notify)
        self._enter_after(list(execution.ledger.nodes.values()))
        for output in event.stored:
            self.add_output(output, None)

    def end(self, stop_reason: Failure) -> None:
        """A job that is being published may still succeed."""
        if not self.stop_reason:
            self.stop_reason = stop_reason
            self._emit(StopWaiting(self.job.id))
        if self.state is not State.CLOSING:
            self._enter(State.CLOSING)
            self._emit(Abandon(self.job.id, stop_reason))

    def note_outage(self, trouble: str | None) -> None:
        # A job that has been ended stops waiting, whether its storage is back or not.
        if bool(trouble) != bool(self.outage) and not self.stop_reason:
            self.notify(trouble or "the storage answers again")
        self.outage = trouble

    def startable_tasks(self) -> Tasks | None:
        """No task starts during a storage outage, since its attempts could only fail."""
        if not self.stage or self.roster.awaited or self.outage:
            return None
        tasks = self.stage.current_tasks()
        return None if tasks is self.stage.reduces and self.stage.outputs.indexing else tasks

    def order_indexes(self) -> list[Worker]:
        """Returns the workers to ask now to index their holdings. Reduces wait for all indexes."""
        if not (self.stage and self.stage.maps.complete):
            return []
        return self.stage.outputs.order_indexes(self.unique_name, self._health.now)

    def note_indexes(self, worker: Worker, indexed: Mapping[str, bool]) -> None:
        assert self.stage
        outputs = self.stage.outputs
        if not (holding := outputs.unindexed(worker)):
            return
        if indexed.get(holding.name):
            del outputs.indexing[worker]
        elif self._links.note_unindexed(worker, outputs, has_failed=holding.name in indexed):
            self.notify(f"{worker} cannot index its buckets, which go by storage")

    def match(self, idle: Collection[Slot]) -> tuple[Task, Slot] | None:
        """Retries come first, so that a task that can never succeed fails the job early."""
        if not (tasks := self.startable_tasks()):
            return None
        if tasks.retrying and (free := list(filter(self._can_run, idle))):
            for task in tasks.retrying:
                if slot := self.retry_placement.choose_slot(task, free):
                    return task, slot
        if not (first := tasks.first_ready()):
            return None
        for slot in idle:
            if self._suits(slot) and self.retry_placement.takes_new_tasks(tasks, slot.worker):
                return first, slot
        return None

    def choose_backup(self, task: Task, slow: Worker, idle: Collection[Slot]) -> Slot | None:
        """Prefers another worker than the slow attempt's, since that worker may be the cause."""
        slots = [
            s for s in idle if self._suits(s) and self.retry_placement.may_back_up(task, s.worker)
        ]
        return min(slots, key=lambda slot: slot.worker is slow, default=None)

    def tick(self, connected: Container[str]) -> None:
        assert self.stage
        self.roster.tick(self._health.now, connected)
        if failure := self.retries.overdue(self.stage.current_tasks()):
            text = f"a task waits for its last attempt, on another worker: {failure.summary}"
            self.notify_sparingly(text, "overdue", seconds=60)
        for worker, due in list(self.stage.outputs.handovers.items()):
            if self._health.now >= due:
                self._end_handover(worker)

    def demands(self) -> tuple[Demand, ...]:
        return self.scaling.demands(len(self.roster.awaited) if self.stage else 0)

    def _suits(self, slot: Slot) -> bool:
        return self._can_run(slot) and self._health.takes_work(slot.worker)

    def _can_run(self, slot: Slot) -> bool:
        assert self.stage
        worker, cpus = slot.worker, self.stage.node.step.cpus_per_task
        if cpus > 1 and slot.number >= worker.capacity.slots_for(cpus):
            return False
        is_reducing = self.stage.maps.complete
        can_fetch = not is_reducing or self._links.can_fetch(worker, self.stage.outputs)
        return can_fetch and self.scaling.admits(worker)

    def task_of(self, attempt: Attempt) -> Task | None:
        return self.stage.task_of(attempt) if self.stage else None

    def unique_name(self) -> str:
        return f"{self._attempt_prefix}-{next(self._attempts)}"

    def add_output(self, output: MapOutput, worker: Worker | None) -> None:
        stage = self.stage
        if stage is None or output.stage != stage.id:
            return
        if worker and not output.bundle:
            if worker.id in stage.outputs.handed_over:
                return
            self.roster.enlist(worker.id)
        digest = stage.shuffle_digest
        if stage.add_output(output, output.bundle or worker or ""):
            self.may_have_useless_attempts = True
            self.notify("a map gave other output when it ran again, so the reduces start again")
        if stage.shuffle_digest != digest:
            self._record_times()
        self._check_limits(output.tally)

    def add_inventory(self, outputs: Iterable[MapOutput], worker: Worker) -> None:
        if not (stage := self.stage):
            return
        done = stage.maps.done
        for output in outputs:
            self.add_output(output, worker)
        if worker.id in self._lost:
            self._lost.remove(worker.id)
            self.notify(f"{worker} is back; maps that need not run again: {stage.maps.done - done}")

    def add_part(self, task: Task, part: Part) -> None:
        assert self.stage
        self.stage.add_part(task, part)
        self._check_limits(part.tally)
        self._move_on_if_done()

    def add_sample(self, task: Task, sample: Sample) -> None:
        assert isinstance(self.stage, SamplingStage)
        self.stage.add_sample(task, sample)
        self._move_on_if_done()

    def add_restored(self, task: Task, restored: Restored) -> None:
        assert isinstance(self.stage, RestoringStage)
        execution, skip = self._execution, self.stage.skip
        if not restored.is_whole:
            self._reusing.note_damage(skip.restorations[task.index].copy)
            self._enter_current_node()
            return
        task.tasks.finish(task)
        if task.tasks.complete:
            needed = needed_folders(execution, execution.current())
            self._reusing.adopt(skip)
            execution.unroll()
            self._release(needed)
            self._enter_after(skip.nodes.values())

    def end_preflight(self, preflight: Preflight) -> None:
        self._enter(State.OPENING)
        self._emit(Open(self.job.id, preflight))

    def note_success(self, work: Work, worker: Worker, has_skipped: bool) -> None:
        if self._execution.ledger.idle_restarts:
            self._record(Progressed())
        self.retries.note_success(work.task, worker, has_skipped)
        if charges := work.task.charges:
            text = f"{work.attempt} succeeded after a failure: {charges[-1].failure.summary}"
            self.notify_sparingly(text, "success")

    def note_failure(self, work: Work, worker: Worker, failure: Failure) -> None:
        self._emit(Log(self.job.id, f"{work.attempt} failed on {worker}: {failure.message}"))
        self.tracker.note_retry(failure)
        self._fail_if(self.retries.charge_failure(work.task, worker, failure))
        if self.stage and (delay := self.retries.budget_of(work.task).backoff):
            self.notify_sparingly(f"trying again in {delay:g} s: {failure.summary}", "retry")

    def note_damage(self, work: Work, map: int, failure: Failure) -> None:
        assert self.stage
        # Many reduces meet the same damage, and the map may run again before the last reports it.
        if self.stage.outputs.are_as_given(work.assignment):
            if isinstance(holder := self.stage.outputs.holder_of(map), str):
                self.stage.lose_outputs(holder)
            else:
                self.stage.lose_output(map)
            self.notify(f"{failure.summary}; it is made again")
            self._fail_if(self.retries.charge_loss(self.stage.maps.all[map], failure))

    def note_loss(self, task: Task, attempt: Attempt) -> None:
        message = f"{attempt} was running when its worker died{MEMORY_HINT}"
        self.tracker.note_retry(failure := Failure(Reason.WORKERS_LOST, message))
        self._fail_if(self.retries.charge_loss(task, failure))

    def note_exclusion(self, worker: Worker, complaint: str) -> None:
        if self.stage:
            self.retries.forgive(self.stage.current_tasks(), worker)
            self.notify(complaint)

    def note_handover(self, worker: Worker) -> None:
        assert self.stage
        self.stage.outputs.retiring[worker] = False
        if worker in self.stage.outputs.handovers:
            self._end_handover(worker)

    def _end_handover(self, worker: Worker) -> None:
        """What is not in storage by now is lost."""
        assert self.stage
        self.stage.outputs.handovers.pop(worker, None)
        self.stage.outputs.handed_over.add(worker.id)
        if lost := self.stage.lose_outputs(worker):
            self.notify(f"{worker} could not hand over {lost} finished maps, which run again")

    def lose_worker(self, worker: Worker, date: float) -> None:
        self.tracker.lost_workers += not worker.leaving
        if self.stage and self.roster.discharge(worker.id):
            self.history.note_departure(worker.id, worker.leaving, date)
            how = "left" if worker.leaving else "was lost"
            self.stage.outputs.handovers.pop(worker, None)
            self.stage.outputs.retiring.pop(worker, None)
            if lost := self.stage.lose_outputs(worker):
                self._lost.add(worker.id)
            self.notify(f"{worker} {how}; finished maps to run again: {lost}")

    def notify(self, text: str) -> None:
        self.tracker.post(text)
        self._emit(Log(self.job.id, text))

    def notify_sparingly(self, text: str, topic: str, seconds: int = NOTICE_SECONDS) -> None:
        if self._health.now >= self._next_notices.get(topic, 0):
            self._next_notices[topic] = self._health.now + seconds
            self.notify(text)

    def _record(self, entry: Entry) -> None:
        self._execution.ledger.apply(entry)
        if self.state is not State.PREFLIGHT:
            self._emit(Record(self.job.id, entry))

    def _record_times(self) -> None:
        """Call this beside another entry, so that it costs no write of its own."""
        for entry in self.tracker.timekeeper.take_entries(self.date):
            self._record(entry)

    def _enter(self, state: State, stage: Stage | None = None) -> None:
        self.state, self.stage, self.may_have_useless_attempts = state, stage, True
        self.tracker.stage = stage or self.tracker.stage
        self.scaling.enter(stage)

    def _enter_current_node(self) -> None:
        self._enter(State.RUNNING, self._reusing.next_stage(self.unique_name))

    def _enter_after(self, taken_over: Iterable[NodeLedger]) -> None:
        self._enter_current_node()
        for node in taken_over:
            self._check_limits(node.tally())
        self._move_on_if_done()

    def _release(self, needed: set[str], copies: tuple[str, ...] = ()) -> None:
        """Releases those of the `needed` folders that the current node does not need."""
        retained = needed_folders(self._execution, self._execution.current())
        self._record(Retained(tuple(sorted(retained))))
        self._emit(Release(self.job.id, tuple(sorted(needed - retained)), copies))

    def _move_on_if_done(self) -> None:
        if not (self.stage and self.stage.done):
            return
        execution, done = self._execution, self.stage.node
        self._record(NodeDone(done.id))
        self._record_times()
        needed = needed_folders(execution, done)
        execution.unroll()
        if execution.current().id != done.id:
            self._release(needed, self._reusing.outdated_by(done))
            self._enter_current_node()
        elif execution.exhausted_loop:
            error = execution.exhausted_loop.error()
            self._fail_if(Failure(error.reason, error.message))
        else:
            self._enter(State.CLOSING)
            self._emit(Publish(self.job.id, execution))

    def _check_limits(self, latest: Tally) -> None:
        self._counter_names.update(name for name in latest.counters if not is_built_in(name))
        self._fail_if(limits.check_counters(self._counter_names))
        if self.stage and latest.skipped:
            skipped = max(self.stage.skipped, len(latest.skipped))
            self._fail_if(limits.check_skipped(skipped, self.job.limits, str(latest.skipped[-1])))

    def _fail_if(self, failure: Failure | None) -> None:
        if failure and self.stage:
            if failure.reason.is_of_user_code:
                node = self.stage.node
                self._record(CodeFailed(node.writes_for or node.step.name, self.job.allowances))
            self._enter(State.CLOSING)
            self._emit(Abandon(self.job.id, failure))
