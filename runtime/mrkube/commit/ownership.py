"""One owner of an output at a time.

A coordinator takes an output by creating the next `epoch-N`. That alone stops no predecessor,
which may sleep between checking its epoch and acting on it. So an owner writes and deletes only
through its fence, a folder that its successor removes before it reads anything.
"""

import re
from typing import Self

import msgspec

from mrkube import storage
from mrkube.commit.damage import decode, expect
from mrkube.commit.result import read_report
from mrkube.model import JobError, Reason
from mrkube.model.job import Job
from mrkube.model.layout import PRIVATE, WORK, WORK_MARK
from mrkube.storage import Fence, Folder


class Superseded(Exception):
    """Another coordinator of the same job has taken over, so this one must not end the job."""


class Epoch(msgspec.Struct, frozen=True):
    """One coordinator's time as the owner."""

    number: int = msgspec.field(name="epoch")
    job: str
    name: str
    token: str  # epochs start again after a clean-up, but tokens never repeat

    @property
    def home(self) -> str:
        return f"{PRIVATE}/owner-{self.token}"

    @property
    def fence(self) -> str:
        return f"{self.home}/gate"  # Every version must remove the same folder.

    def journal(self, segment: int) -> str:
        return f"{self.home}/journal-{segment}"


def _epoch_folder(number: int) -> str:
    return f"{PRIVATE}/epoch-{number}"


def _epoch_numbers(folder: Folder) -> list[int]:
    found = (re.fullmatch(r"epoch-([0-9]+)", name) for name in folder.list(PRIVATE))
    return sorted(int(match[1]) for match in found if match)


def _read_epoch(folder: Folder, number: int) -> Epoch | None:
    data = storage.read(folder, f"{_epoch_folder(number)}/owner")
    epoch = None if data is None else decode(data, Epoch)
    expect(
        not epoch or (epoch.number == number and epoch.token.isalnum()), "an epoch is out of place"
    )
    return epoch


def read_epochs(folder: Folder) -> list[Epoch]:
    """Oldest first."""
    return [epoch for n in _epoch_numbers(folder) if (epoch := _read_epoch(folder, n))]


def displaced(job: Job, by: str | None) -> JobError:
    culprit = f"the job {by} took it over" if by else f"someone, or a newer job, removed {PRIVATE}"
    return JobError(Reason.DISPLACED, f"this job lost its output {job.output.path}: {culprit}")


def expect_not_displaced(epochs: list[Epoch], job: Job) -> None:
    """A restarted coordinator must not take back what its job has lost."""
    if any(epoch.job == job.id for epoch in epochs) and epochs[-1].job != job.id:
        raise displaced(job, epochs[-1].name)


class Ownership:
    def __init__(self, folder: Folder, job: Job, epoch: Epoch) -> None:
        self.folder = folder
        self.epoch = epoch
        self.predecessors: list[Epoch] = []
        self._job = job
        self._fence = Fence(epoch.fence, self.check)

    @classmethod
    def take(cls, folder: Folder, job: Job, token: str, seen: list[Epoch]) -> Self | None:
        """Takes the output, unless its epochs are no longer those seen."""
        epoch = Epoch(seen[-1].number + 1 if seen else 1, job.id, job.name, token)
        try:
            folder.make(epoch.fence)
            created = folder.create(
                f"{_epoch_folder(epoch.number)}/owner", msgspec.json.encode(epoch)
            )
        except FileNotFoundError:  # a predecessor is cleaning up
            return None
        except OSError:
            folder.remove(epoch.home)
            raise
        if not created:
            folder.remove(epoch.home)
            return None
        ownership = cls(folder, job, epoch)
        ownership.predecessors = [old for old in read_epochs(folder) if old.number < epoch.number]
        try:
            for old in ownership.predecessors:
                ownership.discard(old.fence)
        except FileNotFoundError:
            ownership.check()  # A successor may have done the same to our fence.
            raise
        # A predecessor's last step of cleaning up may have removed our fence.
        return ownership if folder.list(epoch.home) else None

    def check(self) -> None:
        # Some object stores go on listing a folder that has been emptied.
        epochs = (_read_epoch(self.folder, n) for n in reversed(_epoch_numbers(self.folder)))
        newest = next(filter(None, epochs), None)
        if newest == self.epoch:
            return
        if newest and newest.job == self.epoch.job:
            raise Superseded
        # A successor that has finished has left no epoch, but it has left its report.
        successor = newest or read_report(self.folder, self._job.output.path)
        raise displaced(self._job, successor.name if successor else None)

    def put(self, name: str, data: bytes) -> None:
        self.check()
        self.folder.put(name, data, self._fence)
        self.check()

    def move(self, source: str, target: str) -> None:
        self.check()
        self.folder.move(source, target)

    def discard(self, name: str) -> None:
        self.check()
        self.folder.discard(name, self._fence)

    def keep_only(self, needed: set[str]) -> bool:
        """Discards the other work folders, and tells whether any is left."""
        present = {f"{WORK}/{name}" for name in self.folder.list(WORK)}
        if WORK_MARK not in present:
            # The mark is written through the fence, or it might bring back a folder that a
            # successor has cleaned up.
            self.put(draft := f"{self.epoch.fence}/mark", b"")
            self.move(draft, WORK_MARK)
            self.folder.sync([PRIVATE])
        present.discard(WORK_MARK)
        for name in sorted(present - needed):
            self.discard(name)
        return bool(present & needed)

    def clean_up(self) -> None:
        """Removes all work in progress, and gives the output up."""
        names = {f"{PRIVATE}/{name}" for name in self.folder.list(PRIVATE)}
        names -= {self.epoch.home, _epoch_folder(self.epoch.number), WORK}
        # The work goes after the journals, or a successor might trust what is left of it.
        for name in *sorted(names), self.epoch.journal(0), WORK:
            self.discard(name)
        self.discard(_epoch_folder(self.epoch.number))
        self.folder.remove(self.epoch.home)
