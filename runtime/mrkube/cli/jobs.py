"""`mrkube submit` and `mrkube status`, for Kubernetes or for a standing cluster."""

import time
from pathlib import Path
from typing import Annotated, Protocol

import typer

from mrkube import manifest
from mrkube.cli import options, progress
from mrkube.model.errors import Unreachable
from mrkube.model.messages import JobStatus

POLL_SECONDS = 0.5

Wait = Annotated[bool, typer.Option("--wait", help="Follow the job to its end.")]
Standing = Annotated[
    str | None,
    typer.Option(metavar="HOST:PORT", help="A standing cluster, in place of Kubernetes."),
]


class Jobs(Protocol):
    def submit(self, job: manifest.Manifest, /) -> str: ...
    def poll(self, job: str, wait_seconds: float = 0) -> JobStatus: ...


def submit(
    job: options.Job,
    inputs: options.Inputs = None,
    output: options.Output = None,
    name: Annotated[str | None, typer.Option(help="In place of the job's own.")] = None,
    partitions: options.Partitions = None,
    args: options.Args = None,
    json_args: options.JsonArgs = None,
    files: options.Files = None,
    overwrite: options.Overwrite = False,
    workers: Annotated[int | None, typer.Option(min=1, help="Worker pods.")] = None,
    memory: options.Memory = None,
    claim: Annotated[str | None, typer.Option(help="The claim that holds the files.")] = None,
    image: Annotated[str | None, typer.Option(help="The pods' image.")] = None,
    wait: Wait = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only print the manifest.")] = False,
    namespace: options.Namespace = None,
    context: options.Context = None,
    kubeconfig: options.Kubeconfig = None,
    coordinator: Standing = None,
    credentials: options.CredentialsFolder = options.DEFAULT_CREDENTIALS,
) -> None:
    """Start a job in the current kube context, and print the name or id to ask for it by."""
    from mrkube import spec

    if coordinator and (workers or memory or claim or image):
        raise typer.BadParameter("--workers, --memory, --claim and --image are for Kubernetes")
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
    )
    given = manifest.load(job, overrides)
    spec.validate_json(manifest.submission(given).manifest)
    if not coordinator:
        own = given["metadata"].get("namespace")
        if own and namespace and own != namespace:
            raise typer.BadParameter(f"the job's namespace is {own}", param_hint="--namespace")
        if namespace := namespace or own:
            given["metadata"]["namespace"] = namespace
    if dry_run:
        print(manifest.dump(given), end="")
        return
    jobs = _connect(coordinator, credentials, kubeconfig, context, namespace)
    print(submitted := jobs.submit(given), flush=True)
    if wait:
        progress.conclude(_follow(jobs, submitted))


def status(
    job: Annotated[str, typer.Argument(help="The name or id that `mrkube submit` printed.")],
    wait: Wait = False,
    namespace: options.Namespace = None,
    context: options.Context = None,
    kubeconfig: options.Kubeconfig = None,
    coordinator: Standing = None,
    credentials: options.CredentialsFolder = options.DEFAULT_CREDENTIALS,
) -> None:
    """Show a job's progress and counters. The exit status is not 0 if it has failed."""
    jobs = _connect(coordinator, credentials, kubeconfig, context, namespace)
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


def _connect(
    coordinator: str | None,
    credentials: Path,
    kubeconfig: Path | None,
    context: str | None,
    namespace: str | None,
) -> Jobs:
    if not coordinator:
        from mrkube.cli.kube import KubeJobs

        return KubeJobs(kubeconfig, context, namespace)
    if kubeconfig or context or namespace:
        raise typer.BadParameter("--kubeconfig, --context and --namespace are for Kubernetes")
    from mrkube.cli.standing import StandingJobs

    return StandingJobs(coordinator, credentials)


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
