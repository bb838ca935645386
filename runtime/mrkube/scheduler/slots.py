"""Which slot runs which attempt, however late or often its messages come."""

from collections import OrderedDict, defaultdict
from collections.abc import Iterator, Mapping

from mrkube.model.attempt import Attempt
from mrkube.model.history import Ending
from mrkube.model.messages import Running, Turn
from mrkube.scheduler.health import Health
from mrkube.scheduler.job import ScheduledJob, State
from mrkube.scheduler.tasks import Task
from mrkube.scheduler.workers import Slot, Work, Worker


class Slots:
    def __init__(
        self, jobs: Mapping[str, ScheduledJob], workers: Mapping[str, Worker], health: Health
    ) -> None:
        self._jobs = jobs
        self._workers = workers
        self._health = health
        self.idle: OrderedDict[Slot, None] = OrderedDict()
        self.busy: defaultdict[Task, list[Slot]] = defaultdict(list)
        self.date = 0.0  # of the event being handled, for the jobs' histories

    def of_turn(self, turn: Turn) -> Slot | None:
        worker = self._workers.get(turn.worker)
        if worker and turn.slot not in worker.slots:
            worker.slots[turn.slot] = Slot(worker, turn.slot)
        return worker.slots[turn.slot] if worker else None

    def begin_turn(self, slot: Slot, turn: Turn) -> None:
        self.idle.pop(slot, None)
        if slot.work:
            self.vacate(slot)
        slot.turn = turn.number

    def recognise(self, running: Running) -> Slot | None:
        """The slot, if its attempt is wanted. Adopts an unknown attempt, as after a restart."""
        slot = self.of_turn(running.turn)
        if slot is None or self.is_opening(running.attempt.job):
            return None
        if running.turn.number > slot.turn:
            self.begin_turn(slot, running.turn)
            if task := self.task_of(running.attempt):
                self.occupy(slot, Work(running.attempt, task, self._health.now))
        return slot if slot.work and slot.work.attempt == running.attempt else None

    def task_of(self, attempt: Attempt) -> Task | None:
        return self._jobs[attempt.job].task_of(attempt) if attempt.job in self._jobs else None

    def occupy(self, slot: Slot, work: Work) -> None:
        slot.work = work
        self.busy[work.task].append(slot)
        job, origin = self._jobs[work.attempt.job], work.task.tasks.start(work.task)
        job.history.start(slot.id, work.attempt, origin, self.date)
        job.roster.enlist(slot.worker.id)

    def vacate(self, slot: Slot, ending: Ending = Ending.STOPPED) -> Work:
        work, slot.work = slot.work, None
        assert work
        self.busy[work.task].remove(slot)
        if not self.busy[work.task]:
            del self.busy[work.task]
        work.task.tasks.stop(work.task)
        if job := self._jobs.get(work.attempt.job):
            job.history.end(slot.id, ending, self.date)
        return work

    def of_job(self, job: ScheduledJob) -> Iterator[Slot]:
        slots = (slot for slots in self.busy.values() for slot in slots)
        return (slot for slot in slots if slot.work and slot.work.attempt.job == job.job.id)

    def is_opening(self, job: str) -> bool:
        return job in self._jobs and self._jobs[job].state is State.OPENING
