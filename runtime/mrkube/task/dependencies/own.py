"""Notes which of the job's own files and side inputs its code uses."""

from mrkube.task.dependencies.records import Log
from mrkube.task.dependencies.sources import DependencyKind, Sources
from mrkube.task.working_folder import WorkingFolder

# Code may look for millions of names, and forgetting one only costs a repeated note.
_MAX_REMEMBERED = 50_000


class OwnFiles:
    def __init__(self, folder: WorkingFolder, sources: Sources, log: Log) -> None:
        self._folder = folder
        self._sources = sources
        self._log = log
        self._noted: set[str] = set()

    def note(self, name: str) -> None:
        if name not in self._noted:
            if len(self._noted) == _MAX_REMEMBERED:
                self._noted.clear()
            self._noted.add(name)
            self._log.add(
                DependencyKind.OWN_FILE, name, self._sources.digest(DependencyKind.OWN_FILE, name)
            )

    def note_data(self) -> None:
        """Notes all files but modules, since a library in C may read them unseen."""
        for name in self._folder.files:
            if not name.endswith(".py"):
                self.note(name)

    def note_modules(self) -> None:
        """Notes all files, modules too, since a program may import any of them unseen."""
        for name in self._folder.files:
            self.note(name)

    def note_side_inputs(self) -> None:
        for name in self._folder.used_side_inputs():
            self.note(name)
