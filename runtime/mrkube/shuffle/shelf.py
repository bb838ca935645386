"""Where a worker's blobs lie: in memory up to a budget, and on its disk beyond it.

Each is a file in one folder. For a blob in memory, that is a link to a memory file which the worker
holds open. So slots write and read blobs by name, and no byte passes through the worker.
"""

import os
import shutil
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

from mrkube.shuffle.blob import CHUNK_BYTES

_COPY = ".copy"


class Draft(NamedTuple):
    """A blob that a map has yet to write."""

    path: str
    room: int  # how much of it may be in memory

    @contextmanager
    def writer(self) -> Iterator[Callable[[bytes], None]]:
        path = Path(self.path)
        file = path.open("wb")
        in_memory = path.is_symlink()

        def write(data: bytes) -> None:
            nonlocal file, in_memory
            if in_memory and file.tell() + len(data) > self.room:
                with file:
                    file.flush()
                    _move_to_disk(path)
                    file.truncate(0)
                file, in_memory = path.open("ab"), False
            file.write(data)

        try:
            yield write
        finally:
            file.close()


class Shelf:
    """Any thread may use it. All but `memory` can wait for the disk."""

    def __init__(self, folder: Path, budget: int) -> None:
        self.folder = folder
        self._budget = budget
        # Each takes a descriptor. Where none can be in memory, the page cache has to do.
        self._most_in_memory = os.sysconf("SC_OPEN_MAX") // 2 if _can_name_memory() else 0
        self._descriptors: dict[Path, int] = {}
        self._drafts: set[Path] = set()
        self._sizes: dict[Path, int] = {}  # of the finished blobs in memory
        self._held = 0
        self._lock = threading.Lock()

    @property
    def memory(self) -> int:
        """In bytes, which are in no process's resident size."""
        drafted = 0
        for path in self._drafts.copy():
            with suppress(KeyError, OSError):  # it has just been finished
                drafted += os.fstat(self._descriptors[path]).st_size
        return self._held + drafted

    @contextmanager
    def draft(self, room: int) -> Iterator[Draft]:
        """It is removed after the block, unless that keeps it. Until then, `room` is not ours."""
        path = self.folder / f"draft-{os.urandom(8).hex()}"
        try:
            with self._lock:
                room = min(room, self._budget - self._held)
                if room > 0 and len(self._descriptors) < self._most_in_memory:
                    self._descriptors[path] = descriptor = os.memfd_create("blob")
                    self._drafts.add(path)
                    path.symlink_to(f"/proc/{os.getpid()}/fd/{descriptor}")
            yield Draft(str(path), room)
        finally:
            path.with_suffix(_COPY).unlink(missing_ok=True)  # if its writer was killed in mid-move
            self.remove(path.name)

    def keep(self, draft: Draft, name: str) -> None:
        """In place of any blob of that name."""
        source, target = Path(draft.path), self.folder / name
        with self._lock:
            size = source.stat().st_size
            if source.is_symlink() and self._held + size > self._budget:
                _move_to_disk(source)
            source.replace(target)
            self._release(target)
            if target.is_symlink():
                self._descriptors[target] = self._descriptors.pop(source)
                self._sizes[target] = size
                self._held += size

    def open(self, name: str) -> BinaryIO:
        return (self.folder / name).open("rb")

    def remove(self, name: str) -> None:
        with self._lock:
            (self.folder / name).unlink(missing_ok=True)
            self._release(self.folder / name)

    def spill(self) -> None:
        for path in self._sizes.copy():
            with self._lock:
                if path in self._sizes:
                    _move_to_disk(path)
                    self._release(path)

    def _release(self, path: Path) -> None:
        """Its link must be gone by now, since the descriptor's number will be used again."""
        self._drafts.discard(path)
        self._held -= self._sizes.pop(path, 0)
        if path in self._descriptors:
            os.close(self._descriptors.pop(path))


def _can_name_memory() -> bool:
    """Not on macOS, nor in a Python with capabilities, whose descriptors only root may open."""
    return hasattr(os, "memfd_create") and os.stat("/proc/self/fd").st_uid == os.geteuid()


def _move_to_disk(link: Path) -> None:
    """Whoever opens it meanwhile gets the one or the other."""
    copy = link.with_suffix(_COPY)
    try:
        with link.open("rb") as source, copy.open("wb") as target:
            shutil.copyfileobj(source, target, CHUNK_BYTES)
        copy.replace(link)
    finally:
        copy.unlink(missing_ok=True)
