"""A blob while its map writes it: the head in memory, and the rest in an overflow file.

The head ends where its room does, or where the worker seals it to take its memory back. Each byte
has the same offset in both files, so the worker can fill in the head while the map writes on.
"""

import io
import os
from contextlib import suppress
from typing import Any, BinaryIO, NamedTuple


class Draft(NamedTuple):
    path: str
    room: int  # how much of it may be in memory; with none, it is on disk from the start

    @property
    def overflow(self) -> str:
        return self.path + ".overflow"

    def writer(self) -> BinaryIO:
        return io.BufferedWriter(_Overflowing(self)) if self.room else open(self.path, "wb")

    def open_overflow(self) -> int:
        """Whoever comes first creates it, and neither may empty it."""
        return os.open(self.overflow, os.O_WRONLY | os.O_CREAT, 0o666)


class _Overflowing(io.RawIOBase):
    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        self._head = self._file = io.FileIO(draft.path, "r+")

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        if self._file is self._head:
            size = self._head.tell()
            if size + len(data) <= self._draft.room:
                with suppress(PermissionError):  # it has been sealed
                    return self._head.write(data)
            self._file = io.FileIO(self._draft.open_overflow(), "w")
            self._file.seek(size)
        return self._file.write(data)

    def close(self) -> None:
        with self._head, self._file:
            super().close()
