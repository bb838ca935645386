"""`mrkube coordinator` and `mrkube worker`: what pods run, and what makes a standing cluster."""

import logging
import socket
import sys
import time
from pathlib import Path

import click

from mrkube import manifest
from mrkube.cli import options
from mrkube.local import machine
from mrkube.model import JobError, Reason
from mrkube.model.errors import no_scratch
from mrkube.page.address import POD_PORT, Address
from mrkube.processes import Guard
from mrkube.rpc.credentials import CERTIFICATE_FILE, Credentials
from mrkube.worker.budget import Budget

log = logging.getLogger(__name__)


@click.command()
@click.option("--listen", metavar="HOST:PORT", default="0.0.0.0:7070", show_default=True)
@options.credentials
@click.option(
    "--state",
    type=options.PATH,
    show_default="in the credentials folder",
    help="Where the queue is saved.",
)
@click.option("--job", type=options.PATH, help="A pod's one job, in place of a saved queue.")
@click.option("--job-id", help="The id of --job. A restart must give the same one.")
@click.option("--root", default=".", help="Where relative paths of --job start.")
def coordinator(
    listen: str,
    credentials: Path,
    state: Path | None,
    job: Path | None,
    job_id: str | None,
    root: str,
) -> None:
    """Queue jobs and hand their tasks to workers. Makes the credentials if there are none."""
    import asyncio

    from mrkube.coordinator.queue import SavedQueue
    from mrkube.coordinator.server import serve

    _start_logging()
    if (job is None) != (job_id is None):
        raise click.UsageError("--job and --job-id go together")
    if not (credentials / CERTIFICATE_FILE).exists():
        Credentials.generate().save(credentials)
        log.info("made credentials in %s; workers and clients need a copy", credentials)
    queue = pod_job = page = None
    if job and job_id:
        pod_job = job_id, manifest.submission(manifest.read_yaml(job), root)
        try:
            page = Address.take(POD_PORT, token=job_id)
        except OSError as error:
            log.warning("there will be no live status page: %s", error)
    else:
        queue = SavedQueue(state or credentials / f"queue-{listen.rpartition(':')[2]}")
    all_done = asyncio.run(serve(listen, Credentials.load(credentials), queue, pod_job, page))
    # A pod that is stopped in mid-job must count as failed, or Kubernetes would not replace it.
    sys.exit(1 if job and not all_done else 0)


@click.command()
@click.option("--coordinator", required=True, metavar="HOST:PORT", help="Its address.")
@click.option("--listen", metavar="HOST:PORT", show_default="a free port, towards the coordinator")
@click.option("--advertise", metavar="HOST:PORT", help="Where peers reach it, if not at --listen.")
@options.credentials
@click.option("--cpus", **options.COUNT, show_default="all", help="Tasks at a time.")
@click.option(
    "--gpus", **options.COUNT, envvar="MRKUBE_GPUS", help="Run a task on each, which sees no other."
)
@options.memory
@click.option("--scratch", type=options.PATH, help="Where buckets spill to.")
def worker(
    coordinator: str,
    listen: str | None,
    advertise: str | None,
    credentials: Path,
    cpus: int | None,
    gpus: int | None,
    memory: int | None,
    scratch: Path | None,
) -> None:
    """Run a coordinator's tasks. On SIGTERM it hands its buckets over, and leaves."""
    import asyncio

    from mrkube.worker.server import serve

    _start_logging()
    if not (credentials / CERTIFICATE_FILE).exists():
        log.info("waiting for the coordinator's credentials to be in %s", credentials)
    while not (credentials / CERTIFICATE_FILE).exists():
        time.sleep(0.1)
    listen = listen or f"{_own_host(coordinator)}:0"
    host, _, port = (advertise or listen).rpartition(":")
    if host in ("0.0.0.0", "[::]"):
        host = _own_host(coordinator)
    budget = Budget.of(cpus or machine.cpus(), memory or machine.memory(), gpus or 0)
    try:
        guard = Guard(scratch)
    except OSError as error:
        raise no_scratch(error) from None
    try:
        address = f"{_bracketed(host)}:{port}"
        tls = Credentials.load(credentials)
        asyncio.run(serve(coordinator, listen, address, tls, budget, guard.folder, guard.folder))
    finally:
        guard.close()


def _own_host(coordinator: str) -> str:
    """The address by which this host reaches the coordinator. No packet is sent to learn it."""
    host, _, port = coordinator.rpartition(":")
    try:
        family, kind, _, _, there = socket.getaddrinfo(
            host.strip("[]"), port, 0, socket.SOCK_DGRAM
        )[0]
        with socket.socket(family, kind) as probe:
            probe.connect(there)
            return _bracketed(probe.getsockname()[0])
    except OSError as error:
        message = f"there is no way to the coordinator at {coordinator} (HOST:PORT): {error}"
        raise JobError(Reason.INVALID_JOB, message) from None


def _bracketed(host: str) -> str:
    return f"[{host}]" if ":" in host and not host.startswith("[") else host


def _start_logging() -> None:
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
