"""What tasks measure of themselves. It explains a job's speed, and has no bearing on its result."""

from collections import Counter
from collections.abc import Iterable

from msgspec import Struct

HEAVY_KEYS = 8
MAX_LINES = 30


class HeavyKey(Struct, frozen=True):
    text: str  # Different keys have different texts.
    values: int  # that reach the reducer
    part: int = 0  # the key's partition, if a map reports the key


class Measures(Struct, frozen=True):
    # By activity, such as "reading" or "mapper job:words". They are samples, and so may add up to
    # more or less than `busy` in a short task.
    seconds: dict[str, float] = {}
    busy: float = 0
    lines: dict[str, float] = {}  # samples of the seconds in the user's code, by its lines
    spilled: int = 0  # the bytes of buckets that did not fit in memory
    # These are of the pairs that maps send to the shuffle, if they are not folded.
    values: int = 0
    keys: int = 0  # A key counts once for each run that has it.
    heavy_keys: tuple[HeavyKey, ...] = ()  # heaviest first; their counts are lower bounds
    reduced_keys: int = 0  # the distinct keys that reduces have had

    def time_by_activity(self) -> dict[str, float]:
        """The seconds of each activity, longest first, scaled to add up to `busy`."""
        scale = self.busy / (sum(self.seconds.values()) or 1)
        return {name: round(t * scale, 3) for name, t in Counter(self.seconds).most_common()}


def add_measures(all: Iterable[Measures]) -> Measures:
    seconds: Counter[str] = Counter()
    lines: Counter[str] = Counter()
    heavy: Counter[tuple[str, int]] = Counter()
    busy, spilled, values, keys, reduced_keys = 0.0, 0, 0, 0, 0
    for each in all:
        if each.seconds:  # Most of many small tasks have no sample.
            seconds.update(each.seconds)
            lines.update(each.lines)
        for key in each.heavy_keys:
            heavy[key.text, key.part] += key.values
        busy, spilled = busy + each.busy, spilled + each.spilled
        values, keys = values + each.values, keys + each.keys
        reduced_keys += each.reduced_keys
    heavy_keys = tuple(HeavyKey(text, n, part) for (text, part), n in heavy.most_common(HEAVY_KEYS))
    top_lines: dict[str, float] = dict(lines.most_common(MAX_LINES))
    return Measures(dict(seconds), busy, top_lines, spilled, values, keys, heavy_keys, reduced_keys)


class Clock(Struct, frozen=True):
    """Wall-clock time in one phase of a step. A job is in one phase at a time."""

    ms: int = 0
    # These count a slot once for each of the scheduler's ticks.
    slots: int = 0
    idle_slots: int = 0
    peak_slots: int = 0

    def __add__(self, other: "Clock") -> "Clock":
        slots, idle_slots = self.slots + other.slots, self.idle_slots + other.idle_slots
        return Clock(self.ms + other.ms, slots, idle_slots, max(self.peak_slots, other.peak_slots))
