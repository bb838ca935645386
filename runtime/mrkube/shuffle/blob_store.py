"""Where a worker's blobs lie: in memory up to a budget, and on its disk beyond it.

Each is a file in one folder. For a blob in memory, that is a link to a memory file which the worker
holds open. So slots write and read blobs by name, and the worker copies only what it spills.
"""

import os
import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from mrkube.shuffle.draft import Draft


class BlobStore:
    """Any thread may use the store. Every method but `memory` may block on the disk."""

    def __init__(self, folder: Path, budget: int, descriptors: int) -> None:
        """`descriptors` is how many files it may hold open. Each blob in memory takes one."""
        # Paths are strings, since pathlib would cost as much as the system calls do.
        self._prefix = os.path.join(folder, "")
        self._budget = budget
        # Where memory files cannot be linked to, all blobs are plain files.
        self._descriptors = descriptors if _can_name_memory(self._prefix + "probe") else 0
        # What is in memory: each draft's descriptor, and each blob's descriptor and size by its
        # path.
        self._drafts: dict[Draft, int] = {}
        self._blobs: dict[str, tuple[int, int]] = {}
        self._held = 0  # by the blobs
        self._shares: dict[Draft, int] = {}  # of the budget, set aside for drafts
        self._uses_memory = True
        self._lock = threading.Lock()
        self._spilling = threading.Lock()

    @property
    def memory(self) -> int:
        """The bytes of blobs and drafts in memory. No process's resident size includes them."""
        drafted = 0
        for descriptor in list(self._drafts.values()):
            with suppress(OSError):  # it has just been closed
                drafted += os.fstat(descriptor).st_size
        return self._held + drafted

    @contextmanager
    def draft(self, at_a_time: int = 1, own_memory: int = 0) -> Iterator[Draft]:
        """A new draft, which is removed at the end of the block unless `keep` is called on it.

        Its room in memory is the free budget divided by `at_a_time`, plus the `own_memory` that its
        writer can spare.
        """
        draft = Draft(f"{self._prefix}draft-{os.urandom(8).hex()}", 0)
        try:
            with self._lock:
                is_crowded = len(self._blobs) + len(self._drafts) >= self._descriptors
                free = self._free() if self._uses_memory and not is_crowded else 0
                draft = draft._replace(room=min(free, free // at_a_time + own_memory))
                if draft.room:
                    self._shares[draft] = free // at_a_time
                    self._drafts[draft] = _new_memory_file()
                    _link(draft.path, self._drafts[draft])
            yield draft
        finally:
            with self._lock:
                _unlink(draft.path, draft.overflow)
                self._shares.pop(draft, None)
                if draft in self._drafts:
                    os.close(self._drafts.pop(draft))

    def keep(self, draft: Draft, name: str) -> None:
        """Turns the draft into a blob, which replaces any blob of that name."""
        path = self._prefix + name
        with self._lock:
            self._shares.pop(draft, None)
            size = os.fstat(self._drafts[draft]).st_size if draft.room else 0
            if size > self._free() or os.path.exists(draft.overflow):
                draft.move_head()
                os.replace(draft.overflow, draft.path)
                os.close(self._drafts.pop(draft))
            os.replace(draft.path, path)
            self._release(path)
            if draft in self._drafts:
                self._blobs[path] = self._drafts.pop(draft), size
                self._held += size

    def open(self, name: str) -> BinaryIO:
        return open_blob(self._prefix, name)

    def remove(self, name: str) -> None:
        with self._lock:
            _unlink(self._prefix + name)
            self._release(self._prefix + name)

    def spill(self) -> None:
        """Frees all of its memory, even that of maps which are still writing, and takes no more."""
        with self._spilling:
            self._uses_memory = False
            try:
                # Drafts first, since one may become a blob meanwhile.
                self._spill_drafts()
            except OSError:
                self.use_memory_again()  # The disk may be full, so later blobs need memory.
                raise
            finally:  # the disk may have room for blobs, if not for a draft
                self._spill_blobs()

    def wait_for_spill(self) -> None:
        with self._spilling:
            pass

    def use_memory_again(self) -> None:
        self._uses_memory = True

    def _spill_drafts(self) -> None:
        # The lock waits for a draft that has been given room, but is not listed yet.
        with self._lock:
            drafts = list(self._drafts)
        for draft in drafts:
            with self._lock:
                if draft in self._drafts:
                    draft.move_head()

    def _spill_blobs(self) -> None:
        for path in list(self._blobs):
            with self._lock:
                if path in self._blobs:
                    _move_to_disk(path)
                    self._release(path)

    def _free(self) -> int:
        return self._budget - self._held - sum(self._shares.values())

    def _release(self, path: str) -> None:
        """Remove the blob's link first, since the number of its descriptor will be used again."""
        if path in self._blobs:
            descriptor, size = self._blobs.pop(path)
            self._held -= size
            os.close(descriptor)


def open_blob(folder: str, name: str) -> BinaryIO:
    return open(os.path.join(folder, name), "rb")


def _new_memory_file() -> int:
    return os.memfd_create("blob", os.MFD_CLOEXEC | os.MFD_ALLOW_SEALING)


def _link(path: str, descriptor: int) -> None:
    os.symlink(f"/proc/{os.getpid()}/fd/{descriptor}", path)


def _can_name_memory(probe: str) -> bool:
    """Links to memory files need Linux, our own /proc, and a file system that follows links."""
    with suppress(AttributeError, OSError), open(_new_memory_file(), "rb") as memory:
        _link(probe, memory.fileno())
        try:
            is_found = os.path.samestat(os.stat(probe), os.fstat(memory.fileno()))
        finally:
            os.unlink(probe)
        # Only root may open the descriptors of a Python that has capabilities.
        return is_found and os.stat("/proc/self/fd").st_uid == os.geteuid()
    return False


def _move_to_disk(link: str) -> None:
    """Replaces the link with a file in one step, so a reader always finds a whole blob."""
    copy = link + ".copy"
    try:
        shutil.copyfile(link, copy)
        os.replace(copy, link)
    finally:
        _unlink(copy)


def _unlink(*paths: str) -> None:
    for path in paths:
        with suppress(OSError):  # even where the disk has failed, memory must be freed
            os.unlink(path)
