"""Notes each version of a file or a folder that the code reads, unless the code itself made it."""

import os
from collections.abc import Container
from contextlib import suppress

from mrkube.task.dependencies.own import OwnFiles
from mrkube.task.dependencies.places import Owner, owner_of
from mrkube.task.dependencies.records import Log
from mrkube.task.dependencies.sources import DependencyKind, Sources
from mrkube.task.working_folder import WorkingFolder

# Forgetting a file only costs a repeated note, and code may open millions.
_MAX_REMEMBERED = 50_000
# Notes of these kinds are taken back once the code turns out to write the file.
_OF_OWN_FILES = DependencyKind.CONTENTS, DependencyKind.PRESENCE, DependencyKind.STATUS

_Stamp = tuple[int, ...]


class Paths:
    def __init__(self, folder: WorkingFolder, own: OwnFiles, sources: Sources, log: Log) -> None:
        scratch = folder.path.parent
        self._folder = folder
        self._own = own
        self.inputs: Container[str] = ()  # The plan's stamps vouch for these files.
        self._scratch = f"{os.path.realpath(scratch)}/", f"{scratch}/"
        self._sources = sources
        self._log = log
        self._stamps: dict[tuple[DependencyKind, str], _Stamp] = {}  # of the paths, when noted
        self._made: set[str] = set()  # the files and folders that this process has made

    def note(self, kind: DependencyKind, path: str) -> None:
        """A file is noted again if it has changed, since tasks then have seen both versions."""
        path = os.path.abspath(path)
        if (name := self._folder.name_of(path)) is not None:
            self._own.note(name)
        if not self._counts(path):
            return
        stamp: _Stamp = ()
        with suppress(OSError):
            status = os.stat(path)
            stamp = status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
            if kind is DependencyKind.PRESENCE:
                stamp = status.st_ino, bool(status.st_size)
            elif kind is not DependencyKind.FOLDER and not os.path.isfile(path):
                return
        if self._stamps.get((kind, path)) != stamp:
            self._log.add(kind, self._sources.portable(path), self._sources.digest(kind, path))
            if len(self._stamps) == _MAX_REMEMBERED:
                self._stamps.clear()
            self._stamps[kind, path] = stamp

    def note_if_replaced(self, path: str, time_when_read: str) -> None:
        """If a file has changed since a child read it, adds a note that no new run can match."""
        is_there = self._counts(path) and os.path.isfile(path)
        if is_there and time_when_read != str(os.stat(path).st_mtime_ns):
            self._log.add(
                DependencyKind.FILE, self._sources.portable(path), "a version that is gone"
            )

    def made(self, path: str) -> None:
        """A file that the code makes for itself, such as a cache, is no dependency."""
        path = os.path.abspath(path)
        for kind in _OF_OWN_FILES:
            self._take_back(kind, path)
        if self._stamps.get((DependencyKind.FILE, path)) == ():
            self._take_back(DependencyKind.FILE, path)
        if len(self._made) == _MAX_REMEMBERED:
            self._made.clear()
        self._made.add(path)

    def made_folder(self, path: str) -> None:
        """Whether a folder was there does not matter to code that then creates it, as for logs."""
        self._take_back(DependencyKind.PRESENCE, os.path.abspath(path))

    def appended_to(self, path: str) -> None:
        """The file is a log, though it may have been noted when its path was named."""
        for kind in _OF_OWN_FILES:
            self._take_back(kind, os.path.abspath(path))

    def removed(self, path: str) -> None:
        """A file that the code reads and then removes was temporary, whoever wrote it."""
        path = os.path.abspath(path)
        self._made.discard(path)
        for kind in DependencyKind.FILE, *_OF_OWN_FILES:
            self._take_back(kind, path)

    def _take_back(self, kind: DependencyKind, path: str) -> None:
        if self._stamps.pop((kind, path), None) is not None:
            self._log.add(kind, self._sources.portable(path), None)

    def _counts(self, path: str) -> bool:
        if owner_of(path) not in (Owner.USER, Owner.PACKAGE) or path in self.inputs:
            return False
        if self._sources.is_credential(path):
            return False
        if f"{path}/".startswith(self._scratch):
            return self._sources.is_installed(path)
        while self._made and path not in self._made and (path := path.rpartition("/")[0]):
            pass
        return path not in self._made
