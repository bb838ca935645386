"""Where a job's time has gone, as text."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from mrkube.model.job import step_label
from mrkube.model.report import Timing

_SHOWN_LINES = 10
_LEAST_SHARE = 0.005
_LEAST_SECONDS = 0.05  # A shorter step has too few samples.


def describe(steps: Sequence[tuple[str, Timing]]) -> Iterator[str]:
    """Leaves out the steps and the rows that are too small to matter."""
    total = sum(time for _, timing in steps for time in timing.slot_seconds.values())
    for name, timing in steps:
        if (busy := sum(timing.slot_seconds.values())) <= max(_LEAST_SECONDS, _LEAST_SHARE * total):
            continue
        wall = sum(timing.wall_seconds.values())
        yield f"{step_label(name)} took {wall:.2f} s, and {busy:.2f} s of its slots' time:"
        yield from _rows(timing.slot_seconds, busy)
        if lines := list(_rows(timing.lines, busy))[:_SHOWN_LINES]:
            yield "  of that, in your code:"
            yield from lines


def advice(steps: Iterable[tuple[str, Timing]]) -> Iterator[str]:
    return (f"in {step_label(name)}, {text}" for name, timing in steps for text in timing.advice)


def _rows(seconds: Mapping[str, float], busy: float) -> Iterator[str]:
    shown = ((name, time) for name, time in seconds.items() if time >= _LEAST_SHARE * busy)
    return (f"  {time / busy:4.0%} {time:8.2f} s  {name}" for name, time in shown)
