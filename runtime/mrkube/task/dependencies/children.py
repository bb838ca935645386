"""What the Python programs that a task starts have used, as `startup/sitecustomize.py` reports."""

import os
from collections.abc import Iterator
from pathlib import Path

_STARTUP = os.path.join(os.path.dirname(__file__), "startup")


class Reports:
    def __init__(self, folder: Path) -> None:
        self._file = folder / ".mrkube-reports"

    def ask_for(self) -> None:
        os.environ["MRKUBE_REPORTS"] = str(self._file)
        path = filter(None, [_STARTUP, os.environ.get("PYTHONPATH")])
        os.environ["PYTHONPATH"] = os.pathsep.join(path)

    def take(self) -> Iterator[tuple[str, str, str]]:
        """Yields the new reports: an event, a name and, for a file that was read, its mtime."""
        try:
            taken = self._file.rename(f"{self._file}-taken")
        except FileNotFoundError:
            return
        fields = iter(os.fsdecode(taken.read_bytes()).split("\0"))
        taken.unlink()
        reports = dict.fromkeys(zip(fields, fields, fields, strict=False))
        for event, name, time in reports:
            is_own_cache = event == "read" and not time and ("make", name, "") in reports
            if not is_own_cache:
                yield event, name, time
