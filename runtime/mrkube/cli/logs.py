"""`mrkube logs`."""

import signal
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from mrkube.cli import options, progress
from mrkube.model import JobError
from mrkube.model.errors import Unreachable

if TYPE_CHECKING:
    from mrkube.cli.kube import KubeJobs

POLL_SECONDS = 1


@click.command()
@click.argument("job")
@click.option("--follow", "-f", is_flag=True, help="Go on to the job's end.")
@options.kubernetes()
def logs(
    job: str, follow: bool, namespace: str | None, context: str | None, kubeconfig: Path | None
) -> None:
    """Print what a job's pods have printed or, once they are gone, what its last failure did."""
    from mrkube.cli.kube import KubeJobs, trouble

    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    jobs = KubeJobs(kubeconfig, context, namespace)
    printers: dict[str, threading.Thread] = {}
    while True:
        found = jobs.get(job)
        status = found.get("status", {})
        if status.get("phase") in ("Succeeded", "Failed"):  # and its pods are going
            break
        for pod, role in jobs.started_pods(found).items():
            if pod not in printers:
                printers[pod] = threading.Thread(
                    target=_print, args=(jobs, pod, role, follow), daemon=True
                )
                printers[pod].start()
            if not follow:
                printers[pod].join()
        if not follow:
            break
        time.sleep(POLL_SECONDS)
    for printer in printers.values():
        printer.join(5 * POLL_SECONDS)
    if not printers:
        kept = status.get("lastOutput")
        progress.say(f"{job} is {status.get('phase', 'Pending')}, and has no running pods")
        if said := trouble(status):
            progress.say(said)
        if kept:
            progress.say("its last failed attempt printed this:")
        print(progress.printable(kept or ""), end="")


def _print(jobs: "KubeJobs", pod: str, container: str, follow: bool) -> None:
    with suppress(JobError, Unreachable):  # the pod has gone
        for line in jobs.log(pod, container, follow):
            sys.stdout.write(f"[{pod}] {progress.printable(line.decode(errors='replace'))}")
            sys.stdout.flush()
