"""Copies a side input to a worker's scratch folder, once for all of the worker's slots."""

import fcntl
import hashlib
import os
import shutil
import time
from collections.abc import Callable
from pathlib import Path

import msgspec

from mrkube import storage
from mrkube.model import JobError, Reason
from mrkube.model.errors import storage_error
from mrkube.model.job import SideInput
from mrkube.storage import File, trees

_BLOCK_BYTES = 8 << 20
_WAIT_SECONDS = 0.02


class Copy(msgspec.Struct):
    path: str
    digest: str  # of the contents, which may change under the same size and time
    stamps: dict[str, tuple[int, int]]  # by the paths of the copied files

    def is_intact(self) -> bool:
        """Root may write whatever the modes say, and anyone may remove a file."""
        try:
            return all(_stamp(path) == stamp for path, stamp in self.stamps.items())
        except FileNotFoundError:
            return False


def folder_for(job_id: str, scratch: Path) -> Path:
    return scratch / f"side-inputs-{job_id}"


def provide(side_input: SideInput, folder: Path, beat: Callable[[], None]) -> Copy:
    home = folder / hashlib.sha256(msgspec.json.encode(side_input)).hexdigest()[:16]
    home.mkdir(parents=True, exist_ok=True)
    receipt = home / "receipt"
    with (home / "lock").open("w") as lock:
        while not _try_to_lock(lock.fileno()):
            beat()  # The slot that is fetching has a time-out of its own.
            time.sleep(_WAIT_SECONDS)
        copy = msgspec.json.decode(receipt.read_bytes(), type=Copy) if receipt.exists() else None
        if not (copy and copy.is_intact()):
            receipt.unlink(missing_ok=True)
            shutil.rmtree(home / "copy", ignore_errors=True)
            # Some libraries resolve the link to a file, and then go by its suffix.
            copy = _fetch(side_input, home / "copy" / os.path.basename(side_input.name), beat)
            (draft := home / "draft").write_bytes(msgspec.json.encode(copy))
            draft.rename(receipt)
        return copy


def has_changed(side_input: SideInput) -> JobError:
    message = f"{side_input.path} changed or went away while the job ran\nRun the job again."
    return JobError(Reason.INPUT_CHANGED, message)


def _try_to_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _fetch(side_input: SideInput, target: Path, beat: Callable[[], None]) -> Copy:
    checksum, stamps = hashlib.sha256(), {}
    try:
        files = trees.files_in(side_input.location, side_input.is_code)
        if trees.stamp_of(files) != side_input.stamp:
            raise FileNotFoundError
        for file in files:
            checksum.update(ascii((file.path, file.size)).encode())
            _copy(file, path := target / file.path, checksum.update, beat)
            stamps[str(path)] = _stamp(path)
    except FileNotFoundError:
        raise has_changed(side_input) from None
    except OSError as error:
        raise storage_error(f"cannot fetch {side_input.path}: {error}", error) from None
    return Copy(str(target), checksum.hexdigest(), stamps)


def _copy(file: File, path: Path, see: Callable[[bytes], None], beat: Callable[[], None]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    source = storage.files_at(file.location).open(file.location, file.stamp)
    with source as original, path.open("wb") as copy:
        while block := original.read(min(_BLOCK_BYTES, file.size + 1)):
            copy.write(block)
            see(block)
            beat()
    path.chmod(0o555)


def _stamp(path: str | Path) -> tuple[int, int]:
    status = os.stat(path)
    return status.st_size, status.st_mtime_ns
