"""A prefix in an object store, as a folder.

A store cannot rename, and a request may reach it long after its sender has lost the output. So a
fence is made of two things that the store does enforce. A file is written as a copy of a draft, and
the copy fails once the draft is gone. A deletion is signed to expire within seconds. Before either,
the owner leaves a note in its fence and then checks that it still is the owner. A successor
therefore finds a note for every request that may yet come, and waits until none can.
"""

import re
import shutil
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from itertools import count
from math import ceil
from posixpath import basename, dirname
from typing import TYPE_CHECKING, BinaryIO, TypeVar

from mrkube.storage.entry import Entry, Expired, Unanswered
from mrkube.storage.folder import Fence
from mrkube.storage.remote import RANGE_BYTES

if TYPE_CHECKING:
    from mrkube.storage.bucket import Bucket

T = TypeVar("T")
R = TypeVar("R")

# A signed deletion lasts this long, or longer where the network or a wrong clock calls for it.
SIGNATURE_SECONDS = 5
_LONGEST_SIGNATURE_SECONDS = 1800

_DELETIONS_PER_NOTE = 128
_UNANSWERED_TRIES = 4
_UPLOADS_AT_A_TIME = 2  # since each has buffers of some 50 MB
_NOTE = re.compile(r".*/note-\d+-until-(\d+)")


class ObjectFolder:
    def __init__(self, bucket: "Bucket", prefix: str) -> None:
        self.location = f"{bucket.url}/{prefix}"
        self._bucket = bucket
        self._prefix = prefix
        self._numbers = count()
        self._uploading = threading.Semaphore(_UPLOADS_AT_A_TIME)
        self._signature_seconds = SIGNATURE_SECONDS

    def open(self, name: str) -> BinaryIO:
        return self._bucket.open(self._existing(name))

    def modified(self, name: str) -> float:
        return self._existing(name).modified

    def read_range(self, name: str, start: int, end: int) -> bytes:
        return bytes(self._bucket.read(self._key(name), {"range": (start, end)})[1])

    def make(self, name: str) -> None:
        self._bucket.put(self._key(f"{name}/.keep"), b"")

    def writer(self, name: str) -> AbstractContextManager[BinaryIO]:
        return self._bucket.writer(self._key(name))

    def create(self, name: str, data: bytes) -> bool:
        return self._bucket.create(self._key(name), data)

    def put(self, name: str, data: bytes, fence: Fence) -> None:
        if name.startswith(f"{dirname(fence.name)}/"):  # no successor has a file of this name
            self._bucket.put(self._key(name), data)
            return
        draft = f"{fence.name}/draft-{next(self._numbers)}"
        self._bucket.put(self._key(draft), data)
        with self._noted(fence, until=0):
            self.move(draft, name)

    def discard(self, name: str, fence: Fence) -> None:
        entries = self._bucket.walk(self._key(name)) or [*filter(None, [self._head(name)])]
        notes = {entry: int(note[1]) for entry in entries if (note := _NOTE.fullmatch(entry.key))}
        self._delete([entry for entry in entries if entry not in notes], fence)
        # The notes go last, so that whoever takes over from us in the meantime waits too.
        if notes:
            self._wait_until(max(notes.values()), fence)
            self._delete([*notes], fence)

    def move(self, source: str, target: str) -> None:
        original = self._existing(source)
        if not (self._bucket.can_copy(original.size) and self._copy(original, target)):
            self._upload(source, target)
        self._bucket.delete([original.key])

    def prune(self, name: str) -> None:
        """A prefix goes with its last object."""

    def settle(self, sizes: Mapping[str, int]) -> None:
        def abort_uploads(name: str) -> None:
            with suppress(OSError):  # The store or the credentials may not allow listing uploads.
                self._bucket.abort_uploads(self._key(name))

        self._bucket.map(abort_uploads, sizes)
        self._bucket.sleep(self._bucket.settling_time(max(sizes.values(), default=0)))

    def remove(self, name: str) -> None:
        if entries := self._bucket.walk(self._key(name)):
            self._bucket.delete([entry.key for entry in entries])

    def delete(self, files: Sequence[str]) -> None:
        if files:
            self._bucket.delete([*map(self._key, files)])

    def sync(self, folders: Iterable[str] = ()) -> None:
        """What a store has acknowledged is durable."""

    def map(self, action: Callable[[T], R], items: Iterable[T]) -> Sequence[R]:
        return self._bucket.map(action, items)

    def list(self, name: str = "") -> dict[str, int | None]:
        return self._bucket.children(self._key(name))

    def _key(self, name: str) -> str:
        return "/".join(filter(None, [self._prefix, name]))

    def _head(self, name: str) -> Entry | None:
        try:
            return self._bucket.head(self._key(name))
        except PermissionError:
            # If the credentials may list only a prefix, S3 answers 403 for a missing object.
            if self.list(dirname(name)).get(basename(name)) is not None:
                raise
            return None

    def _existing(self, name: str) -> Entry:
        if not (entry := self._head(name)):
            raise FileNotFoundError(f"there is no {self._key(name)}")
        return entry

    def _copy(self, original: Entry, target: str) -> bool:
        """Whether the store has made a whole copy. The target's size may be an older file's."""
        before = self._head(target)
        try:
            self._bucket.copy(original, self._key(target))
        except OSError:
            return False
        after = self._head(target)
        if not after or after.size != original.size:
            return False
        return after != before or after.etag == original.etag or not original.size

    def _upload(self, source: str, target: str) -> None:
        """Passes the bytes through this process, where the store does not copy them."""
        original = self._existing(source)
        with (
            self._uploading,
            self._bucket.open(original) as old,
            self._bucket.writer(self._key(target), max(1, original.size)) as new,
        ):
            shutil.copyfileobj(old, new, RANGE_BYTES)
            # A successor deletes the source and then aborts uploads, so it will find this one.
            self._existing(source)

    def _delete(self, entries: Sequence[Entry], fence: Fence) -> None:
        for start in range(0, len(entries), _DELETIONS_PER_NOTE):
            self._delete_batch(entries[start : start + _DELETIONS_PER_NOTE], fence)

    def _delete_batch(self, entries: Sequence[Entry], fence: Fence) -> None:
        seconds, tries = self._signature_seconds, count(1)
        while errors := self._try_deleting(entries, seconds, fence):
            match errors[0]:
                case Expired() if seconds < _LONGEST_SIGNATURE_SECONDS:
                    self._signature_seconds = seconds = 2 * seconds
                case Unanswered() if next(tries) < _UNANSWERED_TRIES:
                    pass
                case PermissionError():  # A policy may forbid signed URLs, but allow deleting.
                    fence.check()
                    self._bucket.delete([entry.key for entry in entries])
                    return
                case error:
                    raise error

    def _try_deleting(
        self, entries: Sequence[Entry], seconds: int, fence: Fence
    ) -> Sequence[OSError]:
        def send(request: Callable[[], None]) -> OSError | None:
            try:
                request()
            except OSError as error:
                return error
            return None

        deletions = self._bucket.sign_deletions(entries, seconds)
        with self._noted(fence, deletions.expiry):
            errors = [*filter(None, self._bucket.map(send, deletions.requests))]
            if any(isinstance(error, Unanswered) for error in errors):
                # Otherwise a late request might delete what we write next.
                self._wait_until(deletions.expiry, fence)
        return errors

    @contextmanager
    def _noted(self, fence: Fence, until: float) -> Iterator[None]:
        """Keeps a note in the fence while the block runs, and first checks that we own the output.

        If the block fails, its requests may still be on their way, so the note stays.
        """
        note = self._key(f"{fence.name}/note-{next(self._numbers)}-until-{ceil(until)}")
        self._bucket.put(note, b"")
        try:
            fence.check()
        except Exception:
            self._bucket.delete([note])
            raise
        yield
        self._bucket.delete([note])

    def _wait_until(self, expiry: float, fence: Fence) -> None:
        """Sleeps past `expiry` by the store's clock, which shows in the date of a new object."""
        probe = f"{fence.name}/clock-{next(self._numbers)}"
        self._bucket.put(self._key(probe), b"")
        now = self._existing(probe).modified
        self._bucket.delete([self._key(probe)])
        self._bucket.sleep(max(0, expiry - now) + self._bucket.settling_time(0))
