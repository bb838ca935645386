"""`mrkube logs`."""

import signal
import sys
import threading
import time
from pathlib import Path
from typing import TYPE_CHECKING

import click

from mrkube.cli import options, progress
from mrkube.cli.kube_status import trouble
from mrkube.model import JobError
from mrkube.model.errors import Unreachable

if TYPE_CHECKING:
    from mrkube.cli.kube import Container, KubeJobs

POLL_SECONDS = 1


@click.command()
@click.argument("job")
@click.option("--follow", "-f", is_flag=True, help="Go on to the job's end.")
@options.kubernetes()
def logs(
    job: str, follow: bool, namespace: str | None, context: str | None, kubeconfig: Path | None
) -> None:
    """Print what a job's pods have printed or, once they are gone, what its last failure did."""
    from mrkube.cli.kube import KubeJobs

    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    jobs = KubeJobs(kubeconfig, context, namespace)
    printers: dict[Container, threading.Thread] = {}
    errors: list[Exception] = []
    while True:
        found = jobs.get(job)
        status = found.get("status", {})
        if status.get("phase") in ("Succeeded", "Failed"):  # and its pods are going
            break
        for container in jobs.started_containers(found):
            if container not in printers:
                printers[container] = threading.Thread(
                    target=_print, args=(jobs, container, follow, errors), daemon=True
                )
                printers[container].start()
            if not follow:
                printers[container].join()
        if errors or not follow:
            break
        time.sleep(POLL_SECONDS)
    # Even after an error: a process that exits while a thread is in OpenSSL may abort.
    deadline = time.monotonic() + 5 * POLL_SECONDS
    for printer in printers.values():
        printer.join(max(0, deadline - time.monotonic()))
    if errors:
        raise errors[0]
    if not printers:
        kept = status.get("lastOutput")
        progress.say(f"{job} is {status.get('phase', 'Pending')}, and has no running pods")
        if said := trouble(status):
            progress.say(said)
        if kept:
            progress.say("its last failed attempt printed this:")
        print(progress.printable(kept or ""), end="")


def _print(jobs: "KubeJobs", container: "Container", follow: bool, errors: list[Exception]) -> None:
    try:
        for line in jobs.log(container, follow):
            text = progress.printable(line.decode(errors="replace"))
            sys.stdout.write(f"[{container.pod}] {text}")
            sys.stdout.flush()
    except (JobError, Unreachable) as error:
        if follow and isinstance(error, Unreachable):  # a job outlasts a node, and so must this
            progress.say(f"no more from {container.pod}: {error}")
        else:
            errors.append(error)
