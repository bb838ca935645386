"""Workers and their slots, as far as the scheduler knows them."""

from dataclasses import dataclass, field

from mrkube.model.attempt import Assignment, Attempt
from mrkube.model.messages import Turn
from mrkube.scheduler.tasks import Task


@dataclass(eq=False)
class Worker:
    id: str
    address: str
    heard: float
    slots: dict[int, "Slot"] = field(default_factory=dict)
    owes_inventory: bool = True
    leaving: bool = False
    # Once a peer has failed to fetch from it, its buckets must be in storage by this time.
    handover_due: float | None = None
    handed_over: bool = False


@dataclass(eq=False)
class Work:
    """An attempt in a slot."""

    attempt: Attempt
    task: Task
    started: float
    assignment: Assignment | None = None  # to send again; none if a predecessor started it


@dataclass(eq=False)
class Slot:
    worker: Worker
    number: int
    turn: int = -1
    job: str = ""
    work: Work | None = None

    @property
    def seat(self) -> tuple[str, int]:
        return self.worker.id, self.number

    @property
    def current_turn(self) -> Turn:
        return Turn(self.worker.id, self.number, self.turn)
