"""A slot's notes of its dependencies, and their copies in the output folder."""

import os
import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from mrkube.cache import copies
from mrkube.cache.records import UNREADABLE, Note, line_of, notes_in
from mrkube.storage import Folder
from mrkube.task.dependencies.sources import DependencyKind, Sources

_BLOCK_BYTES = 1 << 20


class Log:
    """The notes are kept in a file, so that children that the code forks can add to them."""

    def __init__(self, scratch: Path) -> None:
        self._file = tempfile.TemporaryFile("ab+", buffering=0, dir=scratch)  # noqa: SIM115
        self._folder = ""
        self._saved = 0

    def add(self, kind: DependencyKind, name: str, digest: str | None) -> None:
        self._file.write(line_of(kind.name, name, digest))

    def save(self, output: Folder, folder: str, attempt: str) -> None:
        """Each step's folder gets all notes, since what one task loaded may serve any later one."""
        start = self._saved if folder == self._folder else 0
        end = os.fstat(self._file.fileno()).st_size
        if start < end:
            with output.writer(f"{folder}/{attempt}") as record:
                for at in range(start, end, _BLOCK_BYTES):
                    record.write(os.pread(self._file.fileno(), min(_BLOCK_BYTES, end - at), at))
        self._folder, self._saved = folder, end


def find_change(sources: Sources, notes: Iterable[Note], beat: Callable[[], None]) -> str:
    """Describes the first dependency that has changed since it was noted, if any has."""
    unchanged = set()
    try:
        for note in notes:
            beat()
            kind, name, digest = note
            if note not in unchanged and sources.digest(DependencyKind[kind], name) != digest:
                return DependencyKind[kind].format(name.encode(errors="backslashreplace").decode())
            unchanged.add(note)
    except (*UNREADABLE, KeyError, copies.Damaged):
        return "the record of what its tasks read is damaged"
    return ""


def notes_in_cache(cache: Folder, record: str) -> Iterator[Note]:
    yield from notes_in(b"".join(copies.fetch(cache, record)).splitlines())
