"""`mrkube run`."""

import signal
import time
from typing import Annotated

import typer

from mrkube import manifest
from mrkube.cli import options, progress
from mrkube.local import LocalCluster, run_job


def run(
    job: options.Job,
    inputs: options.Inputs = None,
    output: options.Output = None,
    workers: Annotated[
        int | None, typer.Option(min=1, help="Worker processes, which share all CPUs.")
    ] = None,
    memory: options.Memory = None,
    partitions: options.Partitions = None,
    files: options.Files = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Run a job on this machine. An unfinished run is resumed."""
    started = time.monotonic()
    given = manifest.load(
        job, manifest.Overrides(inputs or (), output, partitions, files or (), overwrite)
    )
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with progress.display() as show:
            status = run_job(given, LocalCluster(workers, memory), show)
    except KeyboardInterrupt:
        progress.say("interrupted; the same command resumes the job")
        raise
    for warning in status.warnings:
        progress.say(f"warning: {warning}")
    seconds = time.monotonic() - started
    progress.say(f"{status.name}: done in {seconds:.1f} s: {given['spec']['output']['path']}")
