"""The jobs' folders in a cache: reading what they hold, and deleting what no index refers to."""

import hashlib
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import msgspec
from msgspec import Struct

from mrkube import storage
from mrkube.cache import copies
from mrkube.model.cached import CachedNode
from mrkube.storage import Folder

VERSION = 1

T = TypeVar("T")

_HOME = re.compile(r"job-[0-9a-f]{12}-[0-9a-f]{12}")
_LABEL, _INDEX = "label", "index"
_DRAFT = re.compile(r"\.[0-9a-f]{16}")  # what a killed writer leaves on a file system
_HEADER = re.compile(rb"mrkube cache ([0-9]+) ([0-9a-f]{64})\n")


class Label(Struct, frozen=True):
    """It is written when a run begins, so that even a killed run's files have an owner."""

    job: str = ""
    output: str = ""
    used: float = 0  # in seconds since 1970
    is_running: bool = False


@dataclass
class Home:
    name: str
    label: Label
    nodes: dict[str, CachedNode]  # by id; none if its index is gone or damaged
    files: dict[str, int]  # the sizes of its copies and drafts, by their names in the cache

    def copies(self) -> set[str]:
        """The copies that its nodes refer to, in whichever home they lie."""
        return {copy for node in self.nodes.values() for copy in node.copies()}


class _OtherVersion(Exception):
    pass


def read_homes(cache: Folder) -> list[Home]:
    """Homes in another version of the format are left out."""
    names = [name for name, size in cache.list().items() if size is None and _HOME.fullmatch(name)]
    return [home for home in cache.map(partial(_read_home, cache), sorted(names)) if home]


def write_label(cache: Folder, home: str, label: Label) -> None:
    cache.make(home)
    _write(cache, f"{home}/{_LABEL}", label)


def write_index(cache: Folder, home: str, nodes: dict[str, CachedNode]) -> None:
    _write(cache, f"{home}/{_INDEX}", nodes)


def delete_index(cache: Folder, home: Home) -> None:
    cache.delete([f"{home.name}/{_INDEX}"])
    home.nodes = {}


def sweep(cache: Folder, homes: Sequence[Home], files: Iterable[str]) -> int:
    """Deletes those of the files that no home refers to. Returns the bytes that this frees."""
    unwanted = set(files).difference(*(home.copies() for home in homes))
    freed = 0
    for home in homes:
        own = sorted(unwanted & home.files.keys())
        cache.delete(own)
        freed += sum(map(home.files.pop, own))
    return freed


def remove_if_empty(cache: Folder, home: Home) -> None:
    if not (home.nodes or home.files):
        cache.delete([f"{home.name}/{name}" for name in (_INDEX, _LABEL, ".keep")])
        cache.prune(home.name)


def _read_home(cache: Folder, name: str) -> Home | None:
    try:
        label = _read(cache, f"{name}/{_LABEL}", Label)
        nodes = _read(cache, f"{name}/{_INDEX}", dict[str, CachedNode])
    except _OtherVersion:
        return None
    files = {
        f"{name}/{file}": size
        for file, size in cache.list(name).items()
        if size is not None and (copies.NAME.fullmatch(file) or _DRAFT.fullmatch(file))
    }
    return Home(name, label, nodes, files)


def _write(cache: Folder, name: str, value: object) -> None:
    body = msgspec.json.encode(value)
    with cache.writer(name) as file:
        file.write(f"mrkube cache {VERSION} {hashlib.sha256(body).hexdigest()}\n".encode() + body)


def _read(cache: Folder, name: str, kind: type[T]) -> T:
    """A file that is gone or damaged is read as an empty value."""
    data = b""
    with suppress(IsADirectoryError, PermissionError):
        data = storage.read(cache, name) or b""
    if header := _HEADER.match(data):
        body = data[header.end() :]
        if int(header[1]) != VERSION:
            raise _OtherVersion
        if hashlib.sha256(body).hexdigest().encode() == header[2]:
            with suppress(msgspec.DecodeError):
                return msgspec.json.decode(body, type=kind)
    return kind()
