"""Jobs in a standing cluster."""

from pathlib import Path

from mrkube import manifest
from mrkube.model.messages import JobStatus
from mrkube.rpc.credentials import Credentials
from mrkube.rpc.services import JobsClient


class StandingJobs:
    def __init__(self, coordinator: str, credentials: Path) -> None:
        self._client = JobsClient(coordinator, Credentials.load(credentials))

    def submit(self, job: manifest.Manifest) -> str:
        return self._client.submit_job(manifest.submission(job))

    def poll(self, job: str, wait_seconds: float = 0) -> JobStatus:
        return self._client.poll_job(job, wait_seconds)
