"""The cluster that a command's options name: Kubernetes, or a standing one."""

from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from mrkube import manifest
from mrkube.cli import options
from mrkube.cli.outages import Outage
from mrkube.model import JobError, Reason
from mrkube.model.errors import Unreachable
from mrkube.model.messages import JobStatus, Phase

if TYPE_CHECKING:
    from mrkube.cli.kube import KubeJobs

POLL_SECONDS = 0.5


class Jobs(Protocol):
    def submit(self, job: manifest.Manifest, /, replace: bool = False) -> str: ...
    def poll(self, job: str, wait_seconds: float = 0) -> JobStatus: ...
    def cancel(self, job: str) -> JobStatus: ...
    def snapshot(self, job: str) -> bytes: ...


class Cluster(NamedTuple):
    """Where jobs are: with a standing coordinator if there is one, and else in Kubernetes."""

    coordinator: str | None
    credentials: Path
    kubeconfig: Path | None
    context: str | None
    namespace: str | None

    @property
    def has_kube_options(self) -> bool:
        return bool(self.kubeconfig or self.context or self.namespace)

    def expect_pods_for(self, *pod_options: object) -> None:
        if self.coordinator and any(pod_options):
            message = "--workers, --memory, --claim and --image are for Kubernetes"
            raise JobError(Reason.INVALID_JOB, message)

    def connect(self) -> Jobs:
        if not self.coordinator:
            return self.kubernetes()
        if self.has_kube_options:
            message = "--kubeconfig, --context and --namespace are for Kubernetes"
            raise JobError(Reason.INVALID_JOB, message)
        from mrkube.cli.standing import StandingJobs

        return StandingJobs(self.coordinator, self.credentials)

    def kubernetes(self) -> "KubeJobs":
        return kube_jobs(self.kubeconfig, self.context, self.namespace)


def kube_jobs(kubeconfig: Path | None, context: str | None, namespace: str | None) -> "KubeJobs":
    from mrkube.cli.kube import KubeJobs
    from mrkube.cli.kube_api import KubeApi

    return KubeJobs(KubeApi(kubeconfig, context, namespace))


def follow(jobs: Jobs, job: str, show: Callable[[JobStatus], None]) -> JobStatus:
    while True:
        show(latest := Outage().outlast(lambda: jobs.poll(job, POLL_SECONDS)))
        if latest.done:
            return latest


def tell_why_pending(jobs: Jobs, job: str, note: Callable[[str], None]) -> None:
    """Says why a new job waits. It has been submitted, so an error in asking is no failure."""
    with suppress(JobError, Unreachable):
        status = jobs.poll(job)
        for notice in status.notices if status.phase is Phase.PENDING else ():
            note(notice.text)


def pass_cluster(command: options.Command) -> options.Command:
    """Gives the command one `cluster` parameter in place of the options that make it up."""

    @wraps(command)
    def call(**given: Any) -> None:
        cluster = Cluster(*[given.pop(name) for name in Cluster._fields])
        command(cluster=cluster, **given)

    return call
