"""How much of a split is behind the record that a mapper has in hand. It is only an estimate."""

from collections.abc import Sequence
from contextlib import suppress
from typing import BinaryIO

from mrkube.formats.records import Batch, Block
from mrkube.kernel import Gauge
from mrkube.model.job import Piece, size_of


class Position:
    def __init__(self, split: Sequence[Piece]) -> None:
        self._size = max(1, size_of(tuple(split)))
        self._paths = {piece.path for piece in split}
        self._piece: Piece | None = None
        self._file: BinaryIO | None = None
        self._before_piece = 0
        # The bytes before the latest block and after it, its first record, and how many it has.
        self._block = 0, 0, 1, 0

    def note_file(self, piece: Piece, file: BinaryIO) -> None:
        """Of an archive, whose members are no pieces of the split, it knows nothing."""
        if self._piece:
            self._before_piece += self._piece.end - self._piece.start
        self._piece, self._file = (piece, file) if piece.path in self._paths else (None, None)
        self._block = self._before_piece, self._before_piece, 1, 0

    def note_block(self, records: Block | Batch) -> None:
        if not (self._piece and self._file):
            return
        with suppress(OSError, ValueError):  # A stream cannot tell, and may have been closed.
            read = min(self._file.tell(), self._piece.end) - self._piece.start
            start, end = self._block[1], max(self._block[1], self._before_piece + read)
            if end == start:  # A reader may make several blocks of what it has read at once.
                start = self._block[0] + (end - self._block[0]) // 2
            first = records.first if isinstance(records, Block) else 1
            self._block = start, end, first, len(records.records)

    def share_at(self, gauge: Gauge) -> float:
        """Any thread may ask."""
        start, end, first, count = self._block
        _, record = gauge.place or (0, 0)
        within = min(1, max(0, abs(record) - first) / count) if count else 0
        return (start + within * (end - start)) / self._size
