"""`mrkube run`."""

import os
import signal
import sys
import time
from typing import Any

import click
import msgspec
from msgspec.structs import replace

from mrkube import manifest
from mrkube.cli import options, profile, progress
from mrkube.counting import is_built_in
from mrkube.local.running import run_job
from mrkube.local.trial import print_pairs, trial_of
from mrkube.manifest.envelope import listed
from mrkube.model.messages import Trial
from mrkube.model.report import StepReport

# A run that is over sooner needs no advice, and a trial on a few records no progress either.
QUIET_SECONDS = 2


@click.command(cls=options.WithJobArgs, epilog=options.ABOUT_JOB)
@options.job
@click.option("--workers", **options.COUNT, help="Worker processes, which share all CPUs.")
@options.memory
@click.option(
    "--sequential", is_flag=True, help="Run in this one process, so that breakpoint() works."
)
@click.option("--limit", **options.COUNT, help="A trial on the first N records of each input.")
@click.option("--until", metavar="STEP", help="A trial that ends with this step.")
@click.option(
    "--profile", "profiles", is_flag=True, help="Say which functions and lines the time went to."
)
def run(
    workers: int | None,
    memory: int | None,
    sequential: bool,
    limit: int | None,
    until: str | None,
    profiles: bool,
    **job: Any,
) -> None:
    """Run a job on this machine. An unfinished run is resumed.

    A trial prints its pairs, and leaves the outputs and the cache alone.
    """
    if sequential and (workers or memory):
        raise click.UsageError("--workers and --memory have no effect with --sequential")
    if sequential:
        _restart_with_fixed_hashes()
    started = time.monotonic()
    with trial_of(limit, until) as trial:
        given = options.load_job(**job, needs_output=not trial)
        run_here(given, started, workers, memory, sequential, trial, profiles)


def run_here(
    given: manifest.Manifest,
    started: float,
    workers: int | None,
    memory: int | None,
    sequential: bool = False,
    trial: Trial | None = None,
    profiles: bool = False,
) -> None:
    for number in signal.SIGINT, signal.SIGTERM:  # a script's `&` would have SIGINT ignored
        signal.signal(number, signal.default_int_handler)
    try:
        is_quick = bool(trial and trial.limit)
        # Bars would draw over a debugger.
        with progress.display(bars=not sequential, after=QUIET_SECONDS * is_quick) as show:
            if sequential:
                from mrkube.local.sequential import run_sequentially

                status = run_sequentially(given, show, trial, profiles)
            else:
                announce = (lambda url: None) if is_quick else _announce_page
                status = run_job(
                    given,
                    workers,
                    memory,
                    show,
                    announce,
                    may_fork=True,
                    trial=trial,
                    profiles=profiles,
                )
    except KeyboardInterrupt:
        progress.say("interrupted" if trial else "interrupted; the same command resumes the job")
        raise
    if is_quick and listed(given, "moreInputs"):
        progress.note("--limit cuts every input short, so a lookup table may lack a key")
    progress.conclude(replace(status, page="") if trial else status)
    report = msgspec.json.decode(status.report, type=_Steps)
    if trial:
        print_pairs(trial, progress.say)
        for counter, total in status.counters.items():
            if not is_built_in(counter):
                progress.say(f"counter {counter}: {progress.amount(total)}")
    is_earlier = report.job_id != status.id
    timings = [] if is_earlier else [(step.name, step.timing) for step in report.steps]
    if profiles and is_earlier:
        progress.say("nothing ran, so there is no profile; for one, run it with --set cache=null")
    elif profiles:
        progress.say("\n".join(profile.describe(timings)) or "it was too quick for a profile")
    is_slow = time.monotonic() - started >= QUIET_SECONDS
    for sentence in profile.advice(timings) if is_slow and not trial else ():
        progress.note(sentence)
    where = "a trial" if trial else status.output.removeprefix(os.path.join(os.getcwd(), ""))
    progress.say(f"{status.name}: done in {time.monotonic() - started:.1f} s: {where}")


class _Steps(msgspec.Struct, rename="camel"):
    """All that is needed of a report, which may list a million files."""

    job_id: str
    steps: tuple[StepReport, ...] = ()


def _announce_page(url: str) -> None:
    progress.say(f"status page: {url}")


def _restart_with_fixed_hashes() -> None:
    """Slots fix the hash seed. With another, sets would iterate, and output, in another order."""
    if sys.flags.hash_randomization:
        os.execve(
            sys.executable,
            [sys.executable, "-P", "-m", "mrkube", *sys.argv[1:]],
            {**os.environ, "PYTHONHASHSEED": "0"},
        )
