"""A job in this very process, one attempt after another, so that a debugger can stop in it.

The scheduler, the tasks and the commit are the usual ones, and so are the bytes that come out.
"""

import os
import subprocess
import sys
import time
from collections import deque
from collections.abc import Callable
from contextlib import chdir, closing
from functools import partial
from itertools import count
from pathlib import Path

import msgspec
from msgspec.structs import replace

from mrkube import manifest, plan, storage, tuning
from mrkube.coordinator.committer import Committer
from mrkube.kernel import Gauge
from mrkube.model import JobError, Reason
from mrkube.model.attempt import Assignment, Failure, Kind
from mrkube.model.errors import no_scratch
from mrkube.model.job import Job
from mrkube.model.messages import (
    Failed,
    Finished,
    Heartbeat,
    Holding,
    Inventory,
    JobStatus,
    Phase,
    Running,
    TaskRequest,
    Trial,
    Turn,
)
from mrkube.model.report import SUCCESS
from mrkube.processes import Guard, describe_status
from mrkube.scheduler import Scheduler, events
from mrkube.shuffle.blob_store import BlobStore
from mrkube.shuffle.store import MapOutputStore
from mrkube.task.channel import GaveUp, HungUp, Outcome, Start
from mrkube.task.runner import Runner
from mrkube.version import __version__
from mrkube.worker.process import SlotProcess
from mrkube.worker.slot import Slot, report_of

WORKER = "sequential"
MEMORY_BYTES = 256 << 20  # for buckets, and again for a reduce's runs
DESCRIPTORS = 32  # for blobs in memory: few, since the user's code needs its own
_ChildArguments = tuple[manifest.Manifest, Trial | None, bool]


def run_sequentially(
    given: manifest.Manifest,
    show: Callable[[JobStatus], None],
    trial: Trial | None = None,
    profiles: bool = False,
) -> JobStatus:
    submission = replace(manifest.submission(given), trial=trial, profiles=profiles)
    job, make_plan = plan.prepare(os.urandom(8).hex(), submission)
    # Whoever is debugging wants to see a failure once.
    job = replace(job, limits=replace(job.limits, max_attempts=1))
    os.environ.update(tuning.thread_limits(1) | job.env)  # as in a slot
    scheduler = Scheduler()
    scheduler.handle(events.Submitted(job), time.time())
    folder = storage.folder_at(job.output.location)
    committer = Committer(job, make_plan, folder, partial(scheduler.statuses.view, job.id))
    beat = Heartbeat(WORKER, "", __version__, inventory=Inventory())
    turns = (Turn(WORKER, 0, number) for number in count())
    with closing(Guard()) as guard, closing(_InlineSlot(job, guard.folder / "slot")) as slot:
        pending: deque[events.Event] = deque([committer.open(time.time())])
        pending += beat, TaskRequest(next(turns))
        while True:
            instructions = scheduler.handle(pending.popleft(), time.time())
            ops = [op for op in instructions if isinstance(op, events.StorageOp)]
            if ops and (news := committer.perform(ops, time.time())):
                pending.appendleft(news)
            status = scheduler.statuses.of(job.id)
            assert status
            show(status)
            if status.phase is Phase.SUCCEEDED:
                return replace(status, report=storage.read(folder, SUCCESS) or b"{}")
            if status.done:
                return status
            for instruction in instructions:
                match instruction:
                    case events.Assign(turn, assignment):
                        pending += slot.run(turn, assignment), TaskRequest(next(turns))
                    case events.Order(_, orders):
                        pending += map(slot.index, orders.index)


def run_in_child(given: manifest.Manifest, trial: Trial | None, profiles: bool) -> JobStatus:
    """Runs the job in a child on the same terminal, with a slot's hash seed and fresh modules."""
    with closing(Guard()) as guard:
        (file := guard.folder / "manifest").write_bytes(
            msgspec.json.encode([given, trial, profiles])
        )
        command = [sys.executable, "-P", "-m", __name__, str(file)]
        child = subprocess.run(command, env={**os.environ, "PYTHONHASHSEED": "0"})
        if child.returncode or not (file := file.with_name("answer")).exists():
            raise JobError(Reason.CRASHED, f"the job's process {describe_status(child.returncode)}")
        return msgspec.json.decode(file.read_bytes(), type=JobStatus)


def _serve_parent(file: Path) -> None:
    given, trial, profiles = msgspec.json.decode(file.read_bytes(), type=_ChildArguments)
    try:
        status = run_sequentially(given, lambda status: None, trial, profiles)
    except JobError as error:
        status = JobStatus("", "", failure=Failure(error.reason, error.message))
    file.with_name("answer").write_bytes(msgspec.json.encode(status))


class _InlineSlot(Slot):
    def __init__(self, job: Job, folder: Path) -> None:
        super().__init__(
            MapOutputStore(BlobStore(folder.parent, MEMORY_BYTES, DESCRIPTORS)), slots=1
        )
        folder.mkdir()
        self._folder = folder
        self._job = job
        self._runner = Runner(job, folder, Gauge())

    def close(self) -> None:
        self._runner.close()

    def run(self, turn: Turn, assignment: Assignment) -> Finished | Failed:
        attempt = assignment.attempt
        for stage in self._store.stages().keys() - {attempt.stage}:
            self._store.drop(stage)
        start = Start(
            assignment, MEMORY_BYTES, WORKER, blob_folders={WORKER: str(self._folder.parent)}
        )
        if attempt.kind is Kind.PREFLIGHT and self._job.needs_preflight:
            return report_of(Running(turn, attempt), self._run_in_slot_process(start))
        if self.needs_fresh_code(self._job, attempt):
            self._runner.forget_code()  # A worker would start another process instead.
        try:
            with chdir(self._folder):
                outcome = self.run_and_keep(self._runner.run, self._job, start)
        except OSError as error:
            problem = no_scratch(error)
            outcome = GaveUp(Failure(problem.reason, problem.message))
        return report_of(Running(turn, attempt), outcome)

    def index(self, holding: Holding) -> Heartbeat:
        try:
            self._store.index(holding)
        except OSError as error:
            raise no_scratch(error) from None
        return Heartbeat(WORKER, "", __version__, indexed={holding.name: True})

    def _run_in_slot_process(self, start: Start) -> Outcome:
        """A preflight imports later steps' modules, which must not affect the first step."""
        process = SlotProcess(self._folder.parent, {}, threads=1)
        try:
            return process.run(replace(start, assignment=replace(start.assignment, job=self._job)))
        except HungUp:
            return GaveUp(Failure(Reason.CRASHED, "importing the job's modules ended its process"))
        finally:
            process.close()


if __name__ == "__main__":
    _serve_parent(Path(sys.argv.pop()))
