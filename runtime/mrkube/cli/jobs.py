"""`mrkube submit` and `mrkube status`, for a standing cluster."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mrkube import manifest
from mrkube.cli import options, progress
from mrkube.model import JobError, Reason
from mrkube.model.messages import JobStatus
from mrkube.rpc.credentials import Credentials

if TYPE_CHECKING:
    from mrkube.rpc.services import JobsClient

POLL_SECONDS = 0.5

Wait = Annotated[bool, typer.Option("--wait", help="Follow the job to its end.")]


def submit(
    job: options.Job,
    coordinator: options.Coordinator,
    inputs: options.Inputs = None,
    output: options.Output = None,
    partitions: options.Partitions = None,
    args: options.Args = None,
    json_args: options.JsonArgs = None,
    files: options.Files = None,
    overwrite: options.Overwrite = False,
    wait: Wait = False,
    credentials: options.CredentialsFolder = options.DEFAULT_CREDENTIALS,
) -> None:
    """Queue a job, and print its id. Relative paths start in this folder, on every host."""
    given = manifest.load(
        job,
        manifest.Overrides(
            inputs or (),
            output,
            partitions,
            files or (),
            overwrite,
            options.parse_args(args, json_args),
        ),
    )
    with _connect(coordinator, credentials) as client:
        job_id = client.submit_job(manifest.submission(given))
        print(job_id, flush=True)
        if wait:
            progress.conclude(_follow(client, job_id))


def status(
    job: Annotated[str, typer.Argument(help="The id that `mrkube submit` printed.")],
    coordinator: options.Coordinator,
    wait: Wait = False,
    credentials: options.CredentialsFolder = options.DEFAULT_CREDENTIALS,
) -> None:
    """Show a job's progress. The exit status is not 0 if the job has failed."""
    with _connect(coordinator, credentials) as client:
        latest = client.poll_job(job)
        if wait:
            latest = _follow(client, job)
    details = f", {progress.describe(latest)}" if latest.step else ""
    print(f"{latest.name}: {latest.phase.name.capitalize()}{details}", flush=True)
    progress.conclude(latest)


@contextmanager
def _connect(coordinator: str, credentials: Path) -> Iterator["JobsClient"]:
    from mrkube.rpc.services import JobsClient, Unreachable

    try:
        yield JobsClient(coordinator, Credentials.load(credentials))
    except Unreachable as error:
        message = f"no coordinator with the credentials {credentials} is at {coordinator}: {error}"
        raise JobError(Reason.INVALID_JOB, message) from None


def _follow(client: "JobsClient", job: str) -> JobStatus:
    from mrkube.rpc.services import Unreachable

    with progress.display() as show:
        while True:
            with suppress(Unreachable):  # the job outlasts its coordinator
                show(latest := client.poll_job(job, POLL_SECONDS))
                if latest.done:
                    return latest
                continue
            time.sleep(POLL_SECONDS)
