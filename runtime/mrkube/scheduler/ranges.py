"""The `range` partitioner: which splits to sample, and the boundaries that the samples give."""

from collections.abc import Sequence

from mrkube.model.attempt import Sample

# With this many keys each, partitions differ from the mean by 5% or so.
KEYS_PER_PARTITION = 400
MAX_KEYS = 400_000
# Sorted input needs a few sampled splits in each partition's range.
SPLITS_PER_PARTITION = 8
MIN_SPLITS = 64
# A split may have a greater share of the pairs than of the bytes.
MARGIN = 4


def splits_to_sample(splits: int, partitions: int) -> list[int]:
    count = min(splits, max(MIN_SPLITS, SPLITS_PER_PARTITION * partitions))
    return [(2 * number + 1) * splits // (2 * count) for number in range(count)]


def sample_size(share: float, tasks: int, partitions: int) -> int:
    """How many keys to draw from a split that has this share of the sampled bytes."""
    keys = min(KEYS_PER_PARTITION * partitions, MAX_KEYS)
    return max(16, min(int(keys * min(1, MARGIN * share)), MAX_KEYS // tasks))


def boundaries(samples: Sequence[Sample], partitions: int) -> tuple[bytes, ...]:
    """The first key of each partition but the first."""
    keys = sorted((key, sample.weight) for sample in samples for key in sample.keys)
    total = sum(weight for _, weight in keys)
    chosen: list[bytes] = []
    below = 0
    for key, weight in keys:
        while len(chosen) < below * partitions // total:
            chosen.append(key)
        below += weight
    return tuple(chosen)
