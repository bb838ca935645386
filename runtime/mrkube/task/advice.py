"""Advice for code that mistakes its working folder for the one where the job was started."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress

from mrkube.model.job import step_label
from mrkube.task.working_folder import WorkingFolder

_NO_FILE = re.compile(r"(?i)no such file|not (exist|found)|(unable to|cannot|can't|failed to) open")
_PATH = re.compile(r"""(?<=['"])[^'"]+(?=['"])|[\w./@+-]+""")


class Advice:
    def __init__(self, folder: WorkingFolder) -> None:
        self._folder = folder
        self._missed: str | None = None
        self._folders = folder.folders()
        self._present = {name: set(os.listdir(path)) for name, path in self._folders.items()}
        self._left: str | None = None

    def note_miss(self, path: str) -> None:
        """The user's code has looked for this relative path in vain."""
        name = self._folder.name_of(os.path.abspath(path)) or path
        self._missed = self._missed or self._first_elsewhere([name])

    def note_left_in(self, path: str | os.PathLike[str], folder: str = "") -> None:
        """Notes new files in `path`, which is called `folder` within the working folder."""
        with suppress(OSError):
            new = set(os.listdir(path)) - self._present[folder] - {"__pycache__"}
            self._present[folder] |= new
            for name in sorted(name for name in new if not name.startswith("."))[:1]:
                self._left = self._left or os.path.join(folder, name)

    def take_warnings(self, step: str) -> dict[str, str]:
        """The warnings for an attempt that has succeeded, by topic."""
        for folder, path in self._folders.items():
            self.note_left_in(path, folder)
        warnings = {}
        if name := self._missed:
            warnings["missed"] = f"{step_label(step)} looked for {name} in vain: {self._hint(name)}"
        if self._left:
            warnings["left"] = (
                f"{step_label(step)} left files such as {self._left} in its working folder, which"
                " is thrown away; to keep more than one result, yield it to sideOutputs"
            )
        self._missed = self._left = None
        return {t: text.encode(errors="backslashreplace").decode() for t, text in warnings.items()}

    def on_failure(self, message: str, inputs: Iterable[str]) -> str:
        """Advice to append to a failure's message, if the code seems to have missed a file.

        When a C library or a program misses a file, only the message shows it.
        """
        lines = [line for line in message.splitlines() if _NO_FILE.search(line)]
        words = [word for line in lines for word in _PATH.findall(line) if {".", "/"} & set(word)]
        inputs = set(inputs)
        name = self._missed or self._first_elsewhere(w for w in words if w not in inputs)
        if name in inputs:
            return "\nA mapper's path only names its input; to open the file, set format: path."
        if name:
            return f"\nTo mend this: {self._hint(name)}."
        folders = (os.path.dirname(word) for word in words if word not in inputs)
        if folder := self._first_elsewhere(filter(None, folders)):
            return (
                f"\nTasks run in a folder of their own, which has no {folder}. They read other"
                " files through sideInputs, and write through sideOutputs."
            )
        return ""

    def _first_elsewhere(self, names: Iterable[str]) -> str | None:
        root, own = self._folder.job.root, self._folder.path
        for name in names:
            if os.path.exists(os.path.join(root, name)) and not os.path.lexists(own / name):
                return os.path.normpath(name)
        return None

    def _hint(self, name: str) -> str:
        own = re.sub(r"^(\.\./)+", "", name)
        return (
            f"{name} is in {self._folder.job.root}, but tasks run in a folder of their own;"
            f" give it to them with sideInputs: {{{own}: {name}}}, or with --file"
        ) + (f", and open it as {own}" if own != name else "")
