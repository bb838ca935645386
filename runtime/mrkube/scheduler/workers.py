"""Workers and their slots, as far as the scheduler knows them."""

from dataclasses import dataclass, field

from mrkube.model.attempt import Assignment, Attempt, LiveProgress, Trouble
from mrkube.model.messages import Turn
from mrkube.model.pools import Capacity
from mrkube.scheduler.tasks import Task


@dataclass(eq=False)
class Worker:
    id: str
    address: str
    host: str
    heard: float
    capacity: Capacity
    pod: str
    slots: dict[int, "Slot"] = field(default_factory=dict)
    owes_inventory: bool = True
    leaving: bool = False
    # The peers that this worker has failed to fetch from, and when each first failed.
    cannot_reach: dict[str, float] = field(default_factory=dict)

    @property
    def is_busy(self) -> bool:
        return any(slot.work for slot in self.slots.values())

    def __str__(self) -> str:
        return f"the worker {self.id} ({self.host})" if self.host else f"the worker {self.id}"


@dataclass(eq=False)
class Work:
    """An attempt in a slot."""

    attempt: Attempt
    task: Task
    started: float
    assignment: Assignment | None = None  # to send again; none if a predecessor started it
    trouble: Trouble | None = None
    live_progress: LiveProgress | None = None


@dataclass(eq=False)
class Slot:
    worker: Worker
    number: int
    turn: int = -1
    job: str = ""
    work: Work | None = None

    @property
    def id(self) -> tuple[str, int]:
        return self.worker.id, self.number

    @property
    def current_turn(self) -> Turn:
        return Turn(self.worker.id, self.number, self.turn)
