"""`mrkube submit` and `mrkube status`, for Kubernetes or for a standing cluster."""

import time
from pathlib import Path
from typing import Annotated, NamedTuple, Protocol

import typer

from mrkube import manifest
from mrkube.cli import options, progress
from mrkube.model.errors import Unreachable
from mrkube.model.messages import JobStatus

POLL_SECONDS = 0.5


class Jobs(Protocol):
    def submit(self, job: manifest.Manifest, /) -> str: ...
    def poll(self, job: str, wait_seconds: float = 0) -> JobStatus: ...


class Cluster(NamedTuple):
    """Where jobs are: with a standing coordinator if there is one, and else in Kubernetes."""

    coordinator: str | None
    credentials: Path
    kubeconfig: Path | None
    context: str | None
    namespace: str | None

    def expect_pods_for(self, *pod_options: object) -> None:
        if self.coordinator and any(pod_options):
            raise typer.BadParameter("--workers, --memory, --claim and --image are for Kubernetes")

    def connect(self) -> Jobs:
        if not self.coordinator:
            from mrkube.cli.kube import KubeJobs

            return KubeJobs(self.kubeconfig, self.context, self.namespace)
        if self.kubeconfig or self.context or self.namespace:
            raise typer.BadParameter("--kubeconfig, --context and --namespace are for Kubernetes")
        from mrkube.cli.standing import StandingJobs

        return StandingJobs(self.coordinator, self.credentials)


def submit(
    call: typer.Context,
    job: options.Job,
    inputs: options.Inputs = None,
    output: options.Output = None,
    name: options.Name = None,
    partitions: options.Partitions = None,
    args: options.Args = None,
    json_args: options.JsonArgs = None,
    files: options.Files = None,
    overwrite: options.Overwrite = False,
    workers: Annotated[int | None, typer.Option(min=1, help="Worker pods.")] = None,
    memory: options.Memory = None,
    claim: options.Claim = None,
    image: options.Image = None,
    wait: options.Wait = False,
    dry_run: options.DryRun = False,
    namespace: options.Namespace = None,
    context: options.Context = None,
    kubeconfig: options.Kubeconfig = None,
    coordinator: options.Standing = None,
    credentials: options.CredentialsFolder = options.DEFAULT_CREDENTIALS,
) -> None:
    """Start a job in the current kube context, and print the name or id to ask for it by."""
    cluster = Cluster(coordinator, credentials, kubeconfig, context, namespace)
    cluster.expect_pods_for(workers, memory, claim, image)
    overrides = manifest.Overrides(
        inputs=inputs or (),
        output=output,
        partitions=partitions,
        files=files or (),
        overwrite=overwrite,
        args=options.parse_args(args, json_args),
        name=name,
        memory=memory,
        fields={"workers": workers, "claimName": claim, "image": image},
        job_args=call.obj,
    )
    hand_in(manifest.load(job, overrides, progress.note), cluster, dry_run, wait)


def hand_in(given: manifest.Manifest, cluster: Cluster, dry_run: bool, wait: bool) -> None:
    from mrkube import spec

    spec.validate_json(manifest.submission(given).manifest)
    if not cluster.coordinator:
        own = given["metadata"].get("namespace")
        if own and cluster.namespace and own != cluster.namespace:
            raise typer.BadParameter(f"the job's namespace is {own}", param_hint="--namespace")
        if namespace := cluster.namespace or own:
            given["metadata"]["namespace"] = namespace
            cluster = cluster._replace(namespace=namespace)
    if dry_run:
        print(manifest.dump(given), end="")
        return
    jobs = cluster.connect()
    print(submitted := jobs.submit(given), flush=True)
    if wait:
        progress.conclude(_follow(jobs, submitted))


def status(
    job: Annotated[str, typer.Argument(help="The name or id that `mrkube submit` printed.")],
    wait: options.Wait = False,
    namespace: options.Namespace = None,
    context: options.Context = None,
    kubeconfig: options.Kubeconfig = None,
    coordinator: options.Standing = None,
    credentials: options.CredentialsFolder = options.DEFAULT_CREDENTIALS,
) -> None:
    """Show a job's progress and counters. The exit status is not 0 if it has failed."""
    jobs = Cluster(coordinator, credentials, kubeconfig, context, namespace).connect()
    latest = jobs.poll(job)
    if wait:
        latest = _follow(jobs, job)
    details = f", {progress.describe(latest)}" if latest.step else ""
    print(f"{latest.name}: {latest.phase.name.capitalize()}{details}")
    for notice in () if wait else latest.notices:
        print(progress.printable(notice.text))
    for counter, total in sorted(latest.counters.items()):
        print(progress.printable(f"  {counter}: {total:,.15g}"), flush=True)
    progress.conclude(latest)


def _follow(jobs: Jobs, job: str) -> JobStatus:
    with progress.display() as show:
        while True:
            try:
                show(latest := jobs.poll(job, POLL_SECONDS))
            except Unreachable:  # the job goes on without whoever tells of it
                time.sleep(POLL_SECONDS)
                continue
            if latest.done:
                return latest
