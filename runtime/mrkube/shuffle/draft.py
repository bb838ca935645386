"""A blob while its map writes it: the head in memory, until it moves to an overflow file.

The map moves the head when it outgrows its room, and the worker moves it to take memory back. Each
byte has the same offset in both files, so both may copy at once, and the map may go on writing.
"""

import errno
import fcntl
import io
import os
import shutil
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

    def move_head(self) -> None:
        with open(self.path, "r+b") as head:
            # A seal cannot be undone. With a full disk, it would fail a map that fits in memory.
            folder = os.path.dirname(self.path)
            if os.fstat(head.fileno()).st_size > shutil.disk_usage(folder).free:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), folder)
            fcntl.fcntl(head, fcntl.F_ADD_SEALS, fcntl.F_SEAL_GROW)
            with open(self.open_overflow(), "wb") as overflow:
                shutil.copyfileobj(head, overflow)
            head.truncate(0)

    def open_overflow(self) -> int:
        """The map or the worker creates it, whichever comes first. Neither may truncate it."""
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
            self._draft.move_head()
            self._file = io.FileIO(self._draft.open_overflow(), "w")
            self._file.seek(size)
        return self._file.write(data)

    def close(self) -> None:
        with self._head, self._file:
            super().close()
