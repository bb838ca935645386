"""`mrkube logs`."""

import time
from pathlib import Path
from typing import TYPE_CHECKING

import click

from mrkube.cli import options, progress
from mrkube.cli.cluster import kube_jobs
from mrkube.cli.kube_status import job_status, trouble
from mrkube.cli.outages import Outage
from mrkube.cli.pod_log import PodLog
from mrkube.model.errors import Unreachable
from mrkube.model.resource import Object

if TYPE_CHECKING:
    from mrkube.cli.kube import Container, KubeJobs

POLL_SECONDS = 1
JOIN_SECONDS = 5


@click.command()
@click.argument("job")
@click.option("--follow", "-f", is_flag=True, help="Go on to the job's end.")
@options.kubernetes()
def logs(
    job: str, follow: bool, namespace: str | None, context: str | None, kubeconfig: Path | None
) -> None:
    """Print what a job's pods have printed or, once they are gone, what its last failure did."""
    jobs = kube_jobs(kubeconfig, context, namespace)
    found = jobs.get(job)
    if job_status(found).done:  # Its pods are going.
        _explain(found)
    elif follow:
        _follow(jobs, job)
    elif containers := jobs.started_containers(found):
        _print(jobs, containers)
    else:
        _explain(found)


def _print(jobs: "KubeJobs", containers: list["Container"]) -> None:
    """A node that does not answer must not keep the others' logs from being read."""
    faults = []
    for container in containers:
        try:
            PodLog(jobs, container).print()
        except Unreachable as error:
            faults.append(f"cannot read the log of {container.pod}: {error}")
    if faults:
        raise Unreachable("\n".join(faults))


def _follow(jobs: "KubeJobs", job: str) -> None:
    def look() -> tuple[Object, list["Container"]]:
        found = jobs.get(job)
        return found, jobs.started_containers(found)

    pod_logs: dict[str, PodLog] = {}
    try:
        while True:
            found, containers = Outage().outlast(look)
            for container in containers:
                log = pod_logs.setdefault(container.pod, PodLog(jobs, container))
                log.keep_following(container)
            if job_status(found).done:
                break
            time.sleep(POLL_SECONDS)
        for log in pod_logs.values():
            log.finish()
    finally:
        # A process that exits while a thread is in OpenSSL may abort.
        jobs.hang_up()
        deadline = time.monotonic() + JOIN_SECONDS
        for log in pod_logs.values():
            log.join(max(0, deadline - time.monotonic()))
    if not pod_logs:
        _explain(found)


def _explain(job: Object) -> None:
    name, status = job["metadata"]["name"], job.get("status", {})
    progress.say(f"{name} is {status.get('phase', 'Pending')}, and has no running pods")
    if said := trouble(status):
        progress.say(said)
    if kept := status.get("lastOutput"):
        progress.say("its status keeps this of the last attempt that failed or stalled:")
        print(progress.printable(kept), end="")
