"""A folder on this machine, or on a volume that is mounted on it."""

import errno
import io
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

_WRITE_BEHIND_BYTES = 2 << 20


class LocalFolder:
    def __init__(self, location: str) -> None:
        self._root = Path(location)

    def list(self, name: str = "") -> dict[str, int | None]:
        names = {}
        with suppress(FileNotFoundError), os.scandir(self._root / name) as entries:
            for entry in entries:
                with suppress(FileNotFoundError):
                    names[entry.name] = None if entry.is_dir() else entry.stat().st_size
        return names

    def open(self, name: str) -> BinaryIO:
        return (self._root / name).open("rb")

    def make(self, name: str) -> None:
        (self._root / name).mkdir(parents=True, exist_ok=True)

    @contextmanager
    def writer(self, name: str) -> Iterator[BinaryIO]:
        path = self._root / name
        path.parent.mkdir(exist_ok=True)
        with _replacing(path, path.parent) as file:
            yield file

    def create(self, name: str, data: bytes) -> bool:
        # Renaming a folder refuses a target that is taken. Unlike a hard link, it works on SMB.
        path = self._root / name
        draft = _unused_name(path.parent.parent)
        draft.mkdir()
        try:
            with _replacing(draft / path.name, draft) as file:
                file.write(data)
            draft.rename(path.parent)
        except OSError as error:
            shutil.rmtree(draft, ignore_errors=True)
            if error.errno in (errno.ENOTEMPTY, errno.EEXIST):
                return False
            raise
        _sync(draft.parent)
        return True

    def put(self, name: str, data: bytes, gate: str) -> None:
        with _replacing(self._root / name, self._root / gate) as file:
            file.write(data)

    def discard(self, name: str, gate: str) -> None:
        trash = _unused_name(self._root / gate)
        with suppress(FileNotFoundError):
            (self._root / name).rename(trash)
            if trash.is_dir():
                shutil.rmtree(trash, ignore_errors=True)  # what stays goes with the gate
            else:
                trash.unlink()

    def move(self, source: str, target: str) -> None:
        (self._root / source).replace(self._root / target)

    def remove(self, name: str) -> None:
        path = self._root / name
        shutil.rmtree(path, ignore_errors=True)
        with suppress(OSError):
            path.parent.rmdir()

    def sync(self) -> None:
        _sync(self._root)


class _Draft(io.FileIO):
    """Has the disk work while the file is written, so that little is left to wait for at fsync."""

    _unsent = 0

    def write(self, data: "ReadableBuffer") -> int:
        size = super().write(data)
        self._unsent += size
        if sys.platform == "linux" and self._unsent >= _WRITE_BEHIND_BYTES:
            # For pages that are dirty, this advice starts their writing, and drops nothing.
            with suppress(OSError):
                os.posix_fadvise(
                    self.fileno(), self.tell() - self._unsent, 0, os.POSIX_FADV_DONTNEED
                )
            self._unsent = 0
        return size


@contextmanager
def _replacing(path: Path, drafts: Path) -> Iterator[BinaryIO]:
    draft = _unused_name(drafts)
    try:
        with io.BufferedWriter(_Draft(draft, "xb")) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except BaseException:
        draft.unlink(missing_ok=True)
        raise
    _sync(path.parent)


def _unused_name(folder: Path) -> Path:
    return folder / f".{os.urandom(8).hex()}"


def _sync(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno != errno.EINVAL:  # network file systems that cannot sync a folder
            raise
    finally:
        os.close(descriptor)
