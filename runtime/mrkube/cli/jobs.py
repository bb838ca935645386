"""`mrkube submit`, `status` and `cancel`, for Kubernetes or for a standing cluster."""

from pathlib import Path
from typing import Any

import click

from mrkube import manifest
from mrkube.cli import options, profile, progress, ui
from mrkube.cli.cluster import Cluster, Jobs, follow, pass_cluster, tell_why_pending
from mrkube.model import Reason
from mrkube.model.messages import JobStatus


@click.command(cls=options.WithJobArgs, epilog=options.ABOUT_JOB)
@options.job
@click.option("--workers", **options.COUNT, help="Worker pods.")
@options.memory
@options.submitting
@click.option("--replace", is_flag=True, help="Delete a job of the same name first.")
@options.kubernetes()
@options.standing
@pass_cluster
def submit(
    cluster: Cluster,
    workers: int | None,
    memory: int | None,
    claim: str | None,
    image: str | None,
    wait: bool,
    dry_run: bool,
    replace: bool,
    **job: Any,
) -> None:
    """Start a job in the current kube context, and print the name or id to ask for it by."""
    cluster.expect_pods_for(workers, memory, claim, image)
    fields = {"workers": workers, "claimName": claim, "image": image}
    given = options.load_job(**job, memory=memory, fields=fields)
    submit_manifest(given, cluster, dry_run, wait, source=job["job"], replace=replace)


def submit_manifest(
    given: manifest.Manifest,
    cluster: Cluster,
    dry_run: bool,
    wait: bool,
    source: Path | None = None,
    replace: bool = False,
) -> None:
    from mrkube.cli.submitting import prepare

    cluster = prepare(given, cluster, source, progress.note)
    if dry_run:
        print(manifest.dump(given), end="")
        return
    jobs = cluster.connect()
    print(submitted := jobs.submit(given, replace), flush=True)
    if wait:
        progress.conclude(_follow(jobs, submitted))
    else:
        tell_why_pending(jobs, submitted, progress.note)


@click.command()
@click.argument("job")
@options.wait
@click.option("--profile", "profiles", is_flag=True, help="Say where its time has gone so far.")
@options.kubernetes()
@options.standing
@pass_cluster
def status(job: str, wait: bool, profiles: bool, cluster: Cluster) -> None:
    """Show a job's progress and counters. The exit status is not 0 if it has failed.

    JOB is the name or id that `mrkube submit` printed.
    """
    jobs = cluster.connect()
    latest = jobs.poll(job)
    if wait:
        latest = _follow(jobs, job)
    details = f", {progress.describe(latest)}" if latest.step else ""
    print(f"{latest.name}: {latest.phase.name.capitalize()}{details}")
    for notice in () if wait else latest.notices:
        print(progress.printable(notice.text))
    for counter, total in sorted(latest.counters.items()):
        print(progress.printable(f"  {counter}: {progress.amount(total)}"), flush=True)
    if profiles:
        timings = [(step.name, step.timing) for step in ui.snapshot_of(cluster, job, latest).steps]
        for line in *profile.describe(timings), *profile.advice(timings):
            print(progress.printable(line), flush=True)
    progress.conclude(latest)


@click.command()
@click.argument("job")
@options.kubernetes()
@options.standing
@pass_cluster
def cancel(job: str, cluster: Cluster) -> None:
    """End a job. Its finished work stays, and the same job resumes it if it is submitted again.

    JOB is the name or id that `mrkube submit` printed.
    """
    status = cluster.connect().cancel(job)
    if status.failure and status.failure.reason is Reason.CANCELLED:
        progress.say(f"{status.name}: cancelled")
    else:
        progress.say(f"{status.name}: it had {status.phase.name.lower()} already")


def _follow(jobs: Jobs, job: str) -> JobStatus:
    with progress.display() as show:
        return follow(jobs, job, show)
