"""A job's progress on standard error: bars on a terminal, and plain lines elsewhere."""

import math
import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from mrkube.model.messages import JobStatus, Phase, Progress

LINE_SECONDS = 2
PENDING_SECONDS = 5


def printable(text: str) -> str:
    """Users' text stays text: a control character in it must not steer the terminal."""
    lines = (
        "".join(c if c.isprintable() or c == "\t" else ascii(c)[1:-1] for c in line)
        for line in text.split("\n")
    )
    return "\n".join(lines)


def say(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


def note(text: str) -> None:
    say(f"note: {text}")


def amount(counter: float) -> str:
    """Without the last digits of a sum of floats, which are noise."""
    return f"{counter:,.12g}" if counter % 1 else f"{counter:,.0f}"


def describe(status: JobStatus) -> str:
    counts = [f"{name} {tasks.done}/{tasks.total}" for name, tasks in _phases(status)]
    failed = status.maps.failed_attempts + status.reduces.failed_attempts
    step = f"step {status.position}"
    counts += [str(status.estimate)] if status.estimate else []
    details = [step, *counts, f"workers {status.workers}", *[f"failed attempts {failed}"][:failed]]
    return ", ".join(details)


@contextmanager
def display(bars: bool = True, after: float = 0) -> Iterator[Callable[[JobStatus], None]]:
    """For the first `after` seconds, only notices are shown."""
    start = time.monotonic() + after
    with _bars() if bars and sys.stderr.isatty() else _lines() as draw:
        noticed: set[tuple[int, str]] = set()
        pending_note_due = time.monotonic() + PENDING_SECONDS

        def show(status: JobStatus) -> None:
            nonlocal pending_note_due
            if (
                status.phase is Phase.PENDING
                and status.steps
                and time.monotonic() > pending_note_due
            ):
                pending_note_due = math.inf
                say(f"{status.name}: still listing the input, or waiting for {status.output}")
            for notice in status.notices:
                # A notice from Kubernetes has no number, and its times and ids keep changing.
                if (key := (notice.number, re.sub(r"\w*\d\w*", "", notice.text))) not in noticed:
                    noticed.add(key)
                    say(f"{status.name}: {notice.text}")
            if status.step and status.phase is not Phase.FAILED and time.monotonic() >= start:
                draw(status)

        yield show


def conclude(status: JobStatus) -> None:
    for warning in status.warnings:
        say(f"warning: {warning}")
    if status.page:
        say(f"status page: {status.page}")
    status.raise_if_failed()


def _label(status: JobStatus, phase: str, round: int = 0) -> str:
    step = [f"step {status.step_name or status.step}"] if status.steps > 1 else []
    return " ".join([*step, *([f"round {round}"] if round else []), phase])


def _phases(status: JobStatus) -> list[tuple[str, Progress]]:
    phases = ("maps", status.maps), ("reduces", status.reduces)
    return [(name, tasks) for name, tasks in phases if tasks.total]


@contextmanager
def _lines() -> Iterator[Callable[[JobStatus], None]]:
    last_line, due = "", 0.0

    def draw(status: JobStatus) -> None:
        nonlocal last_line, due
        line = f"{status.name}: {describe(status)}"
        if line != last_line and (status.done or time.monotonic() >= due):
            say(line)
            last_line, due = line, time.monotonic() + LINE_SECONDS

    yield draw


@contextmanager
def _bars() -> Iterator[Callable[[JobStatus], None]]:
    from rich import progress
    from rich.console import Console

    columns = (
        "{task.description}",
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        "{task.fields[estimate]}",
        "[red]{task.fields[failed]}",
    )
    rows: dict[tuple[int, str], progress.TaskID] = {}
    with progress.Progress(*columns, console=Console(stderr=True), auto_refresh=False) as bars:

        def draw(status: JobStatus) -> None:
            # A loop's steps keep their bars from round to round. Only the running one shows its
            # round, since a quick round may pass unseen.
            for (step, _), row in rows.items():
                if step != status.step:
                    task = bars.tasks[row]
                    bars.update(
                        row, completed=task.total, description=task.fields["label"], estimate=""
                    )
            for name, tasks in _phases(status):
                label = _label(status, name, status.round)
                if (status.step, name) not in rows:
                    rows[status.step, name] = bars.add_task(
                        label, failed="", estimate="", label=_label(status, name)
                    )
                failed = f"{tasks.failed_attempts} failed" if tasks.failed_attempts else ""
                row = rows[status.step, name]
                done, total = tasks.done, tasks.total
                is_in_hand = (name == "maps") == (status.maps.done < status.maps.total)
                estimate = str(status.estimate or "") if is_in_hand else ""
                bars.update(row, description=label, completed=done, total=total)
                bars.update(row, failed=failed, estimate=estimate)
            bars.refresh()

        yield draw
