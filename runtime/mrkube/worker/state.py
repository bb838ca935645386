"""What a worker tells its coordinator, and what it does about the answers.

Events go in and instructions come out. It has no clock and no I/O, so the simulation drives the
same code as a real worker does. Any message may be lost, late or repeated.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from msgspec import Struct

from mrkube.model.attempt import Assignment, LiveProgress, MapOutput, Trouble
from mrkube.model.job import Job
from mrkube.model.messages import (
    Failed,
    Finished,
    Heartbeat,
    Holding,
    Inventory,
    Orders,
    Receipt,
    Running,
    TaskReply,
    TaskRequest,
    Turn,
)
from mrkube.model.pools import Capacity
from mrkube.version import __version__


class Answered(Struct, frozen=True):
    """The coordinator's answer to what a slot said in this turn."""

    turn: Turn
    answer: TaskReply | Receipt


class Ended(Struct, frozen=True):
    turn: Turn
    report: Finished | Failed | None  # None if the attempt was stopped as unwanted


class Dialled(Struct, frozen=True):
    """A new stream of heartbeats begins, perhaps to a coordinator that knows nothing of us."""


class ToldToLeave(Struct, frozen=True):
    pass


class HandedOver(Struct, frozen=True):
    stage: str | None


class Indexed(Struct, frozen=True):
    holding: Holding
    succeeded: bool


Event = Orders | Answered | Ended | Dialled | ToldToLeave | HandedOver | Indexed


class Run(Struct, frozen=True):
    """The worker answers with `Ended`, even if the attempt is stopped."""

    running: Running
    job: Job
    assignment: Assignment


class Stop(Struct, frozen=True):
    slot: int


class Speak(Struct, frozen=True):
    """The slot has a new message for the coordinator."""

    slot: int


class Beat(Struct, frozen=True):
    """The next heartbeat should not wait."""


class Unload(Struct, frozen=True):
    job: str


class Drop(Struct, frozen=True):
    stage: str


class HandOver(Struct, frozen=True):
    """The worker answers with `HandedOver`."""

    stage: str | None  # None stands for all, since the worker is leaving.


class Index(Struct, frozen=True):
    """The worker answers with `Indexed`."""

    holding: Holding


Instruction = Run | Stop | Speak | Beat | Unload | Drop | HandOver | Index


@dataclass
class _Slot:
    turn: Turn
    job: Job | None = None  # the latest, which the coordinator need not send again
    running: Running | None = None  # from its assignment until the coordinator has heard of its end
    report: Finished | Failed | None = None


class WorkerState:
    def __init__(self, name: str, capacity: Capacity, host: str = "", pod: str = "") -> None:
        self._capacity = capacity
        self._host = host
        self._pod = pod
        self._name = name
        self._slots = [_Slot(Turn(name, number, 0)) for number in range(capacity.slots)]
        self._owes_inventory = True
        self._handovers: dict[str, bool] = {}  # by stage, whether it is over
        # By stage, the name of its latest holding and, once known, whether that has its index.
        self._indexes: dict[str, tuple[str, bool | None]] = {}
        self.leaving = False
        self.has_left = False

    def message_of(self, number: int) -> TaskRequest | Finished | Failed | None:
        """What the slot should say now, and go on saying until an answer changes that."""
        slot = self._slots[number]
        if slot.running or self.leaving:
            return slot.report
        return TaskRequest(slot.turn, slot.job.id if slot.job else "")

    def heartbeat(
        self,
        address: str,
        stages: dict[str, str],
        inventory: Callable[[], tuple[MapOutput, ...]],
        jobs: Iterable[str] = (),
        troubles: Iterable[Trouble] = (),
        live_progress: Iterable[LiveProgress] = (),
    ) -> Heartbeat:
        owed, self._owes_inventory = self._owes_inventory or self.has_left, False
        return Heartbeat(
            self._name,
            address,
            __version__,
            running=tuple(slot.running for slot in self._slots if slot.running),
            stages=stages,
            inventory=Inventory(inventory()) if owed else None,
            leaving=self.leaving,
            handed_over=tuple(stage for stage, is_over in self._handovers.items() if is_over),
            jobs=tuple(jobs),
            host=self._host,
            troubles=tuple(troubles),
            indexed={name: has for name, has in self._indexes.values() if has is not None},
            capacity=self._capacity,
            pod=self._pod,
            live_progress=tuple(live_progress),
        )

    def handle(self, event: Event) -> list[Instruction]:
        match event:
            case Answered():
                return self._on_answer(self._slots[event.turn.slot], event)
            case Ended():
                slot = self._slots[event.turn.slot]
                slot.report = event.report
                return [Speak(event.turn.slot)] if event.report else self._next_turn(slot, None)
            case Orders():
                return self._on_orders(event)
            case Dialled():
                self._owes_inventory = True
                return []
            case ToldToLeave():
                self.leaving = True
                return [*self._stop(lambda running: True), Beat(), HandOver(None)]
            case Indexed(holding, succeeded):
                if self._indexes.get(holding.stage) == (holding.name, None):
                    self._indexes[holding.stage] = holding.name, succeeded
                return [Beat()]
            case HandedOver():
                self._owes_inventory = True
                self.has_left |= event.stage is None
                if event.stage in self._handovers:
                    self._handovers[event.stage] = True
                return [Beat()]

    def _on_answer(self, slot: _Slot, event: Answered) -> list[Instruction]:
        answer = event.answer
        if event.turn != slot.turn:
            return []
        if isinstance(answer, Receipt):
            return self._next_turn(slot, answer.assignment) if answer.heard else []
        return [] if slot.running else self._begin(slot, answer.assignment)

    def _next_turn(self, slot: _Slot, assignment: Assignment | None) -> list[Instruction]:
        slot.turn, slot.running, slot.report = slot.turn.next(), None, None
        return self._begin(slot, assignment) or [Speak(slot.turn.slot)]

    def _begin(self, slot: _Slot, assignment: Assignment | None) -> list[Instruction]:
        if assignment is None or self.leaving:
            return []
        slot.job = assignment.job or slot.job
        assert slot.job
        slot.running = Running(slot.turn, assignment.attempt)
        return [Run(slot.running, slot.job, assignment)]

    def _on_orders(self, orders: Orders) -> list[Instruction]:
        begun = [stage for stage in orders.hand_over if stage not in self._handovers]
        self._handovers |= dict.fromkeys(begun, False)
        for stage in orders.drop:
            self._handovers.pop(stage, None)
            self._indexes.pop(stage, None)
        known = {name for name, _ in self._indexes.values()}
        new = [holding for holding in orders.index if holding.name not in known]
        self._indexes |= {holding.stage: (holding.name, None) for holding in new}
        # The order comes again if the news of a handover was lost.
        self._owes_inventory |= orders.send_inventory or any(
            map(self._handovers.get, orders.hand_over)
        )
        return [
            *self._stop(lambda running: running.attempt.id in orders.kill),
            *map(Unload, orders.unload),
            *map(Drop, orders.drop),
            *map(Index, new),
            *map(HandOver, begun),
            *([Beat()] if orders.send_inventory else ()),
        ]

    def _stop(self, is_unwanted: Callable[[Running], bool]) -> list[Instruction]:
        return [
            Stop(slot.turn.slot)
            for slot in self._slots
            if slot.running and not slot.report and is_unwanted(slot.running)
        ]
