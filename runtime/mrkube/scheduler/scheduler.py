"""Decides what runs where. Events go in and instructions come out: it has no clock and no I/O."""

from collections import defaultdict

from mrkube.model import Reason
from mrkube.model.attempt import Failure, Trouble
from mrkube.model.history import Ending
from mrkube.model.messages import (
    Failed,
    Finished,
    Heartbeat,
    Orders,
    Running,
    TaskRequest,
)
from mrkube.scheduler.events import (
    Assign,
    Bounded,
    Cancelled,
    Closed,
    Disconnect,
    Disconnected,
    Event,
    Instruction,
    Log,
    Opened,
    Order,
    Outage,
    Submitted,
    Thawed,
    Tick,
)
from mrkube.scheduler.health import Health
from mrkube.scheduler.job import ScheduledJob, State
from mrkube.scheduler.links import Links, Remedy
from mrkube.scheduler.slots import Slots
from mrkube.scheduler.statuses import Statuses
from mrkube.scheduler.tasks import Task
from mrkube.scheduler.workers import Slot, Work, Worker

SILENCE_SECONDS = 10


class Scheduler:
    def __init__(self) -> None:
        self.jobs: dict[str, ScheduledJob] = {}  # oldest first
        self.workers: dict[str, Worker] = {}
        self._health = Health(self.workers)
        self.slots = Slots(self.jobs, self.workers, self._health)
        self.statuses = Statuses(self.jobs, self.workers, self.slots, self._health)
        self._links = Links(self.workers, self._health)
        self._deadlines: dict[str, float] = {}
        self._instructions: list[Instruction] = []

    @property
    def now(self) -> float:
        return self._health.now

    def handle(self, event: Event, date: float = 0) -> list[Instruction]:
        """The date, in seconds since 1970, only goes into history. No decision depends on it."""
        self.slots.date = date
        for job in self.jobs.values():
            job.date = date
        match event:
            case TaskRequest():
                self._on_request(event)
            case Finished():
                self._on_finished(event)
            case Failed():
                self._on_failed(event)
            case Heartbeat():
                self._on_heartbeat(event)
            case Disconnected():
                self._on_disconnected(event.worker)
            case Tick():
                self._on_tick(event.seconds)
            case Thawed():
                self._on_thawed()
            case Submitted():
                self._on_submitted(event)
            case Cancelled() if event.job in self.jobs:
                self.jobs[event.job].end(Failure(Reason.CANCELLED, "the job was cancelled"))
            case Bounded() if event.job in self.jobs:
                self.jobs[event.job].scaling.bounds = event.least, event.most
            case Outage():
                self.jobs[event.job].note_outage(event.trouble)
            case Opened():
                self._on_opened(event)
            case Closed():
                self._on_closed(event)
        self._dispatch()
        instructions = self._instructions.copy()
        self._instructions.clear()
        return instructions

    def can_hear(self, running: Running) -> bool:
        """Whether a report would be understood now. If not, the worker must repeat it later."""
        return running.turn.worker in self.workers and not self.slots.is_opening(
            running.attempt.job
        )

    # Jobs

    def _on_submitted(self, event: Submitted) -> None:
        job, emit = event.job, self._instructions.append
        self.jobs[job.id] = ScheduledJob(job, emit, self._health, self._links, self.slots.date)
        if job.deadline_seconds:
            self._deadlines[job.id] = self.now + job.deadline_seconds - event.age

    def _enforce_deadlines(self) -> None:
        for name in [name for name, due in self._deadlines.items() if self.now >= due]:
            job, _ = self.jobs[name], self._deadlines.pop(name)
            message = f"the job did not end within {job.job.deadline_seconds} s"
            trouble = self.statuses.trouble_of(job)
            message += f"; {trouble.message}" if trouble else " (activeDeadlineSeconds)"
            job.end(Failure(Reason.DEADLINE_EXCEEDED, message))

    def _on_opened(self, event: Opened) -> None:
        self.jobs[event.execution.job.id].open(event)
        self._request_inventories()

    def _on_thawed(self) -> None:
        for job in self._running_jobs():
            job.roster.await_all()
        self._request_inventories()

    def _request_inventories(self) -> None:
        for worker in self.workers.values():
            worker.owes_inventory = True
            self._order(worker)

    def _on_closed(self, event: Closed) -> None:
        job = self.jobs.pop(event.job)
        self._deadlines.pop(event.job, None)
        self.statuses.note_closed(job, event)
        self._kill_useless_attempts()

    def _running_jobs(self) -> list[ScheduledJob]:
        return [job for job in self.jobs.values() if job.stage]

    # Attempts

    def _on_request(self, request: TaskRequest) -> None:
        slot = self.slots.of_turn(request.turn)
        if slot is None or slot.worker.leaving or request.turn.number < slot.turn:
            return
        if request.turn.number > slot.turn:
            self.slots.begin_turn(slot, request.turn)
        if slot.work is None:  # An assignment may have been withdrawn before the slot received it.
            slot.job = request.job
            self.slots.idle[slot] = None
        elif slot.work.assignment:
            self._instructions.append(Assign(request.turn, slot.work.assignment))

    def _on_finished(self, event: Finished) -> None:
        if not (slot := self.slots.recognise(event.running)):
            return
        work = self.slots.vacate(slot, Ending.FINISHED)
        job = self.jobs[work.attempt.job]
        if result := event.part or event.output:
            job.history.note_input(work.attempt, result.tally)
        if work.assignment:
            work.task.tasks.time(self.now - work.started)
        job.note_success(work, slot.worker, has_skipped=bool(result and result.tally.skipped))
        self._links.note_success(slot.worker, work.assignment.sources if work.assignment else ())
        for worker, complaint in self._health.note_success(slot.worker, work.task):
            self._note_exclusion(worker, complaint)
        if event.part:
            job.add_part(work.task, event.part)
        elif event.sample:
            job.add_sample(work.task, event.sample)
        elif event.output:
            job.add_output(event.output, slot.worker)
        elif event.preflight:
            job.end_preflight(event.preflight)
        elif event.restored:
            job.add_restored(work.task, event.restored)
        self._kill_useless_attempts_of(work.task)

    def _on_failed(self, event: Failed) -> None:
        if not (slot := self.slots.recognise(event.running)):
            return
        failure, worker = event.failure, slot.worker
        if failure.reason is Reason.FETCH_FAILED:
            self._on_failed_fetch(self.slots.vacate(slot, Ending.LOST), worker, failure)
            return
        work = self.slots.vacate(slot, Ending.FAILED)
        job = self.jobs[work.attempt.job]
        job.history.note_failure(worker.id, work.attempt, failure, self.slots.date)
        self._note_exclusion(worker, self._health.note_failure(worker, failure))
        job.note_failure(work, worker, failure)

    def _on_failed_fetch(self, work: Work, worker: Worker, failure: Failure) -> None:
        """A failed fetch is never counted against the reduce."""
        job = self.jobs[work.attempt.job]
        assert job.stage
        self._instructions.append(Log(job.job.id, f"{work.attempt} failed: {failure.message}"))
        if failure.damaged is not None:
            job.note_damage(work, failure.damaged, failure)
        elif peer := self.workers.get(failure.unreachable or ""):
            match self._links.note_failure(worker, peer, job.stage.outputs):
                case Remedy.HAND_OVER:
                    self._order(peer)
                    job.notify(f"{worker} cannot fetch from {peer}, which goes by storage")
                case Remedy.EXCLUDE:
                    self._note_exclusion(worker, self._health.exclude(worker, failure))

    def _note_exclusion(self, worker: Worker, complaint: str | None) -> None:
        for job in self.jobs.values() if complaint else ():
            job.note_exclusion(worker, complaint or "")

    def _kill_useless_attempts_of(self, task: Task) -> None:
        for slot in list(self.slots.busy.get(task, ())):
            if slot.work and self.slots.task_of(slot.work.attempt) is not task:
                self._order(slot.worker, kill=(self.slots.vacate(slot).attempt.id,))

    def _kill_useless_attempts(self) -> None:
        for task in list(self.slots.busy):
            self._kill_useless_attempts_of(task)

    def _dispatch(self) -> None:
        for job in self.jobs.values():
            if job.may_have_useless_attempts:
                job.may_have_useless_attempts = False
                self._kill_useless_attempts()
            for worker in job.order_indexes():
                self._order(worker)
            while self.slots.idle and (match := job.match(self.slots.idle)):
                self._start(job, *match)
            job.tracker.timekeeper.follow(job.stage, self.slots.date)

    def _start(self, job: ScheduledJob, task: Task, slot: Slot) -> None:
        assert job.stage
        del self.slots.idle[slot]
        assignment = job.stage.assign(task, job.unique_name(), with_job=slot.job != job.job.id)
        self.slots.occupy(slot, Work(assignment.attempt, task, self.now, assignment))
        self._instructions.append(Assign(slot.current_turn, assignment))

    def _back_up_stragglers(self) -> None:
        for task, (slot, *backups) in list(self.slots.busy.items()):
            assert slot.work
            job = self.jobs[slot.work.attempt.job]
            is_slow = task.tasks.is_straggling(self.now - slot.work.started)
            is_stuck = slot.work.trouble and slot.work.trouble.reason is Reason.STALLED
            if (
                self.slots.idle
                and not backups
                and job.job.limits.backups
                and (is_slow or is_stuck)
                and job.startable_tasks() is task.tasks
                and (spare := job.choose_backup(task, slot.worker, self.slots.idle))
                and (is_slow or spare.worker is not slot.worker)
            ):
                job.notify(f"{slot.work.attempt} is slow, and gets a second attempt")
                self._start(job, task, spare)

    def _preempt(self, job: ScheduledJob) -> None:
        tasks = job.startable_tasks()
        if tasks and (victim := job.retry_placement.choose_victim(tasks, self.slots.of_job(job))):
            attempt = self.slots.vacate(victim).attempt
            self._order(victim.worker, kill=(attempt.id,))
            job.notify(f"{attempt} makes way for a task that keeps failing on another worker")

    # Workers

    def _on_heartbeat(self, beat: Heartbeat) -> None:
        if not (worker := self.workers.get(beat.worker)):
            worker = Worker(beat.worker, beat.address, beat.host, 0, beat.capacity, beat.pod)
            self.workers[worker.id] = worker
            self._health.note_arrival(worker)
        worker.heard = self.now
        if beat.leaving:
            self._note_leaving(worker, beat)
        kill = [
            running.attempt.id
            for running in beat.running
            if not self.slots.recognise(running) and not self.slots.is_opening(running.attempt.job)
        ]
        if beat.inventory:
            self._take_inventory(worker, beat)
        for job in self._running_jobs():
            job.note_indexes(worker, beat.indexed)
        self._note_troubles(worker, beat.troubles)
        live_progress = {each.attempt: each for each in beat.live_progress}
        for work in (slot.work for slot in worker.slots.values() if live_progress and slot.work):
            work.live_progress = live_progress.get(work.attempt.id, work.live_progress)
        drop = [stage for stage, job in beat.stages.items() if not self._needs(job, stage)]
        unload = [job for job in beat.jobs if job not in self.jobs]
        self._order(worker, kill=tuple(kill), drop=tuple(drop), unload=tuple(unload))

    def _note_troubles(self, worker: Worker, troubles: tuple[Trouble, ...]) -> None:
        by_attempt = {trouble.attempt: trouble for trouble in troubles}
        for work in filter(None, (slot.work for slot in worker.slots.values())):
            before, work.trouble = work.trouble, by_attempt.get(work.attempt.id)
            if work.trouble and not (before and before.reason is work.trouble.reason):
                self.jobs[work.attempt.job].notify_sparingly(
                    work.trouble.message, work.trouble.reason
                )

    def _note_leaving(self, worker: Worker, beat: Heartbeat) -> None:
        """Requeues the attempts that a leaving worker has dropped, without waiting for it to go."""
        worker.leaving = True
        still_to_report = {running.turn.slot for running in beat.running}
        for slot in worker.slots.values():
            self.slots.idle.pop(slot, None)
            if slot.work and slot.number not in still_to_report:
                self.slots.vacate(slot)

    def _take_inventory(self, worker: Worker, beat: Heartbeat) -> None:
        assert beat.inventory
        worker.owes_inventory = False
        outputs = defaultdict(list)
        for output in beat.inventory.outputs:
            outputs[output.job].append(output)
        for name, job in self.jobs.items():
            job.add_inventory(outputs[name], worker)
        for job in self._running_jobs():
            if job.stage and job.stage.id in beat.handed_over:
                job.note_handover(worker)
            job.roster.note_rejoined(worker.id, self.now)
        self._kill_useless_attempts()

    def _needs(self, job_id: str, stage: str) -> bool:
        job = self.jobs.get(job_id)
        return job is not None and (
            job.state is State.OPENING or (job.stage is not None and job.stage.id == stage)
        )

    def _order(self, worker: Worker, **names: tuple[str, ...]) -> None:
        stages = [job.stage for job in self.jobs.values() if job.stage]
        index = tuple(filter(None, (stage.outputs.unindexed(worker) for stage in stages)))
        hand_over = tuple(stage.id for stage in stages if stage.outputs.is_handing_over(worker))
        orders = Orders(
            **names, send_inventory=worker.owes_inventory, hand_over=hand_over, index=index
        )
        if orders != Orders():
            self._instructions.append(Order(worker.id, orders))

    def _on_disconnected(self, worker_id: str) -> None:
        if worker_id not in self.workers:
            return
        for job in self.jobs.values():
            job.scaling.note_departure()
        worker = self.workers.pop(worker_id)
        self._health.note_departure(worker)
        self._links.forget(worker)
        for slot in worker.slots.values():
            self.slots.idle.pop(slot, None)
            if slot.work:
                work = self.slots.vacate(slot, Ending.STOPPED if worker.leaving else Ending.LOST)
                if not worker.leaving:
                    self.jobs[work.attempt.job].note_loss(work.task, work.attempt)
        for job in self.jobs.values():
            job.lose_worker(worker, self.slots.date)

    def _on_tick(self, seconds: float) -> None:
        self._health.now += seconds
        for worker in list(self.workers.values()):
            if self.now - worker.heard >= SILENCE_SECONDS:
                self._on_disconnected(worker.id)
                self._instructions.append(Disconnect(worker.id))
        self._enforce_deadlines()
        for job in self._running_jobs():
            job.tick(self.workers)
            for worker in () if job.roster.awaited else job.scaling.tick():
                self._order(worker)
        self._dispatch()
        for job in self._running_jobs():
            self._preempt(job)
            self.statuses.note_slots(job)
        self._back_up_stragglers()
