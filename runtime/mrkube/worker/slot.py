"""One of a worker's slots: takes an attempt through its process, and says how it went."""

import asyncio
import signal
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from mrkube import storage
from mrkube.formats import reading
from mrkube.model import Reason
from mrkube.model.attempt import Assignment, Failure, MapOutput, Place
from mrkube.model.job import Job
from mrkube.model.messages import Chunk, Failed, Finished, Running, Turn
from mrkube.processes import describe_status
from mrkube.shuffle.store import Blob, BucketStore
from mrkube.task.channel import Closed, GaveUp, Start, Written
from mrkube.worker.fetch import Fetcher, FetchFailed
from mrkube.worker.process import SlotProcess


@dataclass(eq=False)
class Run:
    """An attempt, from its assignment until the coordinator has heard of its end."""

    running: Running
    job: Job
    assignment: Assignment
    fetching: asyncio.Task[int] | None = None
    in_process: bool = True
    stopped: bool = False
    verdict: Failure | None = None  # why it was stopped, if that is the task's failure


class Slot:
    def __init__(
        self, turn: Turn, scratch: Path, inbox_bytes: int, store: BucketStore, fetcher: Fetcher
    ) -> None:
        self.turn = turn
        self.job: Job | None = None
        self.run: Run | None = None
        self.process: SlotProcess | None = SlotProcess(scratch, {})
        self._scratch = scratch
        self._inbox_bytes = inbox_bytes
        self._store = store
        self._fetcher = fetcher

    def begin(self, assignment: Assignment) -> None:
        self.job = assignment.job or self.job
        assert self.job
        self.run = Run(Running(self.turn, assignment.attempt), self.job, assignment)
        self._report = asyncio.create_task(self._attempt(self.run))

    async def report(self) -> Finished | Failed | None:
        """None for an attempt that nobody wants any more. It outlasts a cancelled wait."""
        return await asyncio.shield(self._report)

    def next_turn(self) -> None:
        self.run = None
        self.turn = replace(self.turn, number=self.turn.number + 1)

    def stop(self, verdict: Failure | None = None) -> None:
        if self.run and self.run.in_process and not self.run.stopped:
            self.run.stopped, self.run.verdict = True, verdict
            self.interrupt()

    def interrupt(self) -> None:
        if self.process:
            self.process.kill()
        if self.run and self.run.fetching:
            self.run.fetching.cancel()

    def close_process(self) -> int:
        process, self.process = self.process, None
        return process.close() if process else 0

    async def _attempt(self, run: Run) -> Finished | Failed | None:
        blob = self._store.new_blob()
        failure: Failure | None
        try:
            outcome = await self._converse(run, blob)
            if isinstance(outcome, Finished):
                return outcome
            failure = outcome
        except Closed:
            failure = await self._post_mortem(run)
        except OSError as error:
            self.close_process()
            message = f"{run.running.attempt}: the worker {self.turn.worker} cannot write: {error}"
            failure = Failure(Reason.STORAGE_ERROR, message)
        finally:
            run.in_process = False
        blob.delete()
        return Failed(run.running, failure) if failure else None

    async def _converse(self, run: Run, blob: Blob) -> Finished | Failure:
        if run.stopped:
            raise Closed
        process = self._process_for(run.job.id, run.job.env)
        assignment = replace(run.assignment, job=None if process.job else run.job)
        process.job = run.job.id
        await asyncio.to_thread(process.begin, Start(assignment, self._inbox_bytes))
        fetched = await self._fetch(run, process) if assignment.sources else 0
        outcome = await asyncio.to_thread(process.outcome, blob.write)
        run.in_process = False
        if isinstance(fetched, Failure):
            return fetched
        if isinstance(outcome, GaveUp):
            return outcome.failure
        if isinstance(outcome, Written):
            part = replace(outcome.part, worker=self.turn.worker, bytes_from_peers=fetched)
            return Finished(run.running, part=part)
        attempt = assignment.attempt
        output = MapOutput(attempt.job, attempt.stage, attempt.index, outcome.digest, outcome.tally)
        folder = storage.folder_at(run.job.output.location)
        return Finished(
            run.running, await asyncio.to_thread(self._store.keep, output, blob, folder)
        )

    def _process_for(self, job: str, env: Mapping[str, str]) -> SlotProcess:
        process = self.process
        if process and process.job in ("", job) and process.env == env and process.is_alive:
            return process
        self.close_process()
        self.process = SlotProcess(self._scratch, env)
        return self.process

    async def _fetch(self, run: Run, process: SlotProcess) -> int | Failure:
        async def deliver(chunk: Chunk) -> None:
            await asyncio.to_thread(process.deliver, run.running.attempt.id, chunk)

        run.fetching = asyncio.create_task(self._fetcher.fetch(run.job, run.assignment, deliver))
        await asyncio.wait([run.fetching])
        if run.fetching.cancelled():
            raise Closed
        try:
            fetched: int | Failure = run.fetching.result()
        except FetchFailed as error:
            fetched = error.failure
        await asyncio.to_thread(process.end_delivery, complete=isinstance(fetched, int))
        return fetched

    async def _post_mortem(self, run: Run) -> Failure | None:
        place = self.process.gauge.place if self.process else None
        status = self.close_process()
        if run.stopped and not run.verdict:
            return None
        attempt, at = run.running.attempt, ""
        if place:
            piece = run.assignment.pieces[place[0]]
            input = reading.input_of(run.job, attempt.step, piece)
            at = f" at {await asyncio.to_thread(reading.where, piece, input, place[1])}"
        if run.verdict:
            return replace(run.verdict, message=f"{attempt}{at}: {run.verdict.message}")
        message = f"{attempt}{at}: the task's process {describe_status(status)}"
        if (
            status == -signal.SIGKILL
        ):  # as the system does for lack of memory: never a record's fault
            return Failure(Reason.KILLED, message)
        return Failure(
            Reason.CRASHED, message, Place(*place) if place and not attempt.step else None
        )
