"""What the page shows. It stays small whatever the size of the job."""

import heapq
from collections.abc import Callable, Iterable

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from mrkube.model.advice import over_rounds, timing_of
from mrkube.model.attempt import Failure, Kind, Part, Skipped, Tally
from mrkube.model.history import LoopView, Pace, StepView, Timeline, View
from mrkube.model.job import FOLDS, IDENTITY
from mrkube.model.measures import HEAVY_KEYS, HeavyKey, Measures, add_measures
from mrkube.model.messages import Phase, Progress
from mrkube.model.report import Timing

MAX_COLUMNS = 120
MAX_COUNTERS = 500
MAX_SKIPPED = 100
MAX_NAME = 300
MAX_TEXT = 8000
MAX_MESSAGE = 28_000  # A message may quote a whole record.
# A part stands out if it has this many times the median's amount, and enough pairs to matter.
SKEW = 2
SKEWED_PAIRS = 100


class Spread(Struct, frozen=True):
    """An amount over a step's parts."""

    columns: list[int | None]  # the largest among `width` neighbours, if any is known yet
    width: int
    total: int
    median: int
    largest: int
    largest_part: int
    is_skewed: bool = False


class Key(Struct, frozen=True):
    text: str
    values: int
    part: int
    is_exact: bool = True  # Until the key's part is written, `values` is a lower bound.


class StepSnapshot(Struct, frozen=True):
    name: str
    round: int
    mapper: str
    reducer: str | None
    # With a combiner or a fold, reducers get fewer values than mappers gave.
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
    is_reused: bool = False
    is_current: bool = False
    timing: Timing = Timing()
    sources: tuple[str, ...] = ()
    after: tuple[str, ...] = ()
    only_writes: bool = False
    writes: str | None = None
    loop: LoopView | None = None


class Snapshot(Struct, frozen=True):
    id: str
    name: str
    version: str
    phase: Phase
    output: str  # A trial has none.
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
    earlier: int = 0  # the milliseconds from the job's start to `began`
    percent: int | None = None  # of the current maps or reduces
    estimate: str | None = None
    skipped: list[Skipped] = []
    skipped_left_out: int = 0
    page: str = ""  # where this is saved, which only a live page's last snapshot can tell


# It raises `Unreachable` if there is nothing to show for now.
Source = Callable[[], Snapshot]


def snapshot_of(view: View) -> Snapshot:
    """This takes longer the more parts there are, so call it outside the event loop."""
    status = view.status
    names = sorted(status.counters, key=lambda name: (name.startswith("mrkube."), name))
    failures = [replace(each, failure=_abridged(each.failure)) for each in view.timeline.failures]
    running = [msgspec.msgpack.decode(u.tally, type=Tally) for u in view.live_progress if u.tally]
    skipped = list(dict.fromkeys([*view.skipped, *(s for each in running for s in each.skipped)]))
    estimate = status.estimate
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
        steps=[_step(step, [tally.measures for tally in running]) for step in view.steps],
        timeline=replace(view.timeline, failures=failures),
        counters=[(_clip(name, MAX_NAME), status.counters[name]) for name in names[:MAX_COUNTERS]],
        counters_left_out=len(names[MAX_COUNTERS:]),
        notices=[notice.text for notice in status.notices],
        warnings=list(status.warnings),
        failure=status.failure and _abridged(status.failure),
        earlier=round(1000 * (view.began - (view.started or view.began))),
        percent=estimate.percent if estimate and not estimate.preliminary else None,
        estimate=str(estimate) if estimate else None,
        skipped=skipped[:MAX_SKIPPED],
        skipped_left_out=len(skipped[MAX_SKIPPED:]),
        page=status.output and status.page,
    )


def _step(view: StepView, running: list[Measures]) -> StepSnapshot:
    step = view.step
    code, count = step.streaming or step, view.reduces.total or view.maps.total
    current = [] if view.current is None else [add_measures([*view.current, *running])]
    measures = over_rounds([*view.measures, *current])
    reduced = view.parts if step.shuffles else {}
    sizes = {number: part.size for number, part in view.parts.items()}
    values = {
        number: part.tally.built_in(step.name, Kind.REDUCE, "input_pairs")
        for number, part in reduced.items()
    }
    # For parts that are not written yet, the heavy keys come from the maps' measures.
    awaited = [key for each in current for key in each.heavy_keys if key.part not in reduced]
    for key in awaited:
        values[key.part] = values.get(key.part, 0) + key.values
    spread = _spread(values, count, values.__getitem__)
    if spread and awaited:
        total = max(spread.total, measures.values)
        is_skewed = spread.is_skewed or spread.largest > max(SKEWED_PAIRS, SKEW * total / count)
        median = spread.median if reduced else (total - spread.largest) // max(1, count - 1)
        spread = replace(
            spread, total=total, median=min(median, spread.median), is_skewed=is_skewed
        )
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
        sizes=_spread(sizes, count, lambda number: view.parts[number].pairs),
        values=spread,
        keys=_heaviest(reduced, awaited),
        reuse=_clip(view.reuse.describe(step.name), MAX_TEXT) if view.reuse else None,
        is_reused=view.reuse is not None and not view.reuse.redone_because,
        is_current=view.current is not None,
        timing=timing_of(step, view.reads_input, view.reduces.total, measures, view.clocks),
        sources=view.sources,
        after=view.after,
        only_writes=view.only_writes,
        writes=view.writes,
        loop=view.loop,
    )


def _map_code(view: StepView) -> str:
    if view.only_writes:
        return f"writes {view.writes}"
    if view.step.streaming:
        return view.step.streaming.mapper or IDENTITY
    return ", ".join(view.mappers) or view.step.mapper


def _spread(amounts: dict[int, int], parts: int, pairs_in: Callable[[int], int]) -> Spread | None:
    if not amounts:
        return None
    width = -(-parts // MAX_COLUMNS)
    columns = [
        max((amounts[n] for n in range(first, first + width) if n in amounts), default=None)
        for first in range(0, parts, width)
    ]
    ordered = sorted(amounts.values())
    median, largest = ordered[(len(ordered) - 1) // 2], ordered[-1]
    largest_part = max(amounts, key=amounts.__getitem__)
    is_skewed = largest >= SKEW * median and pairs_in(largest_part) >= SKEWED_PAIRS
    return Spread(columns, width, sum(ordered), median, largest, largest_part, is_skewed)


def _heaviest(parts: dict[int, Part], awaited: Iterable[HeavyKey]) -> list[Key]:
    """A key is in one part only, and each part lists as many keys as are shown."""
    keys = [
        Key(k.text, k.values, number) for number, part in parts.items() for k in part.heavy_keys
    ]
    keys += (Key(key.text, key.values, key.part, is_exact=False) for key in awaited)
    return heapq.nsmallest(HEAVY_KEYS, keys, key=lambda key: (-key.values, key.part))


def _abridged(failure: Failure) -> Failure:
    message, output = _clip(failure.message, MAX_MESSAGE), _clip(failure.log_tail, MAX_TEXT)
    return Failure(failure.reason, message, log_tail=output)


def _clip(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most // 2]} … {text[-most // 2 :]}"
