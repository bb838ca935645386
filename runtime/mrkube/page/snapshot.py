"""What the page shows. It stays small whatever the size of the job."""

import heapq
from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

from mrkube.model.attempt import HEAVY_KEYS, Failure, Kind, Part
from mrkube.model.history import Pace, StepView, Timeline, View
from mrkube.model.job import FOLDS, IDENTITY
from mrkube.model.messages import Phase, Progress

MAX_COLUMNS = 120
MAX_COUNTERS = 500
MAX_NAME = 300
MAX_TEXT = 8000


class Spread(Struct, frozen=True):
    """An amount over a step's parts."""

    columns: list[int | None]  # the largest among `width` neighbours, if any is written yet
    width: int
    total: int
    median: int
    largest: int
    largest_part: int


class Key(Struct, frozen=True):
    text: str
    values: int
    part: int


class StepSnapshot(Struct, frozen=True):
    name: str
    round: int
    mapper: str
    reducer: str | None
    # With either, reducers get fewer values than mappers gave.
    combines: bool
    folds: bool
    maps: Progress
    reduces: Progress
    map_pace: Pace | None
    reduce_pace: Pace | None
    sizes: Spread | None
    values: Spread | None
    keys: list[Key]
    reuse: str | None = None


class Snapshot(Struct, frozen=True):
    id: str
    name: str
    version: str
    phase: Phase
    output: str
    began: float
    now: int
    resumed: bool
    workers: int
    steps: list[StepSnapshot]
    timeline: Timeline
    counters: list[tuple[str, int | float | None]]  # JSON has no infinity
    counters_left_out: int
    notices: list[str]
    warnings: list[str]
    failure: Failure | None


# It raises `Unreachable` if there is nothing to show for now.
Source = Callable[[], Snapshot]


def snapshot_of(view: View) -> Snapshot:
    """Its time grows with the parts, so call it outside the event loop."""
    status = view.status
    names = sorted(status.counters, key=lambda name: (name.startswith("mrkube."), name))
    failures = [replace(each, failure=_abridged(each.failure)) for each in view.timeline.failures]
    return Snapshot(
        id=status.id,
        name=status.name,
        version=status.version,
        phase=status.phase,
        output=status.output,
        began=view.began,
        now=view.now,
        resumed=view.resumed,
        workers=status.workers,
        steps=[_step(step) for step in view.steps],
        timeline=replace(view.timeline, failures=failures),
        counters=[(_clip(name, MAX_NAME), status.counters[name]) for name in names[:MAX_COUNTERS]],
        counters_left_out=len(names[MAX_COUNTERS:]),
        notices=[notice.text for notice in status.notices],
        warnings=list(status.warnings),
        failure=status.failure and _abridged(status.failure),
    )


def _step(view: StepView) -> StepSnapshot:
    step = view.step
    code, count = step.streaming or step, view.reduces.total or view.maps.total
    reduced = view.parts if step.shuffles else {}
    sizes = {number: part.size for number, part in view.parts.items()}
    values = {
        number: part.tally.built_in(step.name, Kind.REDUCE, "input_pairs")
        for number, part in reduced.items()
    }
    return StepSnapshot(
        name=step.name,
        round=view.round,
        mapper=_clip(_map_code(view), MAX_NAME),
        reducer=code.reducer and _clip(code.reducer, MAX_NAME),
        combines=bool(code.combiner),
        folds=step.reducer in FOLDS,
        maps=view.maps,
        reduces=view.reduces,
        map_pace=view.map_pace,
        reduce_pace=view.reduce_pace,
        sizes=_spread(sizes, count),
        values=_spread(values, count),
        keys=_heaviest(reduced),
        reuse=_clip(view.reuse.describe(step.name), MAX_TEXT) if view.reuse else None,
    )


def _map_code(view: StepView) -> str:
    if view.writes:
        return f"writes {view.writes}"
    if view.step.streaming:
        return view.step.streaming.mapper or IDENTITY
    return ", ".join(view.mappers) or view.step.mapper


def _spread(amounts: dict[int, int], parts: int) -> Spread | None:
    if not amounts:
        return None
    width = -(-parts // MAX_COLUMNS)
    columns = [
        max((amounts[n] for n in range(first, first + width) if n in amounts), default=None)
        for first in range(0, parts, width)
    ]
    ordered = sorted(amounts.values())
    median = ordered[(len(ordered) - 1) // 2]
    largest_part = max(amounts, key=amounts.__getitem__)
    return Spread(columns, width, sum(ordered), median, ordered[-1], largest_part)


def _heaviest(parts: dict[int, Part]) -> list[Key]:
    """Exact, since a key is in one part only, and each part names as many as are shown."""
    keys = (
        Key(key.text, key.values, number)
        for number, part in parts.items()
        for key in part.heavy_keys
    )
    return heapq.nsmallest(HEAVY_KEYS, keys, key=lambda key: (-key.values, key.part))


def _abridged(failure: Failure) -> Failure:
    message, output = _clip(failure.message, MAX_TEXT), _clip(failure.log_tail, MAX_TEXT)
    return Failure(failure.reason, message, log_tail=output)


def _clip(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most // 2]} … {text[-most // 2 :]}"
