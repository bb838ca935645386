"""Cuts a node's largest splits finer, so that its maps can keep all slots busy.

How long a record takes is unknown, so even a small split may be hours of work. The cuts follow from
the node and the sizes of what it reads, and from nothing else.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from msgspec.structs import replace

from mrkube.model.job import IDENTITY, PARTITION_BYTES, Node, Piece, Split, size_of

SPLIT_BYTES = 64 << 20
# A split with more than 1/DOMINANT of its node's bytes could hold the node up.
DOMINANT = 12
# Such splits are cut to a size at which the whole node would have this many splits, or up to twice
# as many.
FINE_SPLITS = 32
SMALLEST_BYTES = 512
SMALLEST_WITHOUT_MAPPER = 1 << 20
# Each map copies its broadcasts, and all of them together should copy no more than this.
_MOST_COPIED = 64 << 20


class MapInput(NamedTuple):
    edge: int  # which of the node's sources the pieces come from
    pieces: Split
    origin: int  # which of the node's splits it has been cut from


def cut(piece: Piece, count: int) -> Iterator[Piece]:
    size = piece.end - piece.start
    for start, end in pairwise(piece.start + size * at // count for at in range(count + 1)):
        yield replace(piece, start=start, end=end)


def cut_finer(node: Node, splits: Sequence[tuple[int, Split]], broadcast: int) -> list[MapInput]:
    """Each split comes with the index of its source. `broadcast` is in bytes."""
    total = sum(size_of(split) for _, split in splits)
    # The parts of an output are those of the step that it is written from.
    only_writes = node.writes_for and not node.step.shuffles
    # Streaming steps are not cut finer, since a program takes too long to start.
    most = 1 if node.step.streaming else max(1, min(FINE_SPLITS, _MOST_COPIED // (broadcast + 1)))
    inputs: list[MapInput] = []
    for origin, (edge, split) in enumerate(splits):
        finer = [split]
        if split and not only_writes and all(piece.can_be_cut for piece in split):
            has_mapper = node.sources[edge].mapper != IDENTITY
            smallest = SMALLEST_BYTES if has_mapper else SMALLEST_WITHOUT_MAPPER
            density = most / total if DOMINANT * size_of(split) > total else 0
            if len(split) == 1 or (density and most > 1 and size_of(split) >= 2 * smallest):
                finer = [(each,) for p in split for each in cut(p, _count(p, density, smallest))]
        inputs += (MapInput(edge, pieces, origin) for pieces in finer)
    return inputs


def pack(splits: Iterable[Split]) -> Iterator[Split]:
    """Joins neighbours, for as long as they are together no larger than a partition."""
    pieces: list[Piece] = []
    size = 0
    for split in splits:
        if pieces and size + size_of(split) > PARTITION_BYTES:
            yield tuple(pieces)
            pieces, size = [], 0
        pieces += split
        size += size_of(split)
    if pieces:
        yield tuple(pieces)


def is_small(splits: Sequence[tuple[int, Split]]) -> bool:
    """Whether the splits together are about the size of one full split, or less."""
    return round(sum(size_of(split) for _, split in splits) / SPLIT_BYTES) <= 1


def _count(piece: Piece, splits_per_byte: float, smallest: int) -> int:
    """A power of two, which divides evenly among slots, and seldom changes as an input grows."""
    size = piece.end - piece.start
    wanted = 1 << max(0, round(size * splits_per_byte) - 1).bit_length()
    by_size = round(size / SPLIT_BYTES) if piece.input is None else 1  # The plan has cut inputs.
    return max(1, by_size, min(wanted, size, size * piece.expansion // 100 // smallest))
