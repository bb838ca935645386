"""`mrkube cache ls`, `why` and `prune`."""

import os
import re
import time
from collections.abc import Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any

import click

from mrkube.cli import options, progress
from mrkube.model import JobError, Reason, quantity

if TYPE_CHECKING:
    from mrkube.cache.pruning import StepFiles
    from mrkube.storage import Folder

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}


def _age(text: str) -> float:
    if not (match := re.fullmatch(r"([0-9]+(?:\.[0-9]+)?)([smhdw])", text)):
        raise ValueError(f"{text!r} is not an age; write it like 90m, 12h or 30d")
    return float(match[1]) * _SECONDS[match[2]]


@click.group()
def cache() -> None:
    """See what a cache holds and what a job would redo, or remove some of it."""


@cache.command()
@click.argument("path")
def ls(path: str) -> None:
    """List what the cache at PATH holds for each step of each job."""
    from mrkube.cache import homes, pruning

    found = homes.read_homes(_folder_at(path))
    _print_table(pruning.list_step_files(found))
    progress.say(f"{_size(sum(sum(home.files.values()) for home in found))} in all")


@cache.command(cls=options.WithJobArgs, epilog=options.ABOUT_JOB)
@options.job
def why(**job: Any) -> None:
    """Say for each step what a run would reuse, and what has changed. It reads no records."""
    from mrkube.local.forecast import forecast

    for sentence in forecast(options.load_job(**job)):
        print(progress.printable(sentence))


@cache.command()
@click.argument("path")
@click.option("--older-than", type=_age, metavar="AGE", help="Unused for this long, as 30d.")
@click.option(
    "--step", "steps", multiple=True, metavar="NAME", help="Of this step. May be repeated."
)
@click.option("--job", "jobs", multiple=True, metavar="NAME", help="Of this job. May be repeated.")
@click.option("--all", "everything", is_flag=True, help="All that the cache holds.")
@click.option(
    "--max-size", type=quantity.whole, metavar="SIZE", help="Also the oldest, until the rest fits."
)
def prune(
    path: str,
    older_than: float | None,
    steps: Sequence[str],
    jobs: Sequence[str],
    everything: bool,
    max_size: int | None,
) -> None:
    """Remove from the cache at PATH what meets all the conditions given. Jobs may be running."""
    from mrkube.cache import pruning

    selects = everything or older_than is not None or steps or jobs
    if not selects and max_size is None:
        raise click.UsageError(
            "say what to remove: --older-than, --step, --job, --all or --max-size"
        )
    now, steps = time.time(), [f"step{step}" if step.isdecimal() else step for step in steps]

    def is_unwanted(group: "StepFiles") -> bool:
        label = group.home.label
        is_old = older_than is None or label.used <= now - older_than
        is_named = group.step in (steps or [group.step]) and label.job in (jobs or [label.job])
        return bool(selects) and is_old and is_named

    removed, freed = pruning.prune(_folder_at(path), is_unwanted, max_size)
    _print_table(removed)
    progress.say(f"{_size(freed)} freed" if removed else "nothing in the cache matches")


def _folder_at(path: str) -> "Folder":
    from mrkube import storage
    from mrkube.model.paths import is_url

    if not (is_url(path) or os.path.isdir(path)):
        raise JobError(Reason.INVALID_JOB, f"{path} is no folder; give the path of the cache")
    return storage.folder_at(storage.locate(path, os.getcwd()))


def _print_table(groups: Sequence["StepFiles"]) -> None:
    rows = [("JOB", "OUTPUT", "STEP", "MAPS", "SIZE", "LAST USED")] if groups else []
    for home, step, maps, files in groups:
        job, output = progress.printable(home.label.job), progress.printable(home.label.output)
        used = f"{datetime.fromtimestamp(home.label.used):%F %R}" if home.label.used else ""
        size = _size(sum(files.values()))
        rows.append((job, output, step or "(unfinished)", str(maps) if step else "", size, used))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(map(str.ljust, row, widths)).rstrip())


def _size(size: int) -> str:
    from rich.filesize import decimal

    return decimal(size)
