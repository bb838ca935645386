"""Tells the author of code that takes its working folder for the one where the job was started."""

import os
import re
from collections.abc import Iterable

from mrkube.model.job import step_label
from mrkube.task.working_folder import WorkingFolder

_NO_FILE = re.compile(r"(?i)no such file|not (exist|found)|(unable to|cannot|can't|failed to) open")
_PATH = re.compile(r"""(?<=['"])[^'"]+(?=['"])|[\w./@+-]+""")


class Advice:
    def __init__(self, folder: WorkingFolder) -> None:
        self._folder = folder
        self._missed: str | None = None
        self._present = set(folder.top_names)
        self._left: str | None = None

    def note_miss(self, path: str) -> None:
        """The user's code has looked for this path in vain."""
        if name := self._folder.name_of(os.path.abspath(path)):
            self._missed = self._missed or self._first_elsewhere([name])

    def note_left_in(self, folder: os.PathLike[str]) -> None:
        names = set(os.listdir(folder)) - self._present - {"__pycache__"}
        self._present |= names
        self._left = self._left or min((n for n in names if not n.startswith(".")), default=None)

    def take_warnings(self, step: str) -> dict[str, str]:
        """By topic, for an attempt that has succeeded."""
        self.note_left_in(self._folder.path)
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
        """A C library's or a program's miss shows only in its words."""
        lines = [line for line in message.splitlines() if _NO_FILE.search(line)]
        words = [word for line in lines for word in _PATH.findall(line) if {".", "/"} & set(word)]
        inputs = set(inputs)
        name = self._missed or self._first_elsewhere(w for w in words if w not in inputs)
        if name in inputs:
            return "\nA mapper's path only names its input; to open the file, set format: path."
        return f"\nTo mend this: {self._hint(name)}." if name else ""

    def _first_elsewhere(self, names: Iterable[str]) -> str | None:
        root, own = self._folder.job.root, self._folder.path
        for name in names:
            if os.path.exists(os.path.join(root, name)) and not os.path.lexists(own / name):
                return os.path.normpath(name)
        return None

    def _hint(self, name: str) -> str:
        return (
            f"{name} is in {self._folder.job.root}, but tasks run in a folder of their own;"
            f" give it to them with sideInputs: {{{name}: {name}}}"
        )
