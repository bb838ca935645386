"""A trial's folder, and printing the pairs that the trial has left in it."""

import io
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from mrkube.model.messages import Trial
from mrkube.processes import Guard


@contextmanager
def trial_of(limit: int | None, until: str | None) -> Iterator[Trial | None]:
    if not (limit or until):
        yield None
        return
    with closing(Guard()) as guard:
        yield Trial(str(guard.folder), min(limit or 0, sys.maxsize), until or "")


def print_pairs(trial: Trial, say: Callable[[str], None]) -> None:
    """Where there are several results, `say` is given the name of each before its pairs."""
    from mrkube.local.results import Result

    folders = [folder.name.partition("-") for folder in Path(trial.folder).glob("[0-9]*-*")]
    for at, dash, name in sorted(folders, key=lambda folder: int(folder[0])):
        if len(folders) > 1:
            say(f"{name}:")
        result = Result(Path(trial.folder, at + dash + name))
        if not any(part.size for part in result.report.parts):
            say("(no pairs)")
        for part in result.report.parts:
            with result.open(part) as file:
                shutil.copyfileobj(io.TextIOWrapper(file, "utf-8", newline=""), sys.stdout)
        sys.stdout.flush()
