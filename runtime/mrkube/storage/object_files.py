"""Finding and opening input files in an object store."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from posixpath import basename, join
from typing import TYPE_CHECKING, BinaryIO

from mrkube.storage import clouds, patterns
from mrkube.storage.clouds import plain_errors
from mrkube.storage.objects import RANGE_BYTES, ObjectReader
from mrkube.storage.patterns import File

if TYPE_CHECKING:
    from obstore import ObjectMeta


class ObjectFiles:
    def locate(self, path: str, root: str) -> str:
        return join(*clouds.split(path)).rstrip("/")

    def find(self, pattern: str, root: str) -> Iterator[File]:
        """With one listing, however many files there are."""
        if exact := _head(pattern):
            yield _file(pattern, self.locate(pattern, root), exact)
            return
        start, segments = patterns.split(pattern)
        bucket, prefix = clouds.split(start)
        with plain_errors():
            listed = clouds.connect(bucket).list(prefix).collect()
        inside = {found["path"].removeprefix(prefix).lstrip("/"): found for found in listed}
        # As on a disk, a name that is really there, such as "2024 [old]", is no glob.
        if segments and any(below.partition("/")[0] == segments[0] for below in inside):
            inside = {b: found for b, found in inside.items() if b.partition("/")[0] == segments[0]}
        for below, found in inside.items():
            location = f"{bucket}/{found['path']}"
            # A console's "folder/" is listed as an empty "folder", which does not exist.
            if patterns.finds(segments, below.split("/")) and (found["size"] or _head(location)):
                yield _file(join(start, below), location, found)

    @contextmanager
    def open(self, location: str, stamp: str) -> Iterator[BinaryIO]:
        reader = ObjectReader(location)
        if stamp and stamp != _stamp(reader.size, reader.etag):
            raise FileNotFoundError(location)
        with reader.buffered() as file:
            yield file

    @contextmanager
    def local_copy(self, file: BinaryIO, location: str, scratch: Path) -> Iterator[str]:
        with tempfile.TemporaryDirectory(dir=scratch) as folder:
            with (path := Path(folder, basename(location))).open("wb") as copy:
                shutil.copyfileobj(file, copy, RANGE_BYTES)
            yield str(path)


def read_whole(location: str, stamp: str) -> bytes:
    """With one request, so the object must be small enough to come before its time-out."""
    bucket, key = clouds.split(location)
    with plain_errors():
        got = clouds.connect(bucket).get(key)
        if stamp and stamp != _stamp(got.meta["size"], got.meta["e_tag"]):
            raise FileNotFoundError(location)
        return bytes(got.bytes())


def _head(url: str) -> "ObjectMeta | None":
    bucket, key = clouds.split(url)
    with suppress(FileNotFoundError), plain_errors():
        return clouds.connect(bucket).head(key) if key else None
    return None


def _file(path: str, location: str, found: "ObjectMeta") -> File:
    return File(path, location, found["size"], _stamp(found["size"], found["e_tag"]))


def _stamp(size: int, etag: str | None) -> str:
    # Azure quotes a tag in a header, but not in a listing.
    return f"{size}-{etag}".replace('"', "")
