"""`mrkube logs`."""

import signal
import sys
import threading
import time
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

import typer

from mrkube.cli import options, progress
from mrkube.model import JobError
from mrkube.model.errors import Unreachable

if TYPE_CHECKING:
    from mrkube.cli.kube import KubeJobs

POLL_SECONDS = 1


def logs(
    job: Annotated[str, typer.Argument(help="The job's name.")],
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Go on to the job's end.")] = False,
    namespace: options.Namespace = None,
    context: options.Context = None,
    kubeconfig: options.Kubeconfig = None,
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
