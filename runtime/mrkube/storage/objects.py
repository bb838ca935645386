"""A prefix in an object store, as a folder."""

import io
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from posixpath import basename
from typing import TYPE_CHECKING, BinaryIO, cast

import obstore

from mrkube.storage import clouds
from mrkube.storage.clouds import plain_errors

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer, WriteableBuffer

# obstore's time-out covers a whole response, so no response may wait for a slow mapper.
RANGE_BYTES = 8 << 20
# S3 takes 10,000 of these, so one part of the output can have 156 GiB.
UPLOAD_BYTES = 16 << 20
# S3 copies no more than 5 GB in one request.
COPY_LIMIT = 5 * 10**9


class ObjectReader(io.RawIOBase):
    """One version of an object. Once there is another, reading raises `FileNotFoundError`."""

    def __init__(self, url: str) -> None:
        bucket, self._key = clouds.split(url)
        self._store = clouds.connect(bucket)
        with plain_errors():
            found = self._store.head(self._key)
        self.size, self.etag = found["size"], found["e_tag"]
        self._at = 0

    def buffered(self) -> BinaryIO:
        return io.BufferedReader(self, max(1, min(self.size, RANGE_BYTES)))

    def readinto(self, buffer: "WriteableBuffer") -> int:
        view = memoryview(buffer)
        size = max(0, min(len(view), self.size - self._at, RANGE_BYTES))
        if size:
            with plain_errors():
                span = self._at, self._at + size
                got = self._store.get(self._key, options={"range": span, "if_match": self.etag})
                view[:size] = got.bytes()
        self._at += size
        return size

    def readall(self) -> bytes:
        return b"".join(iter(lambda: self.read(min(self.size, RANGE_BYTES)), b""))

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        to = offset + (0, self._at, self.size)[whence]
        if to < 0:
            raise OSError("cannot seek before the start")
        self._at = to
        return to

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True


class _ObjectWriter(io.RawIOBase):
    def __init__(self, upload: "obstore.WritableFile") -> None:
        self._upload = upload

    def write(self, data: "ReadableBuffer") -> int:
        with plain_errors():
            return self._upload.write(bytes(data))


class ObjectFolder:
    """It has no real folders, so a gate stops only the moving of what is in it."""

    def __init__(self, location: str) -> None:
        self._bucket, self._prefix = clouds.split(location)

    def list(self, name: str = "") -> dict[str, int | None]:
        with plain_errors():
            found = self._store.list_with_delimiter(self._key(name))
        folders = dict.fromkeys(map(basename, found["common_prefixes"]))
        return folders | {basename(file["path"]): file["size"] for file in found["objects"]}

    def open(self, name: str) -> BinaryIO:
        return ObjectReader(f"{self._bucket}/{self._key(name)}").buffered()

    def make(self, name: str) -> None:
        self.put(f"{name}/.keep", b"", gate="")

    @contextmanager
    def writer(self, name: str) -> Iterator[BinaryIO]:
        with plain_errors():
            upload = obstore.open_writer(
                self._store, self._key(name), buffer_size=UPLOAD_BYTES, max_concurrency=1
            )
        yield cast(BinaryIO, _ObjectWriter(upload))
        with plain_errors():
            upload.close()

    def create(self, name: str, data: bytes) -> bool:
        with suppress(FileExistsError), plain_errors():
            self._store.put(self._key(name), data, mode="create")
            return True
        return False

    def put(self, name: str, data: bytes, gate: str) -> None:
        with plain_errors():
            self._store.put(self._key(name), data)

    def discard(self, name: str, gate: str) -> None:
        self.remove(name)

    def move(self, source: str, target: str) -> None:
        with plain_errors():
            size = self._store.head(self._key(source))["size"]
        if size <= COPY_LIMIT:
            with plain_errors():
                self._store.copy(self._key(source), self._key(target))
        else:
            with self.open(source) as old, self.writer(target) as new:
                shutil.copyfileobj(old, new, RANGE_BYTES)
        self._delete(self._key(source))

    def remove(self, name: str) -> None:
        with plain_errors():
            inside = [file["path"] for file in self._store.list(self._key(name)).collect()]
        self._delete(*(inside or [self._key(name)]))

    def sync(self) -> None:
        """What a store has acknowledged is durable."""

    @property
    def _store(self) -> "obstore.store.ObjectStore":
        return clouds.connect(self._bucket)

    def _key(self, name: str) -> str:
        return "/".join(filter(None, [self._prefix, name]))

    def _delete(self, *keys: str) -> None:
        with suppress(FileNotFoundError), plain_errors():
            self._store.delete(keys)
