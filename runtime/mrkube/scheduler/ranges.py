"""The `range` partitioner: which splits to sample, and the boundaries that the samples give."""

from bisect import bisect
from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import NamedTuple

from mrkube.model.attempt import Sample

# With this many keys each, partitions differ from the mean by 5% or so.
KEYS_PER_PARTITION = 400
MAX_KEYS = 400_000
# Sorted input needs a few sampled splits in each partition's range.
SPLITS_PER_PARTITION = 8
MIN_SPLITS = 64
# A split may have a greater share of the pairs than of the bytes.
MARGIN = 4


class Choice(NamedTuple):
    split: int
    scale: float  # how many splits of its size it stands for


def splits_to_sample(sizes: Sequence[int], partitions: int) -> list[Choice]:
    """Takes splits at even distances in bytes, so that a large one is never passed over."""
    count = max(MIN_SPLITS, SPLITS_PER_PARTITION * partitions)
    if len(sizes) <= count or not any(sizes):
        return [Choice(split, 1) for split in range(min(len(sizes), count))]
    ends = list(accumulate(sizes))
    distance = ends[-1] / count
    chosen = {bisect(ends, (number + 0.5) * distance) for number in range(count)}
    return [Choice(split, max(1, distance / sizes[split])) for split in sorted(chosen)]


def sample_size(share: float, tasks: int, partitions: int) -> int:
    """How many keys to draw from a split that stands for this share of the bytes."""
    keys = min(KEYS_PER_PARTITION * partitions, MAX_KEYS)
    return max(16, min(int(keys * min(1, MARGIN * share)), MAX_KEYS // tasks))


def boundaries(samples: Iterable[tuple[Sample, float]], partitions: int) -> tuple[bytes, ...]:
    """The first key of each partition but the first. Each sample comes with its split's scale."""
    keys = sorted((key, sample.weight * scale) for sample, scale in samples for key in sample.keys)
    total = sum(weight for _, weight in keys)
    chosen: list[bytes] = []
    below = 0.0
    for key, weight in keys:
        while len(chosen) < below * partitions // total:
            chosen.append(key)
        below += weight
    return tuple(chosen)
