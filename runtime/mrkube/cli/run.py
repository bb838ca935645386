"""`mrkube run`."""

import os
import signal
import sys
import time
from typing import Annotated

import typer

from mrkube import manifest
from mrkube.cli import options, progress
from mrkube.local.running import run_job
from mrkube.model.messages import JobStatus


def run(
    call: typer.Context,
    job: options.Job,
    inputs: options.Inputs = None,
    output: options.Output = None,
    workers: Annotated[
        int | None, typer.Option(min=1, help="Worker processes, which share all CPUs.")
    ] = None,
    memory: options.Memory = None,
    partitions: options.Partitions = None,
    args: options.Args = None,
    json_args: options.JsonArgs = None,
    files: options.Files = None,
    overwrite: options.Overwrite = False,
    sequential: Annotated[
        bool,
        typer.Option("--sequential", help="Run in this one process, so that breakpoint() works."),
    ] = False,
) -> None:
    """Run a job on this machine. An unfinished run is resumed."""
    if sequential and (workers or memory):
        raise typer.BadParameter("--workers and --memory have no effect with --sequential")
    if sequential:
        _restart_with_fixed_hashes()
    started = time.monotonic()
    given = manifest.load(
        job,
        manifest.Overrides(
            inputs or (),
            output,
            partitions,
            files or (),
            overwrite,
            options.parse_args(args, json_args),
            job_args=call.obj,
        ),
        progress.note,
    )
    run_here(given, started, workers, memory, sequential)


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
        return run_job(given, workers, memory, show)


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
