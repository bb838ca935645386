"""The parts that one step writes for the next: blocks of pairs, each with a size and a checksum.

A last block lists where all blocks start, so that a part can be read from its middle. A block's
pairs count as spread evenly over its bytes, and each belongs to the piece in which it then starts.
"""

import struct
from bisect import bisect_right
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from math import ceil
from typing import BinaryIO

from zlib_ng.zlib_ng import crc32

from mrkube.formats.blocks import is_table, pairs_in, table_in
from mrkube.formats.records import Batch, Block, Unreadable
from mrkube.kernel import CorruptData
from mrkube.model.job import ARROW, Input, Piece

# A block is decoded whole, even by a piece that has only some of it. A small one wastes little, and
# its objects stay in the processor's cache.
BLOCK_BYTES = 32 << 10
_HEADER = struct.Struct(">II")
_OFFSET = struct.Struct(">Q")
# A checksum starts from the kind of its block, so that a stretch of zeros is no valid block.
_PAIRS, _OFFSETS = 1, 2


@contextmanager
def framing(write: Callable[[bytes], object]) -> Iterator[Callable[[bytes], None]]:
    offsets = [0]

    def take(block: bytes, kind: int = _PAIRS) -> None:
        write(_HEADER.pack(len(block), crc32(block, kind)) + block)
        offsets.append(offsets[-1] + _HEADER.size + len(block))

    yield take
    if len(offsets) > 1:
        take(b"".join(map(_OFFSET.pack, offsets)), _OFFSETS)  # The last offset is this block's.


def read_pairs(file: BinaryIO, piece: Piece, input: Input) -> Iterator[Block | Batch]:
    """With the `batch_format` arrow, the tables that a whole part has kept stay tables."""
    number = 1
    for start, end, block in _read_blocks(file, piece):
        if input.batch_format == ARROW and is_table(block) and piece.is_whole:
            table = table_in(block)
            yield Batch(range(number, number := number + len(table)), table)
            continue
        try:
            pairs = pairs_in(block)
        except CorruptData as error:  # such as for a class that this process does not have
            raise Unreadable(str(error), number) from None
        pairs = pairs[_own_share(piece, start, end, len(pairs))]
        yield Block(number, pairs)
        number += len(pairs)


def _read_blocks(file: BinaryIO, piece: Piece) -> Iterator[tuple[int, int, bytes]]:
    """The blocks that overlap the piece, each with its start and its end."""
    start = _first_block(file, piece) if piece.start else 0
    file.seek(start)
    while start < piece.end:
        kind, block = _read_block(file, piece.size - start)
        end = start + _HEADER.size + len(block)
        if (kind == _OFFSETS) != (end == piece.size):
            raise _damaged()
        if kind == _PAIRS:
            yield start, end, block
        start = end


def _own_share(piece: Piece, start: int, end: int, pairs: int) -> slice:
    """Which of the pairs in the block from `start` to `end` belong to the piece."""

    def before(offset: int) -> int:
        return max(0, ceil(pairs * (offset - start) / (end - start)))

    return slice(before(piece.start), before(piece.end))


def _first_block(file: BinaryIO, piece: Piece) -> int:
    file.seek(max(0, piece.size - _OFFSET.size))
    start = min(int.from_bytes(file.read(_OFFSET.size)), piece.size)
    file.seek(start)
    kind, block = _read_block(file, piece.size - start)
    if kind != _OFFSETS:
        raise _damaged()
    offsets: list[int] = [offset for (offset,) in _OFFSET.iter_unpack(block)]
    return offsets[bisect_right(offsets, piece.start) - 1]


def _read_block(file: BinaryIO, left: int) -> tuple[int, bytes]:
    size, checksum = _HEADER.unpack(file.read(_HEADER.size).ljust(_HEADER.size, b"\xff"))
    if _HEADER.size + size > left:
        raise _damaged()
    block = file.read(size)
    for kind in _PAIRS, _OFFSETS:
        if crc32(block, kind) == checksum:
            return kind, block
    raise _damaged()


def _damaged() -> Unreadable:
    return Unreadable("the earlier step's part is damaged; remove the output and run again")
