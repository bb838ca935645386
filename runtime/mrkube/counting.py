"""Counters and rounds, as user code sees them. They do no harm outside a task, as in a test."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple

Counts = dict[str, int | float]

MAX_COUNTERS = 1000  # of a task
# Each task of a later step is sent all of the job's counters.
MAX_JOB_COUNTERS = 10_000
MAX_NAME = 200
MAX_COUNT = 2**53  # counters travel as doubles, as JSON's readers take them


class CounterLimit(ValueError):
    """A task has counted too much. Which record meets the limit depends on the splits."""


class Earlier(NamedTuple):
    """The counters and the rounds that the job had finished before an attempt began."""

    totals: Counts
    by_step: dict[str, Counts]
    rounds: int


_counts: Counts = {}
_earlier = Earlier({}, {}, 0)
_beat: Callable[[], None] | None = None
# The steps whose counters this process has asked for, and may have kept; "" stands for the totals.
steps_read: set[str] = set()


def count(name: str, n: int | float = 1) -> None:
    """Adds to a counter of the job. Each task counts once, however often it ran."""
    if name not in _counts:
        if not (isinstance(name, str) and name.isprintable() and 0 < len(name) <= MAX_NAME):
            raise ValueError(f"a counter's name must be text of 1 to {MAX_NAME} characters")
        if is_built_in(name):
            raise ValueError("the names of counters that start with mrkube. are mrkube's own")
        if len(_counts) >= MAX_COUNTERS:
            raise CounterLimit(
                f"a task may have {MAX_COUNTERS} counters; yield pairs to count more"
            )
    total = _counts.get(name, 0) + (n if type(n) is int else float(n + 0))
    if not abs(total) <= MAX_COUNT:
        error = CounterLimit if abs(n) <= MAX_COUNT else ValueError
        raise error(f"the counter {name} would be {total}, which is not within ±2**53")
    _counts[name] = total
    if _beat:
        _beat()


def counters(step: str | None = None) -> Counts:
    """The totals of the steps before this one.

    Given a step's name, they are those of its latest finished round, and empty before there is one.
    """
    if step is None:
        steps_read.add("")
        return _earlier.totals.copy()
    if (latest := _earlier.by_step.get(step)) is not None:
        steps_read.add(step)
        return latest.copy()
    if _beat:
        raise ValueError(f"there is no step {step!r}; the job has {', '.join(_earlier.by_step)}")
    return {}


def round() -> int:
    """Which round of its loop this is, from 1. Outside a loop it is 1."""
    return _earlier.rounds + 1


@contextmanager
def counted(earlier: Mapping[str, Counts] = {}, round: int = 1) -> Iterator[Counts]:
    """For a unit test: the dict holds what is counted within the block.

    There, `counters` gives the `earlier` steps' counters, by their names, and `round` this round.
    """
    global _counts, _earlier
    totals: Counter[str] = Counter()
    for counts in earlier.values():
        totals.update(counts)
    before = _counts, _earlier
    _counts, _earlier = {}, Earlier(dict(totals), dict(earlier), round - 1)
    try:
        yield _counts
    finally:
        _counts, _earlier = before


def is_built_in(name: str) -> bool:
    return name.startswith("mrkube.")


def begin(earlier: Earlier, beat: Callable[[], None]) -> Counts:
    """Starts an attempt's counters from nothing, and returns the dict that will hold them."""
    global _counts, _earlier, _beat
    _counts, _earlier, _beat = {}, earlier, beat
    return _counts
