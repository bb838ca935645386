"""Finds the rows of a CSV file that start in a piece, even if quotes hold line breaks.

Whether a line starts within quotes depends on all that comes before it. So a stretch before the
piece is scanned both ways. One way soon meets a quote that cannot be, or joins the other, or makes
a row that is longer than the limit. Failing that, the file is scanned from its header. Nothing is
guessed.
"""

import codecs
import sys
from collections.abc import Callable, Iterator
from typing import BinaryIO

from mrkube.formats.records import MAX_RECORD, too_long
from mrkube.kernel import RowScanner, count_lines
from mrkube.model.job import Input, Piece

BLOCK_BYTES = 1 << 20
_LOOKS_BACK = 1 << 16, 2 << 20, MAX_RECORD + (2 << 20)
_PEEK_BYTES = 1 << 12

# Its argument says whether the scan starts within quotes.
NewScanner = Callable[[bool], RowScanner]

# By file and dialect, the end of the last piece that this process read, and the next row's start.
_reached: dict[object, tuple[int, int]] = {}


def can_be_scanned(input: Input) -> bool:
    """Whether a byte that looks like a quote, a delimiter or a line end always is one."""
    name = codecs.lookup(input.encoding).name
    is_ascii = f"{input.delimiter}{input.quote}".isascii() and input.encoding_errors != "ignore"
    is_plain = name.startswith(("utf-8", "ascii", "iso8859", "cp125", "euc"))
    return is_plain and is_ascii and input.escape in (None, input.quote or '"')


def count_line_ends(data: bytes) -> int:
    """In CSV, a CR ends a line even without an LF."""
    return count_lines(data) + (data.count(b"\r") - data.count(b"\r\n") if b"\r" in data else 0)


def lines_before(file: BinaryIO, piece: Piece) -> int:
    """One more than the line ends before the piece's preceding byte, where its own count starts."""
    count, last = 1, b""
    for start in range(0, piece.start, BLOCK_BYTES):
        block = last + file.read(min(BLOCK_BYTES, piece.start - start))
        count += count_line_ends(block) - count_line_ends(last := block[-1:])
    return count


class Cuts:
    def __init__(self, file: BinaryIO, piece: Piece, input: Input, scanner: NewScanner) -> None:
        self._file = file
        self._piece = piece
        self._scanner = scanner
        self._key = piece.location, piece.stamp, input

    def first_row(self, floor: int) -> int:
        """Where the piece's first row starts. The file's first row starts at `floor`."""
        start = self._piece.start
        asked, found = _reached.get(self._key, (0, floor))
        known = found if asked <= start else floor
        # A compressed file is scanned as it is unpacked, since there is no going back in it.
        for size in _LOOKS_BACK if self._piece.size < sys.maxsize else ():
            if start - size > known and (scanner := self._scanner_at(start - size, start)):
                return self._skip(scanner, start, start)
        return self._skip(self._scanner(False), known, start)

    def blocks(self, start: int) -> Iterator[bytes]:
        """Blocks of whole rows, from the row at `start` to the last that starts in the piece."""
        scanner, end = self._scanner(False), self._piece.end
        while start < end:
            block = bytearray()
            for data in self._read(scanner, start, min(start + BLOCK_BYTES, end)):
                block += data
                if len(block) > MAX_RECORD + 2 * BLOCK_BYTES:
                    yield bytes(block)  # Parsing the block may give a more exact error.
                    raise too_long(0)
            if not block:
                break
            yield bytes(block)
            start += len(block)
        _reached.clear()
        if not self._piece.is_whole:
            _reached[self._key] = end, start

    def _scanner_at(self, start: int, end: int) -> RowScanner | None:
        """A scanner that has read up to `end`, if these bytes leave no doubt of its state there."""
        self._file.seek(start)
        start += len(line := self._file.readline(end - start))
        if not line.endswith(b"\n"):
            return None
        outside, inside = self._scanner(False), self._scanner(True)
        for at in range(start, end, BLOCK_BYTES):
            block = self._file.read(min(BLOCK_BYTES, end - at))
            for scanner in outside, inside:
                scanner.scan(block, sys.maxsize)
        is_too_long = end - start > MAX_RECORD and not inside.has_ended_row
        if outside.state == inside.state:
            return outside
        if outside.is_valid == (inside.is_valid and not is_too_long):
            return None
        return outside if outside.is_valid else inside

    def _skip(self, scanner: RowScanner, start: int, goal: int) -> int:
        return start + sum(map(len, self._read(scanner, start, goal)))

    def _read(self, scanner: RowScanner, start: int, goal: int) -> Iterator[bytes]:
        """Reads up to the first row that starts at `goal` or later, or else to the file's end."""
        while True:
            self._file.seek(start)
            block = self._file.read(min(abs(goal - start), BLOCK_BYTES) + _PEEK_BYTES)
            end = scanner.scan(block, goal - start)
            yield block if end < 0 else block[:end]
            if end >= 0 or not block:
                return
            start += len(block)
