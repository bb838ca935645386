"""Runs one job on a local cluster, replacing its processes as they die."""

import time
from collections.abc import Callable
from contextlib import closing, suppress
from copy import deepcopy

from msgspec.structs import replace

from mrkube import manifest
from mrkube.local.cluster import LocalCluster
from mrkube.model import JobError, Reason
from mrkube.model.errors import Unreachable
from mrkube.model.messages import JobStatus, Phase, Submission, Trial
from mrkube.processes import describe_status

POLL_SECONDS = 0.2
RETRY_SECONDS = 0.005
MAX_IDLE_DEATHS = 50


def run_job(
    job: manifest.Manifest,
    workers: int | None,
    memory: int | None,
    show: Callable[[JobStatus], None],
    announce_page: Callable[[str], None] = lambda url: None,
    may_fork: bool = False,
    trial: Trial | None = None,
    profiles: bool = False,
) -> JobStatus:
    """With `may_fork`, this process holds none of the user's state, and is safe to fork."""
    # A failed step's work is kept if the next run has other memory, so the job must record it.
    job = manifest.apply(deepcopy(job), manifest.Overrides(memory=memory))
    submission = replace(manifest.submission(job), trial=trial, profiles=profiles)
    # As in pods, all processes have the job's variables: they may be the storage's credentials.
    env = manifest.env_of(job)
    with LocalCluster(env, workers, memory, may_fork, _most_cpus_per_task(job)) as cluster:
        try:
            return _follow(submission, cluster, show, announce_page)
        except KeyboardInterrupt:
            cluster.drain()
            raise


def _most_cpus_per_task(job: manifest.Manifest) -> int:
    """The manifest has yet to be validated, which the coordinator does."""
    with suppress(AttributeError, KeyError, TypeError, ValueError):
        return max(1, *(int(step.get("cpusPerTask") or 1) for step in job["spec"]["steps"]))
    return 1


def _follow(
    submission: Submission,
    cluster: LocalCluster,
    show: Callable[[JobStatus], None],
    announce_page: Callable[[str], None],
) -> JobStatus:
    # Imported only now, while the cluster's processes are starting.
    from mrkube.rpc.services import JobsClient

    job = progress = None
    unannounced = cluster.page
    deaths: list[int] = []
    with closing(JobsClient(cluster.address, None)) as client:
        while len(deaths) < MAX_IDLE_DEATHS:
            deaths += cluster.replace_dead()
            try:
                cluster.expect_coordinator()
                job = job or client.submit_job(submission)
                status = client.poll_job(job, POLL_SECONDS, with_report=True)
            except Unreachable:
                time.sleep(RETRY_SECONDS)
                continue
            except KeyboardInterrupt:
                with suppress(Unreachable, JobError):  # so that an open page can say it
                    client.tell_of_interruption(job or "")
                raise
            if unannounced and status.phase is Phase.RUNNING:  # a refused job never has a page
                announce_page(unannounced.url)
                unannounced = None
            show(status)
            if status.done:
                return status
            if progress != (progress := (status.position, status.maps.done, status.reduces.done)):
                deaths.clear()
    message = f"the run's processes keep dying; the last {describe_status(deaths[-1])}"
    raise JobError(Reason.RESTARTING, message)
