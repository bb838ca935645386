"""The cluster that a command's options name: Kubernetes, or a standing one."""

from functools import wraps
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import click

from mrkube import manifest
from mrkube.cli import options
from mrkube.model.messages import JobStatus


class Jobs(Protocol):
    def submit(self, job: manifest.Manifest, /) -> str: ...
    def poll(self, job: str, wait_seconds: float = 0) -> JobStatus: ...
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
            raise click.UsageError("--workers, --memory, --claim and --image are for Kubernetes")

    def connect(self) -> Jobs:
        if not self.coordinator:
            from mrkube.cli.kube import KubeJobs

            return KubeJobs(self.kubeconfig, self.context, self.namespace)
        if self.has_kube_options:
            raise click.UsageError("--kubeconfig, --context and --namespace are for Kubernetes")
        from mrkube.cli.standing import StandingJobs

        return StandingJobs(self.coordinator, self.credentials)


def pass_cluster(command: options.Command) -> options.Command:
    """Gives it the options that make a `Cluster` as one."""

    @wraps(command)
    def call(**given: Any) -> None:
        cluster = Cluster(*[given.pop(name) for name in Cluster._fields])
        command(cluster=cluster, **given)

    return call
