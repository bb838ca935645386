"""A job's attempts over time, in bounded memory and at a constant cost per attempt."""

from collections import Counter, deque
from typing import TypeVar

from msgspec.structs import replace

from mrkube.model.attempt import Attempt, Failure, Kind, Skipped, Tally
from mrkube.model.history import (
    Departure,
    Ending,
    FailedAttempt,
    Lane,
    Origin,
    Pace,
    Span,
    Timeline,
)

# Ordinary attempts are kept for the first slots, and merged when there are too many.
MAX_LANES = 256
MAX_SPANS = 6000
# Retries, backups, and failed or lost attempts are notable, and are never merged. Of those, and of
# departures and failures, only the latest are kept.
MAX_NOTABLE = 1000
MAX_DEPARTURES = 200
MAX_FAILED_ATTEMPTS = 50
MAX_SKIPPED = 100

SlotId = tuple[str, int]  # a worker, and one of its slots
T = TypeVar("T")


class History:
    def __init__(self, began: float) -> None:
        self.began = began
        self.paces: dict[tuple[str, Kind], Pace] = {}
        self._running: dict[SlotId, tuple[Attempt, Origin, int]] = {}
        self._lanes: dict[SlotId, list[Span]] = {}
        self._room = MAX_SPANS
        self._longest_merged = -1  # the most milliseconds that a merged span may cover
        self._notable: deque[tuple[SlotId, Span]] = deque(maxlen=MAX_NOTABLE)
        self._departures: deque[Departure] = deque(maxlen=MAX_DEPARTURES)
        self._failures: deque[FailedAttempt] = deque(maxlen=MAX_FAILED_ATTEMPTS)
        self._left_out: Counter[str] = Counter()
        self.skipped: dict[Skipped, None] = {}  # by attempts that then failed

    def since(self, date: float) -> int:
        return max(0, round((date - self.began) * 1000))

    def start(self, slot: SlotId, attempt: Attempt, origin: Origin, date: float) -> None:
        now = self.since(date)
        self._running[slot] = attempt, origin, now
        if (attempt.step, attempt.kind) not in self.paces:
            self.paces[attempt.step, attempt.kind] = Pace()
        if len(self._lanes) < MAX_LANES:
            self._lanes.setdefault(slot, [])

    def end(self, slot: SlotId, ending: Ending, date: float) -> None:
        span = _span(*self._running.pop(slot), ending, self.since(date))
        pace = self.paces[span.step, span.kind]
        pace.finished += ending is Ending.FINISHED
        pace.failed += ending is Ending.FAILED
        if _is_notable(span):
            self._keep(self._notable, (slot, span), "notable")
        elif slot in self._lanes:
            self._add(self._lanes[slot], span)
            if self._room <= 0:
                self._coarsen(span.end)
        else:
            self._left_out["ordinary"] += 1

    def note_input(self, attempt: Attempt, tally: Tally) -> None:
        pace = self.paces[attempt.step, attempt.kind]
        records = "input_pairs" if attempt.kind is Kind.REDUCE else "input_records"
        pace.records += tally.built_in(attempt.step, attempt.kind, records)
        pace.size += tally.built_in(attempt.step, attempt.kind, "input_bytes")

    def note_failure(self, worker: str, attempt: Attempt, failure: Failure, date: float) -> None:
        failed = FailedAttempt(str(attempt), worker, self.since(date), failure)
        self._keep(self._failures, failed, "failures")
        if len(self.skipped) < MAX_SKIPPED:
            self.skipped |= dict.fromkeys(failure.skipped)

    def note_departure(self, worker: str, announced: bool, date: float) -> None:
        self._keep(self._departures, Departure(worker, self.since(date), announced), "departures")

    def timeline(self, date: float) -> Timeline:
        now = self.since(date)
        lanes = {slot: spans.copy() for slot, spans in self._lanes.items()}
        for slot, span in self._notable:
            lanes.setdefault(slot, []).append(span)
        for slot, (attempt, origin, start) in self._running.items():
            if slot in lanes or origin in _SECOND_TRIES:
                lanes.setdefault(slot, []).append(
                    _span(attempt, origin, start, Ending.RUNNING, now)
                )
        return Timeline(
            [Lane(*slot, spans) for slot, spans in lanes.items()],
            list(self._departures),
            list(self._failures),
            dict(self._left_out),
        )

    def _keep(self, latest: deque[T], item: T, name: str) -> None:
        if len(latest) == latest.maxlen:
            self._left_out[name] += 1
        latest.append(item)

    def _add(self, lane: list[Span], span: Span) -> None:
        last = lane[-1] if lane else None
        if (
            last
            and span.end - last.start <= self._longest_merged
            and _merge_key(last) == _merge_key(span)
        ):
            count, busy = last.count + span.count, last.busy + span.busy
            lane[-1] = replace(last, end=span.end, count=count, busy=busy)
        else:
            lane.append(span)
            self._room -= 1

    def _coarsen(self, now: int) -> None:
        """Merges similar adjacent spans up to a new length limit, to free about half the room."""
        self._longest_merged = now * len(self._lanes) * 4 // MAX_SPANS
        self._room = MAX_SPANS
        for slot, spans in self._lanes.items():
            self._lanes[slot] = []
            for span in spans:
                self._add(self._lanes[slot], span)
        # Spans of different kinds never merge, and may fill the room. Extra room then keeps this
        # method from running after every attempt.
        self._room = max(self._room, (MAX_SPANS - self._room) // 2)


_SECOND_TRIES = Origin.RETRY, Origin.BACKUP


def _span(attempt: Attempt, origin: Origin, start: int, ending: Ending, now: int) -> Span:
    end = max(start, now)  # the date may have been set back
    return Span(attempt.step, attempt.kind, origin, ending, attempt.index, start, end, end - start)


def _is_notable(span: Span) -> bool:
    return span.origin in _SECOND_TRIES or span.ending in (Ending.FAILED, Ending.LOST)


def _merge_key(span: Span) -> tuple[str, Kind, Origin, Ending]:
    return span.step, span.kind, span.origin, span.ending
