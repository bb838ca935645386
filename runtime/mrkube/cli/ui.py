"""`mrkube ui`. The page is this program's own: only its data comes from the cluster."""

import os
from functools import partial
from typing import TYPE_CHECKING

import click
import msgspec

from mrkube.cli import options, progress
from mrkube.cli.cluster import Cluster, Jobs, follow, pass_cluster
from mrkube.model import JobError
from mrkube.model.errors import Unreachable
from mrkube.model.messages import JobStatus, Phase
from mrkube.model.report import FAILED_PAGE, PAGE

if TYPE_CHECKING:
    from mrkube.page.snapshot import Snapshot


@click.command()
@click.argument("job")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=0,
    metavar="N",
    help="On this machine.",
    show_default="a free one",
)
@options.kubernetes()
@options.standing
@pass_cluster
def ui(job: str, port: int, cluster: Cluster) -> None:
    """Print an address for a job's live status page, and serve it until the job ends.

    JOB is the name or id that `mrkube submit` printed. `mrkube run` prints its own address.
    """
    from mrkube.page.address import Address
    from mrkube.page.server import serve_in_background

    if "/" in job:
        message = f"it names a job in a cluster; an output's page is {os.path.join(job, PAGE)}"
        raise click.BadParameter(message, param_hint="JOB")
    jobs = cluster.connect()
    status = jobs.poll(job)
    if not status.done:
        if status.phase is Phase.RUNNING:
            try:
                jobs.snapshot(job)  # a refusal is best told here and now
            except Unreachable as error:
                progress.note(f"there is no page yet: {error}")
        address = Address.take(port)
        serve_in_background(address, partial(_snapshot, jobs, job))
        print(address.url, flush=True)
        status = follow(jobs, job, lambda status: None)
    progress.say(f"{status.name}: {status.phase.name.capitalize()}; {_saved(status, cluster)}")


def _snapshot(jobs: Jobs, job: str) -> "Snapshot":
    from mrkube.page.snapshot import Snapshot

    try:
        return msgspec.json.decode(jobs.snapshot(job), type=Snapshot)
    except JobError as error:
        raise Unreachable(error.message) from None
    except msgspec.DecodeError:
        raise Unreachable("the job runs another version of mrkube; use that one") from None


def _saved(status: JobStatus, cluster: Cluster) -> str:
    said = f"its page is saved as {status.page or os.path.join(status.output, PAGE)}"
    if cluster.coordinator:
        return said if status.page else "it left no page"
    # A job's status in Kubernetes does not tell.
    if status.phase is Phase.SUCCEEDED:
        return said
    return f"if a task failed it, {said}, or as {FAILED_PAGE} beside an earlier result"
