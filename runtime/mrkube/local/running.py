"""Runs one job on a local cluster, replacing its processes as they die."""

import json
import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from mrkube import manifest, storage
from mrkube.local.cluster import LocalCluster
from mrkube.model import JobError, Reason
from mrkube.model.messages import JobStatus, Submission
from mrkube.model.report import SUCCESS
from mrkube.processes import describe_status

POLL_SECONDS = 0.2
RETRY_SECONDS = 0.01
MAX_IDLE_DEATHS = 50


def run(
    job: manifest.Manifest | str | os.PathLike[str],
    *,
    workers: int | None = None,
    memory: int | None = None,
) -> dict[str, Any]:
    """Runs a job, given as a manifest or its path, on this machine. Returns its report.

    `memory` is each worker's, in bytes. A job that is invalid or fails raises `JobError`.
    """
    given = job if isinstance(job, dict) else manifest.load(Path(job))
    run_job(given, LocalCluster(workers, memory), lambda status: None)
    path = given["spec"]["output"]["path"]
    folder = storage.folder_at(storage.files_at(path).locate(path, os.getcwd()))
    with folder.open(SUCCESS) as file:
        report: dict[str, Any] = json.load(file)
    return report


def run_job(
    job: manifest.Manifest, cluster: LocalCluster, show: Callable[[JobStatus], None]
) -> JobStatus:
    submission = Submission(manifest.to_json(job), os.getcwd())
    with cluster:
        try:
            status = _follow(submission, cluster, show)
        except KeyboardInterrupt:
            cluster.drain()
            raise
    if status.failure:
        raise JobError(status.failure.reason, status.failure.message)
    return status


def _follow(
    submission: Submission, cluster: LocalCluster, show: Callable[[JobStatus], None]
) -> JobStatus:
    # Imported only now, while the cluster's processes are starting.
    from mrkube.rpc.services import JobsClient, Unreachable

    client = JobsClient(cluster.address, None)
    job = progress = None
    deaths: list[int] = []
    while len(deaths) < MAX_IDLE_DEATHS:
        deaths += cluster.replace_dead()
        with suppress(Unreachable):
            job = job or client.submit_job(submission)
            show(status := client.poll_job(job, POLL_SECONDS))
            if status.done:
                return status
            if progress != (progress := (status.step, status.maps.done, status.reduces.done)):
                deaths.clear()
            continue
        time.sleep(RETRY_SECONDS)
    message = f"the run's processes keep dying; the last {describe_status(deaths[-1])}"
    raise JobError(Reason.RESTARTING, message)
