"""Where a step's time has gone, and what its author could do about it."""

from collections.abc import Iterable, Iterator, Mapping

from msgspec.structs import replace

from mrkube.model.attempt import Kind
from mrkube.model.job import FOLDS, IDENTITY, Step
from mrkube.model.measures import Clock, Measures, add_measures
from mrkube.model.report import Timing

# Amounts below these are too small to give advice about.
_SECONDS = 2
_VALUES = 1000
_SPILLED_BYTES = 32 << 20
_VALUES_A_KEY = 10


def over_rounds(measures: Iterable[Measures]) -> Measures:
    """Adds up the measures of a step's nodes.

    Each round of a loop has the same keys, so only the latest round's key statistics are kept.
    """
    measures = list(measures)
    latest = next((each for each in reversed(measures) if each.values), Measures())
    return replace(
        add_measures(measures),
        values=latest.values,
        keys=latest.keys,
        heavy_keys=latest.heavy_keys,
        reduced_keys=max((each.reduced_keys for each in measures), default=0),
    )


def timing_of(
    step: Step, reads_input: bool, partitions: int, measures: Measures, clocks: Mapping[str, Clock]
) -> Timing:
    seconds = measures.time_by_activity()
    scale = measures.busy / (sum(measures.seconds.values()) or 1)
    return Timing(
        {phase: clock.ms / 1000 for phase, clock in clocks.items()},
        seconds,
        {line: round(time * scale, 3) for line, time in measures.lines.items()},
        tuple(_advice(step, reads_input, partitions, measures, seconds, clocks)),
    )


def _advice(
    step: Step,
    reads_input: bool,
    partitions: int,
    measures: Measures,
    seconds: Mapping[str, float],
    clocks: Mapping[str, Clock],
) -> Iterator[str]:
    code = step.streaming or step
    lacks_combiner = code.reducer not in (None, IDENTITY, *FOLDS) and not (
        code.combiner or step.join
    )
    heavy = [key for key in measures.heavy_keys if key.values > max(_VALUES, measures.values / 2)]
    for key in heavy:
        yield (
            f"the key {key.text} has {key.values / measures.values:.0%} of the values, and only one"
            " reduce can take them; drop or split that key in the mapper"
            + (", or add a combiner" if lacks_combiner else "")
        )
    for phase, clock in clocks.items():
        remedy = None
        if phase == Kind.MAP.name.lower():
            remedy = _remedy_for_idle_maps(reads_input)
        elif phase == Kind.REDUCE.name.lower() and measures.reduced_keys and not heavy:
            remedy = _remedy_for_idle_reduces(partitions, measures.reduced_keys, clock.peak_slots)
        if remedy and clock.ms >= 1000 * _SECONDS and clock.idle_slots > 0.4 * clock.slots:
            share = clock.idle_slots / clock.slots
            yield f"slots stood idle for {share:.0%} of the time of its {phase}s; {remedy}"
    if measures.spilled >= _SPILLED_BYTES:
        yield (
            f"{measures.spilled / 1e6:,.0f} MB of buckets did not fit in the memory of its maps or"
            " its reduces, and went to disk; give the workers more memory, or yield less"
        )
    could_combine = lacks_combiner and not (step.sort_values or heavy)
    is_worth_it = seconds.get("shuffle", 0) >= max(_SECONDS / 2, measures.busy / 4)
    if could_combine and is_worth_it and measures.values >= _VALUES_A_KEY * measures.keys > 0:
        yield (
            f"a map sends {measures.values / measures.keys:,.0f} values for each key; if the"
            " reducer can work on partial results, a combiner would shrink the shuffle by as much"
        )


def _remedy_for_idle_maps(reads_input: bool) -> str:
    if reads_input:
        return (
            "too few maps had the work, so look for slow records, a large input.splitSize or a file"
            " that cannot be cut"
        )
    return (
        "too few maps had the work; unless some records are slow, the step that it reads should"
        " make more parts, by its partitions or, without a reducer, by a lower input.splitSize"
    )


def _remedy_for_idle_reduces(partitions: int, keys: int, slots: int) -> str:
    if keys < slots:
        return f"it has too few keys to keep {slots:,} slots busy"
    if partitions < slots:
        return f"raise the step's partitions from {partitions:,} to {4 * slots:,} or so"
    return (
        f"its {partitions:,} reduces had uneven shares of the work, so look for a slow key or an"
        " uneven partitioner; without either, raise the step's partitions"
    )
