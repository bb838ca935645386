"""The jobs that were submitted, on the coordinator's disk, so that a restart forgets none."""

import logging
import time
from pathlib import Path
from typing import Literal

import msgspec

from mrkube import storage
from mrkube.commit.damage import decode
from mrkube.model.messages import JobStatus, Submission

log = logging.getLogger(__name__)


class _Queued(msgspec.Struct):
    version: Literal[1]
    id: str
    submitted: int
    submission: Submission


class SavedQueue:
    def __init__(self, location: Path) -> None:
        location.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._location = location
        self._folder = storage.folder_at(str(location))

    def add(self, job: str, submission: Submission) -> None:
        self._write(f"{job}.job", _Queued(1, job, time.time_ns(), submission))

    def close(self, status: JobStatus) -> None:
        self._write(f"{status.id}.status", status)
        (self._location / f"{status.id}.job").unlink(missing_ok=True)

    def unfinished(self) -> list[tuple[str, Submission, float]]:
        """The unfinished jobs, oldest first, with their ages in seconds. Skips unreadable ones."""
        queued = []
        for file in self._location.glob("*.job"):
            try:
                if not file.with_suffix(".status").exists():
                    queued.append(decode(file.read_bytes(), _Queued))
            except msgspec.DecodeError as error:
                log.warning("%s is damaged, or a newer mrkube's; it is left out: %s", file, error)
        queued.sort(key=lambda job: job.submitted)
        return [(job.id, job.submission, time.time() - job.submitted / 1e9) for job in queued]

    def final_status(self, job: str) -> JobStatus | None:
        data = storage.read(self._folder, f"{job}.status") if job.isalnum() else None
        return None if data is None else msgspec.json.decode(data, type=JobStatus)

    def _write(self, name: str, content: msgspec.Struct) -> None:
        with self._folder.writer(name) as file:
            file.write(msgspec.json.encode(content))
