"""`mrkube run`."""

import os
import signal
import sys
import time
from typing import Any

import click

from mrkube import manifest
from mrkube.cli import options, progress
from mrkube.local.running import run_job
from mrkube.model.messages import JobStatus


@click.command(cls=options.WithJobArgs, epilog=options.ABOUT_JOB)
@options.job
@click.option("--workers", **options.COUNT, help="Worker processes, which share all CPUs.")
@options.memory
@click.option(
    "--sequential", is_flag=True, help="Run in this one process, so that breakpoint() works."
)
def run(workers: int | None, memory: int | None, sequential: bool, **job: Any) -> None:
    """Run a job on this machine. An unfinished run is resumed."""
    if sequential and (workers or memory):
        raise click.UsageError("--workers and --memory have no effect with --sequential")
    if sequential:
        _restart_with_fixed_hashes()
    started = time.monotonic()
    run_here(options.load_job(**job), started, workers, memory, sequential)


def run_here(
    given: manifest.Manifest,
    started: float,
    workers: int | None,
    memory: int | None,
    sequential: bool = False,
) -> None:
    for number in signal.SIGINT, signal.SIGTERM:  # a script's `&` would have SIGINT ignored
        signal.signal(number, signal.default_int_handler)
    try:
        status = (
            _run_in_this_process(given) if sequential else _run_on_cluster(given, workers, memory)
        )
    except KeyboardInterrupt:
        progress.say("interrupted; the same command resumes the job")
        raise
    progress.conclude(status)
    where = status.output.removeprefix(os.path.join(os.getcwd(), ""))
    progress.say(f"{status.name}: done in {time.monotonic() - started:.1f} s: {where}")


def _run_on_cluster(given: manifest.Manifest, workers: int | None, memory: int | None) -> JobStatus:
    with progress.display() as show:
        return run_job(given, workers, memory, show, _announce_page, may_fork=True)


def _announce_page(url: str) -> None:
    progress.say(f"status page: {url}")


def _restart_with_fixed_hashes() -> None:
    """As in a slot, or sets would iterate in another order, and the output might differ."""
    if sys.flags.hash_randomization:
        os.execve(
            sys.executable,
            [sys.executable, "-P", "-m", "mrkube", *sys.argv[1:]],
            {**os.environ, "PYTHONHASHSEED": "0"},
        )


def _run_in_this_process(given: manifest.Manifest) -> JobStatus:
    from mrkube.local.sequential import run_sequentially

    with progress.display(bars=False) as show:  # bars would draw over a debugger
        return run_sequentially(given, show)
