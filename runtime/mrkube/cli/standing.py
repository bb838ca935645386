"""Jobs in a standing cluster."""

from contextlib import closing
from functools import partial
from pathlib import Path

from mrkube import manifest
from mrkube.cli.outages import Outage
from mrkube.model import JobError, Reason
from mrkube.model.errors import Unreachable
from mrkube.model.messages import JobStatus
from mrkube.rpc.credentials import Credentials
from mrkube.rpc.services import JobsClient


class StandingJobs:
    def __init__(self, coordinator: str, credentials: Path) -> None:
        self._new_client = partial(JobsClient, coordinator, Credentials.load(credentials))
        self._client = self._new_client()

    def submit(self, job: manifest.Manifest, replace: bool = False) -> str:
        if replace:
            message = (
                "--replace is for Kubernetes; here jobs may share a name, so cancel the old one"
            )
            raise JobError(Reason.INVALID_JOB, message)
        return self._client.submit_job(manifest.submission(job))

    def poll(self, job: str, wait_seconds: float = 0) -> JobStatus:
        return self._client.poll_job(job, wait_seconds)

    def cancel(self, job: str) -> JobStatus:
        """The order is repeated, since a coordinator that is restarted has forgotten it."""
        order = partial(self._client.cancel_job, job, wait_seconds=1)
        status = order()
        while not status.done:
            status = Outage().outlast(order)
        return status

    def snapshot(self, job: str) -> bytes:
        with closing(self._new_client()) as client:  # threads cannot share one
            if snapshot := client.snapshot(job):
                return snapshot
        raise Unreachable("the job has ended")
