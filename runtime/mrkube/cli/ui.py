"""`mrkube ui`. The page is this program's own: only its data comes from the cluster."""

import os
import signal
from functools import partial
from typing import TYPE_CHECKING

import click
import msgspec

from mrkube.cli import options, progress
from mrkube.cli.cluster import Cluster, Jobs, follow, pass_cluster
from mrkube.cli.kube_status import output_of
from mrkube.model import JobError, Reason
from mrkube.model.errors import Unreachable
from mrkube.model.messages import JobStatus, Phase
from mrkube.model.report import FAILED_PAGE, PAGE

if TYPE_CHECKING:
    from mrkube.cli.kube import KubeJobs
    from mrkube.page.snapshot import Snapshot

_PRINT_FILES = """
import sys
from mrkube import storage
for name in sys.argv[2:]:
    sys.stdout.buffer.write(storage.read(storage.folder_at(sys.argv[1]), name) or b"")
"""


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
    """Print an address for a job's status page, and serve it until the job ends.

    In Kubernetes, the page of a job that has ended is served until Ctrl-C.

    JOB is the name or id that `mrkube submit` printed. `mrkube run` prints its own address.
    """
    from mrkube.page.address import Address
    from mrkube.page.server import serve_in_background

    if "/" in job:
        message = f"it names a job in a cluster; an output's page is {os.path.join(job, PAGE)}"
        raise click.BadParameter(message, param_hint="JOB")
    jobs = cluster.connect()
    status = jobs.poll(job)
    if status.done and not cluster.coordinator:
        saved = _saved_snapshot(cluster.kubernetes(), job)
        serve_in_background(address := Address.take(port), lambda: saved)
        print(address.url, flush=True)
        progress.say(f"{status.name}: {status.phase.name.capitalize()}; Ctrl-C ends its page")
        signal.pause()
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


def snapshot_of(cluster: Cluster, job: str, status: JobStatus) -> "Snapshot":
    """A running job's live snapshot, or the one in an ended job's saved page."""
    if not status.done:
        return _snapshot(cluster.connect(), job)
    if not cluster.coordinator:
        return _saved_snapshot(cluster.kubernetes(), job)
    raise Unreachable(f"the job has ended; {_saved(status, cluster)}")


def _snapshot(jobs: Jobs, job: str) -> "Snapshot":
    from mrkube.page.snapshot import Snapshot

    try:
        return msgspec.json.decode(jobs.snapshot(job), type=Snapshot)
    except JobError as error:
        raise Unreachable(error.message) from None
    except msgspec.DecodeError:
        raise Unreachable("the job runs another version of mrkube; use that one") from None


def _saved_snapshot(jobs: "KubeJobs", name: str) -> "Snapshot":
    from mrkube.cli import helper_pod
    from mrkube.page.document import snapshots_in

    output = output_of(job := jobs.get(name))
    command = ["python", "-I", "-c", _PRINT_FILES, output, PAGE, FAILED_PAGE]
    with helper_pod.beside(jobs, job, command) as remote:
        pages = b"".join(iter(partial(remote.read, 1 << 20), b""))
    try:
        # The output may have another job's page: that of an earlier result, or of a later one.
        for snapshot in snapshots_in(pages):
            if snapshot.id == job["metadata"]["uid"]:
                return snapshot
    except msgspec.DecodeError:
        message = f"another version of mrkube wrote the page; copy it from {output}, and open that"
        raise JobError(Reason.INVALID_JOB, message) from None
    message = f"{output} has no page of the job {name}; `mrkube status {name}` tells how it ended"
    raise JobError(Reason.INPUT_NOT_FOUND, message)


def _saved(status: JobStatus, cluster: Cluster) -> str:
    said = f"its page is saved as {status.page or os.path.join(status.output, PAGE)}"
    if cluster.coordinator:
        return said if status.page else "it left no page"
    # A job's status in Kubernetes does not tell.
    if status.phase is Phase.SUCCEEDED:
        return said
    return f"if a task failed it, {said}, or as {FAILED_PAGE} beside an earlier result"
