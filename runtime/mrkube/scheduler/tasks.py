"""A step's maps, or its reduces: which are done, which run, and which are ready to."""

import math
from collections import OrderedDict
from collections.abc import Container
from dataclasses import dataclass
from typing import NamedTuple

from mrkube.model import Reason
from mrkube.model.attempt import Failure, Kind, Place
from mrkube.model.history import Origin
from mrkube.model.messages import Progress

BACKUP_AFTER_SECONDS = 10
STRAGGLER_FACTOR = 1.5


class Charge(NamedTuple):
    """A failed attempt, as it is counted against its task."""

    worker: str
    moment: int
    time: float
    failure: Failure
    counts: bool = True  # False if the worker was at fault, or the failure led to a skipped record.


@dataclass(eq=False, slots=True)
class Task:
    tasks: "Tasks"
    index: int
    done: bool = False
    attempts: int = 0  # running now
    origin: Origin = Origin.FIRST  # of the next attempt, unless that is a backup
    charges: tuple[Charge, ...] = ()
    last_resort_at: float = math.inf  # when only excluded workers were first left to try
    losses: int = 0
    was_just_lost: bool = False  # since it last failed
    suspect: Place | None = None  # where the last attempt crashed
    skip: tuple[Place, ...] = ()

    @property
    def needs_other_worker(self) -> bool:
        """Whether it has records that are skipped only if they fail on another worker too."""
        return bool(self.suspect or (self.charges and self.charges[-1].failure.suspects))

    @property
    def suspects(self) -> tuple[Place, ...]:
        """The records that are skipped if they fail in the next attempt too.

        An attempt that stopped for too many bad records may not have reached them.
        """
        failures = (charge.failure for charge in reversed(self.charges))
        return next(
            (f.suspects for f in failures if f.reason is not Reason.TOO_MANY_BAD_RECORDS), ()
        )

    def charges_on(self, worker: str) -> list[Charge]:
        return [charge for charge in self.charges if charge.worker == worker]

    def has_failed_on(self, worker: str) -> bool:
        return bool(self.charges_on(worker))


class Tasks:
    def __init__(self, kind: Kind, count: int, done: Container[int] = ()) -> None:
        self.kind = kind
        self.all = [Task(self, index, done=index in done) for index in range(count)]
        self.ready = OrderedDict((task, None) for task in self.all if not task.done)
        # Failed or lost tasks, which may have to wait, or to go to certain workers.
        self.retrying: dict[Task, None] = {}
        # By worker, the tasks that it has failed since it last finished one.
        self.failed_by: dict[str, dict[Task, Failure]] = {}
        self.done = count - len(self.ready)
        self.failed_attempts = 0
        self._seconds = 0.0
        self._timed = 0

    @property
    def complete(self) -> bool:
        return self.done == len(self.all)

    def first_ready(self) -> Task | None:
        return next(iter(self.ready), None)

    def start(self, task: Task) -> Origin:
        origin, task.origin = Origin.BACKUP if task.attempts else task.origin, Origin.RETRY
        task.attempts += 1
        self._dequeue(task)
        return origin

    def stop(self, task: Task) -> None:
        task.attempts -= 1
        self._requeue(task)

    def finish(self, task: Task) -> None:
        task.done, task.charges, task.last_resort_at = True, (), math.inf
        self.done += 1
        self._dequeue(task)

    def reopen(self, task: Task) -> None:
        task.done, task.origin = False, Origin.RERUN
        self.done -= 1
        self._requeue(task)

    def time(self, seconds: float) -> None:
        self._seconds += seconds
        self._timed += 1

    def is_straggling(self, seconds: float) -> bool:
        """Only a finished task can tell that another is slow."""
        usual = self._seconds / max(1, self._timed)
        return self.done > 0 and seconds >= max(BACKUP_AFTER_SECONDS, STRAGGLER_FACTOR * usual)

    def progress(self) -> Progress:
        running = len(self.all) - self.done - len(self.ready) - len(self.retrying)
        return Progress(self.done, running, len(self.all), self.failed_attempts)

    def note_setback(self, task: Task) -> None:
        """Moves a stopped task to `retrying`. Call this after counting its failure or loss."""
        self._dequeue(task)
        self._requeue(task)

    def _dequeue(self, task: Task) -> None:
        self.ready.pop(task, None)
        self.retrying.pop(task, None)

    def _requeue(self, task: Task) -> None:
        if task.done or task.attempts:
            return
        if task.charges or task.losses:
            self.retrying[task] = None
        else:
            self.ready[task] = None
            self.ready.move_to_end(task, last=False)
