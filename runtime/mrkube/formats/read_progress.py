"""An estimate of how much of a split lies before the record that a mapper has in hand."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import BinaryIO

from mrkube.formats.pieces import Member
from mrkube.formats.records import Batch, Block
from mrkube.kernel import Gauge
from mrkube.model.job import Piece, size_of


class ReadProgress:
    def __init__(self, split: Sequence[Piece]) -> None:
        self._size = max(1, size_of(tuple(split)))
        self._is_in_archive = False
        self._piece = range(0)  # where the current piece lies among the split's bytes
        self._file: BinaryIO | None = None
        self._extent = range(0)  # the piece's offsets in that file or, without one, its records
        # The bytes before the latest block and after it, its first record, and how many it has.
        self._block = 0.0, 0.0, 1, 0

    def note_piece(self, piece: Piece) -> None:
        """An archive's members are no pieces of the split: the archive's own file is followed."""
        self._is_in_archive = isinstance(piece, Member)
        if not self._is_in_archive:
            start, size = self._piece.stop, piece.end - piece.start
            self._piece, self._block = range(start, start + size), (start, start, 1, 0)
            self.follow(None, range(0))

    def follow(self, file: BinaryIO | None, extent: range) -> None:
        if not self._is_in_archive:
            self._file, self._extent = file, extent

    @contextmanager
    def paused(self) -> Iterator[None]:
        """While a member is read from a copy, its archive's position tells nothing."""
        file, extent, end = self._file, self._extent, self._block[1]
        self._file, self._extent, self._block = None, range(0), (end, end, 1, 0)
        yield
        self._file, self._extent = file, extent
        self.note_position()

    def note_position(self) -> None:
        """For bytes that have been read without being cut into records."""
        self.note_block(Block(1, []))

    def note_block(self, records: Block | Batch) -> None:
        first = records.first if isinstance(records, Block) else next(iter(records.numbers), 1)
        count, start = len(records.records), self._block[1]
        # A stream cannot tell its position, and may have been closed.
        with suppress(OSError, ValueError, ZeroDivisionError):
            reached = self._file.tell() if self._file else first + count
            share = min(1, (reached - self._extent.start) / len(self._extent))
            self._block = (
                start,
                max(start, self._piece.start + share * len(self._piece)),
                first,
                count,
            )

    def share_at(self, gauge: Gauge) -> float:
        """The share of the split that is done, from 0 to 1. Any thread may call this."""
        start, end, first, count = self._block
        _, record = gauge.place or (0, 0)
        within = min(1, max(0, abs(record) - first) / count) if count else 0
        return (start + within * (end - start)) / self._size
