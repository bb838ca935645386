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


class SampledSplit(NamedTuple):
    number: int
    scale: float  # how many splits of its size it stands for


def splits_to_sample(sizes: Sequence[int], partitions: int) -> list[SampledSplit]:
    """Takes splits at even distances in bytes, so that a large one is never passed over.

    A small split counts as one of the mean size, since it may have as many pairs.
    """
    count = max(MIN_SPLITS, SPLITS_PER_PARTITION * partitions)
    if len(sizes) <= count:
        return [SampledSplit(index, 1) for index in range(len(sizes))]
    mean = max(1, sum(sizes) / len(sizes))
    lengths = [max(size, mean) for size in sizes]
    ends, distance = list(accumulate(lengths)), mean * len(sizes) / count
    points = ((point + 0.5) * distance for point in range(round(ends[-1] / distance)))
    chosen = {bisect(ends, point, hi=len(ends) - 1) for point in points}
    return [SampledSplit(index, max(1, distance / lengths[index])) for index in sorted(chosen)]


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
