"""Finding and opening input files on this machine."""

import os
import stat
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from itertools import filterfalse
from pathlib import Path
from typing import BinaryIO

from mrkube.storage import patterns
from mrkube.storage.patterns import ANY_DEPTH, FOLDER_SUFFIX, File, LeftOut


class LocalFiles:
    def locate(self, path: str, root: str) -> str:
        return os.path.realpath(os.path.join(root, path))

    def find(self, pattern: str, root: str) -> Iterator[File | LeftOut]:
        start, segments = patterns.split(pattern)
        location = self.locate(start, root)
        if os.path.exists(location):
            yield from _walk(start, location, segments, frozenset())

    def walk(self, location: str, skips: Callable[[str], bool]) -> Iterator[File]:
        """The file at the location, or all files in that folder, with paths relative to it."""
        if os.path.exists(location):
            yield from _walk_all(location, skips, frozenset())

    def has_folder(self, location: str) -> bool:
        return os.path.isdir(location)

    @contextmanager
    def open(self, location: str, stamp: str) -> Iterator[BinaryIO]:
        """Raises `FileNotFoundError` unless the file with this stamp is there from start to end."""
        with open(location, "rb", buffering=0) as file:
            _expect(file, stamp)
            yield file
            _expect(file, stamp)

    def local_copy(
        self, file: BinaryIO, location: str, scratch: Path
    ) -> AbstractContextManager[str]:
        return nullcontext(location)


def _stamp(status: os.stat_result) -> str:
    return f"{status.st_size}-{status.st_mtime_ns}"


def _expect(file: BinaryIO, stamp: str) -> None:
    if stamp and _stamp(os.fstat(file.fileno())) != stamp:
        raise FileNotFoundError(file.name)


def _walk(
    path: str, location: str, segments: Sequence[str], above: frozenset[tuple[str, int]]
) -> Iterator[File | LeftOut]:
    if segments and not os.path.isdir(location):
        if list(segments) == [ANY_DEPTH]:
            yield from _walk(path, location, (), above)
        return
    try:
        status = os.lstat(location)
        if stat.S_ISLNK(status.st_mode):
            status = os.stat(location := os.path.realpath(location))
    except OSError as error:
        raise OSError(f"{path}, which leads to {location}: {error.strerror}") from None
    if stat.S_ISREG(status.st_mode):
        if status.st_size or not path.endswith(FOLDER_SUFFIX):
            yield File(path, location, status.st_size, _stamp(status), status.st_ctime_ns)
        return
    if not stat.S_ISDIR(status.st_mode):
        raise OSError(f"{path} is neither a file nor a folder")
    visit = (location, len(segments))
    if visit in above:  # a link back up the tree
        return
    if len(segments) > 1 and segments[0] == ANY_DEPTH:
        yield from _walk(path, location, segments[1:], above)
    above |= {visit}
    for name, rest in _children(location, segments):
        child = os.path.join(location, name)
        if name in (".", ".."):
            child = os.path.normpath(child)
        inside = _walk(os.path.join(path, name), child, rest, above)
        if not patterns.hides(segments[0] if segments else ANY_DEPTH, name):
            yield from inside
        elif not patterns.is_bookkeeping(name) and _has_data(inside):
            yield LeftOut(os.path.join(path, name))


def _walk_all(location: str, skips: Callable[[str], bool], above: frozenset[str]) -> Iterator[File]:
    status = os.stat(location)
    if stat.S_ISREG(status.st_mode):
        yield File("", location, status.st_size, _stamp(status))
    elif stat.S_ISDIR(status.st_mode) and (folder := os.path.realpath(location)) not in above:
        for name in filterfalse(skips, os.listdir(folder)):
            for file in _walk_all(os.path.join(folder, name), skips, above | {folder}):
                yield file._replace(path=f"{name}/{file.path}".rstrip("/"))


def _children(folder: str, segments: Sequence[str]) -> list[tuple[str, Sequence[str]]]:
    """The names to go on to, hidden ones too, each with what is left of the pattern."""
    if not segments or segments[0] == ANY_DEPTH:
        return [(name, segments) for name in os.listdir(folder)]
    # A name that is really there, such as "report [final].txt", is no glob.
    if os.path.lexists(os.path.join(folder, segments[0])):
        return [(segments[0], segments[1:])]
    names = [name for name in os.listdir(folder) if patterns.matches(segments[0], name)]
    return [(name, segments[1:]) for name in names]


def _has_data(hidden: Iterator[File | LeftOut]) -> bool:
    """Errors are ignored, since a hidden file that cannot be read must not fail the job."""
    with suppress(OSError):
        return any(isinstance(found, LeftOut) or found.size for found in hidden)
    return False
