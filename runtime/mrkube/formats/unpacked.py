"""A compressed file's contents as a file in which a piece can seek to its start.

Seeking means unpacking all that comes before. So a process keeps its place in the file from
one task to the next, and passes through the file once, however many of its pieces it maps.
"""

import io
import sys
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, BinaryIO

from msgspec.structs import replace

from mrkube.model.job import Piece

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

_BLOCK_BYTES = 1 << 18
# Readers go back to the first blocks for a header, and a little way back to find a record's start.
_FIRST_BLOCKS = 8
_LATEST_BLOCKS = 16

_kept: dict[tuple[str, str, str], "_Contents"] = {}  # by location, stamp and codec


def within_contents(piece: Piece) -> Piece:
    """The piece by its place in what its file unpacks to. The last piece has no known end."""
    end = sys.maxsize if piece.end == piece.size else piece.end * piece.expansion // 100
    return replace(piece, size=sys.maxsize, start=piece.start * piece.expansion // 100, end=end)


def keep_only(pieces: Iterable[Piece]) -> None:
    """Drops the decompressors of all other files, since each may hold a large window."""
    locations = {piece.location for piece in pieces}
    for key in [key for key in _kept if key[0] not in locations]:
        del _kept[key]


@contextmanager
def open_contents(file: BinaryIO, piece: Piece, codec: str) -> Iterator[BinaryIO]:
    """Keeps the decompressor for the file's next piece, unless reading fails."""
    key = piece.location, piece.stamp, codec
    contents = _kept.pop(key, None) or _Contents(codec)
    contents.stored.file = file
    yield io.BufferedReader(_Cursor(contents))
    contents.stored.file = None
    if piece.end < piece.size:
        _kept[key] = contents


class _Stored(io.RawIOBase):
    """The compressed bytes. Each task opens `file` anew, and so finds out if it has changed."""

    file: BinaryIO | None = None
    position = 0

    def readinto(self, buffer: "WriteableBuffer") -> int:
        assert isinstance(self.file, io.BufferedReader)
        self.file.seek(self.position)
        self.position += (size := self.file.readinto(buffer))
        return size

    def readable(self) -> bool:
        return True


class _Contents:
    def __init__(self, codec: str) -> None:
        self.stored = _Stored()
        self._codec = codec
        self._first: list[bytes] = []
        self._latest: deque[bytes] = deque(maxlen=_LATEST_BLOCKS)
        self._start()

    def block(self, number: int) -> bytes:
        """A block is short or empty only at the end of the contents."""
        if number < len(self._first):
            return self._first[number]
        if number < self._count - len(self._latest):
            self._start()
        while number >= self._count:
            if not (block := self._unpacked.read(_BLOCK_BYTES)):
                return b""
            if len(self._first) == self._count < _FIRST_BLOCKS:
                self._first.append(block)
            self._latest.append(block)
            self._count += 1
        return self._latest[number - self._count]

    def _start(self) -> None:
        from mrkube.formats.compression import open_as

        self.stored.position = self._count = 0
        self._latest.clear()
        self._unpacked = open_as(self.stored, self._codec)  # type: ignore[arg-type]


class _Cursor(io.RawIOBase):
    def __init__(self, contents: _Contents) -> None:
        self._contents = contents
        self._position = 0

    def readinto(self, buffer: "WriteableBuffer") -> int:
        view, (number, start) = memoryview(buffer), divmod(self._position, _BLOCK_BYTES)
        data = memoryview(self._contents.block(number))[start : start + len(view)]
        view[: len(data)] = data
        self._position += len(data)
        return len(data)

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position)[whence]
        return self._position

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True
