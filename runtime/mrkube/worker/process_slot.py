"""A worker's slot, which takes attempts through a child process and says how they went."""

import asyncio
import os
import signal
from collections.abc import Awaitable, Iterable
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from mrkube import tuning
from mrkube.formats import reading
from mrkube.model import JobError, Reason
from mrkube.model.attempt import Assignment, Attempt, Failure, LiveProgress, Place, Source, Trouble
from mrkube.model.errors import is_transient_io
from mrkube.model.job import Job
from mrkube.model.messages import Failed, Finished, Running
from mrkube.processes import describe_status, with_last_lines
from mrkube.shuffle.failures import FetchFailed
from mrkube.shuffle.index import UNREADABLE
from mrkube.shuffle.store import MapOutputStore
from mrkube.task.channel import GaveUp, HungUp, Outcome, Start
from mrkube.worker.budget import MIB, Budget
from mrkube.worker.fetch import Fetcher
from mrkube.worker.process import SlotProcess
from mrkube.worker.slot import Slot, report_of


@dataclass(eq=False)
class ActiveAttempt:
    job: Job
    assignment: Assignment
    fetching: asyncio.Task[None] | None = None
    stopped: bool = False
    verdict: Failure | None = None  # why it was stopped, if that is the task's failure
    trouble: Trouble | None = None

    async def where(self, process: SlotProcess) -> str:
        """Such as " at a.txt, line 3", if a mapper has a record in hand."""
        if not (pointed := process.gauge.place):
            return ""
        place = Place.from_gauge(*pointed)
        piece = self.assignment.pieces[place.piece]
        input = reading.input_of(self.job, piece)
        return (
            f" at {await asyncio.to_thread(reading.locate, piece, input, place, process.scratch)}"
        )


def blobs_link(shared: Path, worker: str) -> Path:
    """Workers on one machine read each other's blobs in place, through links in a shared folder."""
    return shared / f"blobs-{worker}"


class ProcessSlot(Slot):
    def __init__(
        self,
        worker: str,
        number: int,
        scratch: Path,
        shared: Path,
        budget: Budget,
        store: MapOutputStore,
        fetcher: Fetcher,
    ) -> None:
        super().__init__(store, budget.slots)
        self.active: ActiveAttempt | None = None
        self._gpu = tuning.own_gpu(number) if budget.gpus else {}
        self.process: SlotProcess | None = SlotProcess(scratch, self._gpu, budget.threads)
        self._worker = worker
        self._scratch = scratch
        self._shared = shared
        self._budget = budget
        self._fetcher = fetcher

    @property
    def loaded_job(self) -> str:
        return self.process.job if self.process else ""

    @property
    def live_progress(self) -> LiveProgress | None:
        active, process = self.active, self.process
        return process.live_progress(active.assignment.attempt.id) if active and process else None

    def begin(
        self, running: Running, job: Job, assignment: Assignment
    ) -> Awaitable[Finished | Failed | None]:
        """The attempt can be stopped as soon as this returns, even before it is awaited.

        If it is stopped as unwanted, the result is None, since there is nothing to report.
        """
        self.active = ActiveAttempt(job, assignment)
        return self._attempt(running, self.active)

    def stop(self, verdict: Failure | None = None) -> None:
        if self.active and not self.active.stopped:
            self.active.stopped, self.active.verdict = True, verdict
            self.interrupt()

    def interrupt(self) -> None:
        if self.process:
            self.process.kill()
        if self.active and self.active.fetching:
            self.active.fetching.cancel()

    def close_process(self) -> int:
        process, self.process = self.process, None
        return process.close() if process else 0

    async def _attempt(self, running: Running, active: ActiveAttempt) -> Finished | Failed | None:
        try:
            return report_of(running, await self._run_in_process(active))
        except HungUp:
            failure = await self._post_mortem(active)
            return Failed(running, failure) if failure else None
        except (*UNREADABLE, JobError) as error:
            self.close_process()
            cause = f"the worker {self._worker} cannot write: {error}"
            message = f"{running.attempt}: {cause}"
            return Failed(
                running, Failure(Reason.STORAGE_ERROR, message, is_transient=is_transient_io(error))
            )
        finally:
            self.active = None

    async def _run_in_process(self, active: ActiveAttempt) -> Outcome:
        if active.stopped:
            raise HungUp
        if self.needs_fresh_code(active.job, active.assignment.attempt):
            self.close_process()
        process = self._process_for(active.job, active.assignment.attempt)
        assignment = replace(active.assignment, job=None if process.job else active.job)
        process.job = active.job.id
        blob_folders = self._blob_folders_of(assignment.sources)
        start = Start(assignment, self._budget.inbox, self._worker, blob_folders=blob_folders)
        if start.remote_sources:
            outcome = await self._run_fetching(active, process, start)
        else:  # One thread does it all, since each trip to a thread costs as much as a small task.
            outcome = await asyncio.to_thread(self.run_and_keep, process.run, active.job, start)
        if isinstance(outcome, GaveUp) and outcome.failure.reason is not Reason.FETCH_FAILED:
            self.close_process()  # The next attempt must not find what this one has left.
        return outcome

    def _blob_folders_of(self, sources: Iterable[Source]) -> dict[str, str]:
        """The blob folders of this machine's workers. A dead worker's link leads nowhere."""
        links = {source.worker: blobs_link(self._shared, source.worker) for source in sources}
        nearby = {worker: str(link) for worker, link in links.items() if link.is_dir()}
        return nearby | {self._worker: str(self._scratch)}

    async def _run_fetching(
        self, active: ActiveAttempt, process: SlotProcess, start: Start
    ) -> Outcome:
        attempt = start.assignment.attempt

        async def deliver(source: Source, data: bytes) -> None:
            await asyncio.to_thread(process.deliver, attempt.id, source.name, data)

        def begin() -> None:
            self.wait_for_room(start.assignment)
            process.begin(start)

        def end(is_complete: bool) -> Outcome:
            process.end_delivery(is_complete)
            return process.outcome()

        await asyncio.to_thread(begin)
        active.fetching = asyncio.create_task(
            self._fetcher.fetch(attempt, start.remote_sources, deliver)
        )
        await asyncio.wait([active.fetching])
        if active.fetching.cancelled():
            raise HungUp
        gave_up = None
        try:
            active.fetching.result()
        except FetchFailed as error:
            gave_up = GaveUp(error.failure)
        outcome = await asyncio.to_thread(end, is_complete=not gave_up)
        return gave_up or outcome

    def _process_for(self, job: Job, attempt: Attempt) -> SlotProcess:
        """Libraries read their variables once, so other values need another process."""
        env = {name: value for name, value in job.env.items() if os.environ.get(name) != value}
        env |= self._gpu
        cpus = job.node(attempt.node).step.cpus_per_task
        threads = cpus if cpus > 1 else self._budget.threads
        process = self.process
        is_free = process and process.job in ("", job.id) and process.is_alive
        if process and is_free and (process.env, process.threads) == (env, threads):
            return process
        self.close_process()
        self.process = SlotProcess(self._scratch, env, threads)
        return self.process

    async def _post_mortem(self, active: ActiveAttempt) -> Failure | None:
        pointed = self.process.gauge.place if self.process else None
        place = Place.from_gauge(*pointed) if pointed else None
        output = ""
        if process := self.process:
            # A process closes its channel just before it exits. We wait for that exit, or our own
            # SIGKILL would be taken for the cause.
            await asyncio.to_thread(process.child.wait, 2)
            output = await asyncio.to_thread(process.take_output)
        status = self.close_process()
        if active.stopped and not active.verdict:
            return None
        attempt, pieces = active.assignment.attempt, active.assignment.pieces
        at = await active.where(process) if process else ""
        verdict = active.verdict or _cause_of_death(status, self._budget)
        may_skip = verdict.reason is Reason.CRASHED and all(p.input is not None for p in pieces)
        suspect = place if may_skip else None
        message = f"{attempt}{at}: {verdict.message}"
        if active.job.node(attempt.node).step.streaming:
            message = with_last_lines(message, output)
        return Failure(verdict.reason, message, suspect, log_tail=output)


def _cause_of_death(status: int, budget: Budget) -> Failure:
    message = f"the task's process {describe_status(status)}"
    if status != -signal.SIGKILL:
        return Failure(Reason.CRASHED, message)
    # SIGKILL is never a record's fault, so it has a reason for which no record is skipped.
    hint = f"as happens when a worker reaches its memory limit of {budget.memory // MIB} MiB"
    return Failure(Reason.KILLED, f"{message}, {hint}")
