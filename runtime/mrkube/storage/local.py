"""A folder on this machine, or on a volume that is mounted on it."""

import errno
import io
import os
import shutil
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, TypeVar

from mrkube.storage.folder import Fence, retried

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

T = TypeVar("T")
R = TypeVar("R")

_SYNC_BYTES = 2 << 20
# How the file systems that mount a bucket refuse a rename.
_UNSUPPORTED = errno.ENOSYS, errno.ENOTSUP, errno.EPERM, errno.EXDEV, errno.EINVAL, errno.EMFILE


class LocalFolder:
    def __init__(self, location: str) -> None:
        self.location = location
        self._root = Path(location)

    @retried
    def list(self, name: str = "") -> dict[str, int | None]:
        names = {}
        with suppress(FileNotFoundError), os.scandir(self._root / name) as entries:
            for entry in entries:
                with suppress(FileNotFoundError):
                    is_folder = entry.is_dir(follow_symlinks=False)
                    names[entry.name] = None if is_folder else entry.stat().st_size
        return names

    @retried
    def open(self, name: str) -> BinaryIO:
        return (self._root / name).open("rb")

    @retried
    def modified(self, name: str) -> float:
        return os.path.getmtime(self._root / name)

    @retried
    def read_range(self, name: str, start: int, end: int) -> bytes:
        with (self._root / name).open("rb", buffering=0) as file:
            return os.pread(file.fileno(), end - start, start)

    @retried
    def make(self, name: str) -> None:
        (self._root / name).mkdir(parents=True, exist_ok=True)

    @contextmanager
    def writer(self, name: str) -> Iterator[BinaryIO]:
        path = self._root / name
        path.parent.mkdir(exist_ok=True)
        with _replacing(path, path.parent) as file:
            yield file

    @retried
    def create(self, name: str, data: bytes) -> bool:
        # Renaming a folder refuses a target that is taken. Unlike a hard link, it works on SMB.
        path = self._root / name
        draft = _unused_name(path.parent.parent)
        draft.mkdir()
        try:
            # A coordinator takes its output with `create`. Renaming over an existing file here
            # shows, before any work is done, whether the volume can do that.
            (draft / path.name).touch()
            with _replacing(draft / path.name, draft) as file:
                file.write(data)
            _rename(draft, path.parent)
        except OSError as error:
            shutil.rmtree(draft, ignore_errors=True)
            if error.errno in (errno.ENOTEMPTY, errno.EEXIST):
                return False
            raise
        _sync(draft.parent)
        return True

    @retried
    def put(self, name: str, data: bytes, fence: Fence) -> None:
        with _replacing(self._root / name, self._root / fence.name) as file:
            file.write(data)

    @retried
    def discard(self, name: str, fence: Fence) -> None:
        path, trash = self._inside(name), _unused_name(self._root / fence.name)
        with suppress(FileNotFoundError):
            try:
                path.rename(trash)
            except OSError as error:
                # gcsfuse renames no large folder, and SMB none with a file that is open.
                if error.errno not in (*_UNSUPPORTED, errno.EACCES) or not _is_folder(path):
                    raise
                for child in self.list(name):
                    self.discard(f"{name}/{child}", fence)
                with suppress(OSError):
                    path.rmdir()
                return
            if trash.is_dir():
                shutil.rmtree(trash, ignore_errors=True)  # what stays goes with the fence
            else:
                trash.unlink()

    @retried
    def move(self, source: str, target: str) -> None:
        old, new = self._root / source, self._inside(target)
        while True:
            try:
                old.replace(new)
                return
            except FileNotFoundError:
                if not old.exists() or new.parent == self._root:
                    raise
            with suppress(FileNotFoundError):  # A predecessor may be pruning these very folders.
                new.parent.mkdir(parents=True, exist_ok=True)

    def prune(self, name: str) -> None:
        with suppress(OSError):
            self._inside(name).rmdir()

    def settle(self, sizes: Mapping[str, int]) -> None:
        """A rename takes effect at once, or not at all."""

    def remove(self, name: str) -> None:
        path = self._root / name
        shutil.rmtree(path, ignore_errors=True)
        with suppress(OSError):
            path.parent.rmdir()

    @retried
    def delete(self, files: Sequence[str]) -> None:
        for name in files:
            self._inside(name).unlink(missing_ok=True)

    @retried
    def sync(self, folders: Iterable[str] = ()) -> None:
        for name in folders:
            with suppress(FileNotFoundError):
                _sync(self._root / name)
        _sync(self._root)

    def map(self, action: Callable[[T], R], items: Iterable[T]) -> Sequence[R]:
        return [action(item) for item in items]

    def _inside(self, name: str) -> Path:
        for parent in Path(name).parents[:-1]:
            if (self._root / parent).is_symlink():
                raise OSError(f"{parent} is a link, which could lead out of it; remove the link")
        return self._root / name


class _Draft(io.FileIO):
    """Syncs in a thread while it is written, so that little is left to wait for at its end."""

    _unsynced = 0
    _syncing: threading.Thread | None = None
    _error: OSError | None = None

    def write(self, data: "ReadableBuffer") -> int:
        size = super().write(data)
        self._unsynced += size
        if self._unsynced >= _SYNC_BYTES and not (self._syncing and self._syncing.is_alive()):
            self._unsynced = 0
            thread = threading.Thread(target=self._sync_so_far, args=[self.fileno()])
            with suppress(RuntimeError):  # where no thread may start, all is synced at the end
                thread.start()
                self._syncing = thread
        return size

    def sync(self) -> None:
        os.fsync(self.fileno())
        if self._syncing:
            self._syncing.join()
        if self._error:  # the system tells of a lost write only once
            raise self._error

    def close(self) -> None:
        if self._syncing:
            self._syncing.join()  # Once closed, the descriptor might be another file's.
        super().close()

    def _sync_so_far(self, descriptor: int) -> None:
        try:
            os.fsync(descriptor)
        except OSError as error:
            self._error = error


@contextmanager
def _replacing(path: Path, drafts: Path) -> Iterator[BinaryIO]:
    draft = _unused_name(drafts)
    try:
        with io.BufferedWriter(raw := _Draft(draft, "xb")) as file:
            yield file
            file.flush()
            raw.sync()
        _rename(draft, path)
    except BaseException:
        draft.unlink(missing_ok=True)
        raise
    _sync(path.parent)


def _rename(source: Path, target: Path) -> None:
    try:
        source.replace(target)
    except OSError as error:
        if error.errno not in _UNSUPPORTED:
            raise
        raise OSError(
            f"its volume cannot rename {'folders' if source.is_dir() else 'files'}"
            f" ({error.strerror}), which publishing a result takes; if it is a mounted bucket,"
            " give the bucket's s3://, gs:// or az:// URL instead"
        ) from None


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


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
