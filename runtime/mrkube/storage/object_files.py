"""Finding and opening input files in an object store."""

import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, suppress
from itertools import compress
from pathlib import Path
from posixpath import basename, join
from typing import BinaryIO

from mrkube.storage import clouds, patterns, remote
from mrkube.storage.bucket import Bucket, bucket_and_key
from mrkube.storage.entry import Entry
from mrkube.storage.patterns import FOLDER_SUFFIX, File, LeftOut

# obstore cannot name a key with an empty segment, a segment of dots or a control character.
_UNREADABLE_KEY = re.compile(r"(^|/)\.{0,2}(/|$)|[\x00-\x1f\x7f]")
_GOOGLE_SAMPLE = 1000


class ObjectFiles:
    def __init__(self) -> None:
        self._listed = ""  # the URL of the folder that `find` has last listed
        self._folders: set[str] = set()  # the keys of the folders in that listing

    def locate(self, path: str, root: str) -> str:
        return join(*clouds.split(path)).rstrip("/")

    def find(self, pattern: str, root: str) -> Iterator[File | LeftOut]:
        """Makes one listing, however many files there are."""
        bucket, key = bucket_and_key(pattern)
        start, segments = patterns.split(pattern)
        exact, refusal = (None, None) if pattern.endswith("/") else _head(bucket, key)
        if exact and _is_file(bucket, exact):
            yield _file(pattern, bucket, exact)
            return
        if exact:  # the marker of a folder, whose name is therefore no glob
            start, segments = pattern, []
        inside, self._folders = _list(bucket, clouds.split(start)[1], segments)
        self._listed = self.locate(start, root)
        if refusal and not inside and not segments:
            raise refusal
        # As on a disk, a name that is really there, such as "2024 [old]", is no glob.
        if segments and any(below.partition("/")[0] == segments[0] for below in inside):
            inside = {b: found for b, found in inside.items() if b.partition("/")[0] == segments[0]}
        wanted = {}
        for below, entry in inside.items():
            names = [*filter(None, below.split("/"))]
            if patterns.finds(segments, names):
                wanted[below] = entry
            elif entry.size and (hidden := patterns.hidden_start(segments, names)):
                yield LeftOut(join(start, *hidden))
        for below, entry in _readable_files(bucket, wanted).items():
            yield _file(join(start, below), bucket, entry)

    def walk(self, location: str, skips: Callable[[str], bool]) -> Iterator[File]:
        bucket, key = bucket_and_key(location)
        exact, refusal = _head(bucket, key)
        if exact and _is_file(bucket, exact):
            yield _file("", bucket, exact)
            return
        inside, _ = _list(bucket, key, [])
        if refusal and not inside:
            raise refusal
        wanted = {b: entry for b, entry in inside.items() if not any(map(skips, b.split("/")))}
        for below, entry in _readable_files(bucket, wanted).items():
            yield _file(below, bucket, entry)

    def has_folder(self, location: str) -> bool:
        bucket, key = bucket_and_key(location)
        if self._listed and location.startswith(f"{self._listed}/"):
            return key in self._folders
        return bool(bucket.children(key))

    def open(self, location: str, stamp: str) -> BinaryIO:
        bucket, key = bucket_and_key(location)
        entry = bucket.head(key)
        if not entry or stamp not in ("", _stamp(entry)):
            raise FileNotFoundError(location)
        return bucket.open(entry)

    def local_copy(
        self, file: BinaryIO, location: str, scratch: Path
    ) -> AbstractContextManager[str]:
        return remote.local_copy(file, basename(location), scratch)


def read_whole(location: str, stamp: str) -> bytes:
    """Reads with one request, so the object must be small enough to come before its time-out."""
    bucket, key = bucket_and_key(location)
    entry, data = bucket.read(key)
    if stamp not in ("", _stamp(entry)):
        raise FileNotFoundError(location)
    return bytes(data)


def _head(bucket: Bucket, key: str) -> tuple[Entry | None, PermissionError | None]:
    """A refusal may not matter: credentials for team/* need not allow asking about team."""
    try:
        return bucket.head(key) if key else None, None
    except PermissionError as error:
        return None, error


def _is_file(bucket: Bucket, entry: Entry) -> bool:
    """An empty object may stand for a folder, as Spark and blobfuse leave one on Azure."""
    if entry.size:
        return True
    with suppress(PermissionError):
        if bucket.children(entry.key):
            return False
    return bucket.is_file(entry.key)


def _list(bucket: Bucket, folder: str, segments: list[str]) -> tuple[dict[str, Entry], set[str]]:
    """The objects by their paths below the folder, without plain markers, and the folders' keys."""

    def may_match_inside(inner: str) -> bool:
        names = inner.removeprefix(f"{folder}/").split("/")
        if patterns.ANY_DEPTH in (so_far := segments[: len(names)]):
            return True
        return patterns.finds(so_far, names)

    entries = bucket.walk(folder, may_match_inside)
    folders = {folder}
    for entry in entries:
        parent = entry.key.rpartition("/")[0]
        while parent and parent not in folders:
            folders.add(parent)
            parent = parent.rpartition("/")[0]
    objects = {
        entry.key.removeprefix(f"{folder}/"): entry
        for entry in entries
        if entry.size or not (entry.key in folders or entry.key.endswith(FOLDER_SUFFIX))
        if entry.key != folder
    }
    return objects, folders


def _readable_files(bucket: Bucket, entries: dict[str, Entry]) -> dict[str, Entry]:
    """Leaves out the markers of empty folders, and refuses what would fail in a task."""
    for entry in entries.values():
        if _UNREADABLE_KEY.search(entry.key):
            raise OSError(
                f"the key {entry.key!r} has //, a segment of dots or a control character, so"
                " mrkube cannot read it; rename it, or give a glob that leaves it out"
            )
    if bucket.scheme == "gs":
        # A listing does not show how an object is encoded, but asking about the object does.
        keys = [entry.key for entry in entries.values()]
        bucket.map(bucket.head, keys[:: 1 + len(keys) // _GOOGLE_SAMPLE])
    # A console's "folder/" is listed as an empty "folder", which does not exist.
    empty = [entry.key for entry in entries.values() if not entry.size]
    files = set(compress(empty, bucket.map(bucket.is_file, empty)))
    return {below: entry for below, entry in entries.items() if entry.size or entry.key in files}


def _file(path: str, bucket: Bucket, entry: Entry) -> File:
    return File(path, f"{bucket.url}/{entry.key}", entry.size, _stamp(entry))


def _stamp(entry: Entry) -> str:
    return f"{entry.size}-{entry.etag}"
