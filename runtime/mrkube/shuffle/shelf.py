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

_COPY = ".copy"


class Draft(NamedTuple):
    """A blob that a map has yet to write."""

    path: str
    room: int  # how much of it may be in memory; with none, it is on disk from the start

    def open(self) -> BinaryIO:
        return open(self.path, "rb")

    @contextmanager
    def writer(self) -> Iterator[Callable[[bytes], None]]:
        file = open(self.path, "wb")  # noqa: SIM115
        in_memory = self.room > 0

        def write(data: bytes) -> None:
            nonlocal file, in_memory
            if in_memory and file.tell() + len(data) > self.room:
                with file:
                    file.flush()
                    _move_to_disk(self.path)
                    file.truncate(0)
                file, in_memory = open(self.path, "ab"), False  # noqa: SIM115
            file.write(data)

        try:
            yield write
        finally:
            file.close()


class Shelf:
    """Any thread may use it. All but `memory` can wait for the disk."""

    def __init__(self, folder: Path, budget: int, descriptors: int) -> None:
        """Each blob in memory takes one of the descriptors."""
        self._prefix = os.path.join(folder, "")  # as pathlib would take as long as the calls do
        self._budget = budget
        # Where none can be in memory, the page cache has to do.
        self._descriptors = descriptors if _can_name_memory(self._prefix + "probe") else 0
        # Those in memory, by their paths: a descriptor, and for a blob its size.
        self._drafts: dict[str, int] = {}
        self._blobs: dict[str, tuple[int, int]] = {}
        self._held = 0  # by the blobs
        self._shares: dict[str, int] = {}  # of the budget, set aside for drafts
        self._lock = threading.Lock()

    @property
    def memory(self) -> int:
        """In bytes, which are in no process's resident size."""
        drafted = 0
        for descriptor in list(self._drafts.values()):
            with suppress(OSError):  # it has just been closed
                drafted += os.fstat(descriptor).st_size
        return self._held + drafted

    @contextmanager
    def draft(self, at_a_time: int = 1, own_memory: int = 0) -> Iterator[Draft]:
        """Unless the block keeps it, it is removed.

        Its room is a share of what is free, and any memory that its writer can spare.
        """
        path = f"{self._prefix}draft-{os.urandom(8).hex()}"
        try:
            with self._lock:
                is_crowded = len(self._blobs) + len(self._drafts) >= self._descriptors
                free = 0 if is_crowded else self._free()
                room = min(free, free // at_a_time + own_memory)
                if room:
                    self._shares[path] = free // at_a_time
                    self._drafts[path] = os.memfd_create("blob")
                    _link(path, self._drafts[path])
            yield Draft(path, room)
        finally:
            _unlink(path, path + _COPY)  # its writer may have been killed in mid-move
            self._shares.pop(path, None)
            if path in self._drafts:
                os.close(self._drafts.pop(path))

    def keep(self, draft: Draft, name: str) -> None:
        """In place of any blob of that name."""
        path = self._prefix + name
        with self._lock:
            # A writer that has moved to disk leaves the memory file empty.
            size = os.fstat(self._drafts[draft.path]).st_size if draft.room else 0
            self._shares.pop(draft.path, None)
            if size > self._free():
                _move_to_disk(draft.path)
                size = 0
            os.replace(draft.path, path)
            self._release(path)
            if size:
                self._blobs[path] = self._drafts.pop(draft.path), size
                self._held += size

    def open(self, name: str) -> BinaryIO:
        return open_blob(self._prefix, name)

    def remove(self, name: str) -> None:
        with self._lock:
            _unlink(self._prefix + name)
            self._release(self._prefix + name)

    def spill(self) -> None:
        for path in list(self._blobs):
            with self._lock:
                if path in self._blobs:
                    _move_to_disk(path)
                    self._release(path)

    def _free(self) -> int:
        return self._budget - self._held - sum(self._shares.copy().values())

    def _release(self, path: str) -> None:
        """Its link should be gone by now, since the descriptor's number will be used again."""
        if path in self._blobs:
            descriptor, size = self._blobs.pop(path)
            self._held -= size
            os.close(descriptor)


def open_blob(folder: str, name: str) -> BinaryIO:
    return open(os.path.join(folder, name), "rb")


def _link(path: str, descriptor: int) -> None:
    os.symlink(f"/proc/{os.getpid()}/fd/{descriptor}", path)


def _can_name_memory(probe: str) -> bool:
    """It takes Linux, a /proc that is ours, and a file system that has links and follows them."""
    with suppress(AttributeError, OSError), open(os.memfd_create("probe"), "rb") as memory:
        _link(probe, memory.fileno())
        try:
            is_found = os.path.samestat(os.stat(probe), os.fstat(memory.fileno()))
        finally:
            os.unlink(probe)
        # Only root may open the descriptors of a Python that has capabilities.
        return is_found and os.stat("/proc/self/fd").st_uid == os.geteuid()
    return False


def _move_to_disk(link: str) -> None:
    """Whoever opens it meanwhile gets the one or the other."""
    try:
        shutil.copyfile(link, link + _COPY)
        os.replace(link + _COPY, link)
    finally:
        _unlink(link + _COPY)


def _unlink(*paths: str) -> None:
    for path in paths:
        with suppress(OSError):  # even where the disk has failed, memory must be freed
            os.unlink(path)
