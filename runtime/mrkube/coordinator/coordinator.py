"""Wires the scheduler to its workers, its clients, the clock and each job's storage."""

import asyncio
import logging
import os
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, NoReturn
from weakref import WeakValueDictionary

import grpc
import msgspec
from msgspec.structs import replace

from mrkube import storage
from mrkube.coordinator.committer import Committer
from mrkube.coordinator.queue import SavedQueue
from mrkube.coordinator.viewers import Viewers
from mrkube.model import JobError, Reason
from mrkube.model.attempt import Assignment, Failure
from mrkube.model.errors import Unreachable
from mrkube.model.history import View
from mrkube.model.job import Job, Plan
from mrkube.model.messages import (
    Failed,
    Finished,
    Heartbeat,
    JobId,
    JobStatus,
    Orders,
    Phase,
    Poll,
    Receipt,
    Submission,
    TaskReply,
    TaskRequest,
    Turn,
)
from mrkube.model.report import SUCCESS, Report
from mrkube.page.snapshot import Snapshot, snapshot_of
from mrkube.plan import prepare
from mrkube.rpc import services
from mrkube.rpc.services import Code
from mrkube.scheduler import Scheduler, events
from mrkube.version import __version__

# Time is counted in ticks, so that our own freezing is not taken for the workers' silence.
TICK_SECONDS = 0.25
FROZEN_SECONDS = 3
OWNERSHIP_CHECK_SECONDS = 2

Context = grpc.aio.ServicerContext[Any, Any]
log = logging.getLogger(__name__)


class Coordinator:
    def __init__(self, group: asyncio.TaskGroup, queue: SavedQueue | None) -> None:
        self._loop = asyncio.get_running_loop()
        self._group = group
        self._queue = queue
        self._scheduler = Scheduler()
        self._last_event = time.monotonic()
        self._polls: dict[Turn, asyncio.Future[Assignment]] = {}
        self._orders: dict[str, asyncio.Queue[Orders | None]] = {}
        self._ops: dict[str, asyncio.Queue[events.StorageOp]] = {}
        self._storage_loops: dict[str, asyncio.Task[None]] = {}
        # Jobs open in the order of their submission, so that the newest wins a shared output.
        self._opening: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._committers: dict[str, Committer] = {}
        self._viewers: dict[str, Viewers] = {}

    def service(self) -> grpc.GenericRpcHandler:
        return services.handler(
            "Coordinator",
            SubmitJob=self._submit_job,
            PollJob=self._poll_job,
            CancelJob=self._cancel_job,
            Heartbeat=self._heartbeat,
            GetTask=self._get_task,
            FinishTask=self._finish_tasks,
            FailTask=self._report,
        )

    @property
    def is_busy(self) -> bool:
        return bool(self._storage_loops)

    def restore_job(self, job_id: str, submission: Submission, age: float) -> None:
        """A job that has become invalid while it was queued fails, and holds up no other."""
        assert self._queue
        try:
            job, plan = prepare(job_id, submission)
        except JobError as error:
            log.warning("job %s: %s", job_id, error)
            failure = Failure(error.reason, error.message)
            self._queue.close(JobStatus(job_id, job_id, Phase.FAILED, failure=failure))
        else:
            self._start(job, plan, age)

    def add_pod_job(self, job_id: str, submission: Submission) -> None:
        self._start(*prepare(job_id, submission, in_pods=True))

    def snapshot(self) -> Snapshot:
        """For other threads: the oldest job's snapshot. A pod or a local run has only one job."""
        return snapshot_of(self._from_thread(self._live_view))

    async def keep_time(self) -> NoReturn:
        while True:
            await asyncio.sleep(TICK_SECONDS)
            for job, committer in self._committers.items():
                self._handle(events.Outage(job, committer.retrier.trouble))
            self._handle(events.Tick(TICK_SECONDS))

    def _handle(self, event: events.Event) -> None:
        last, self._last_event = self._last_event, time.monotonic()
        if self._last_event - last > FROZEN_SECONDS:
            self._handle(events.Thawed())
        for instruction in self._scheduler.handle(event, time.time()):
            match instruction:
                case events.Assign(turn, assignment):
                    if poll := self._polls.pop(turn, None):
                        poll.set_result(assignment)
                case events.Order(worker, orders):
                    self._orders[worker].put_nowait(orders)
                case events.Disconnect(worker):
                    self._orders.pop(worker).put_nowait(None)
                case events.Log(job, text):
                    log.info("job %s: %s", job, text)
                case events.StopWaiting(job):
                    self._committers[job].retrier.give_up()
                case _:
                    self._ops[instruction.job].put_nowait(instruction)

    # Jobs

    async def _submit_job(self, submission: Submission, context: Context) -> JobId:
        try:
            job, plan = prepare(os.urandom(8).hex(), submission)
        except JobError as error:
            await context.abort(Code.INVALID_ARGUMENT, error.message[:2000])
        if self._queue:
            self._queue.add(job.id, submission)
        self._start(job, plan)
        return JobId(job.id)

    async def _poll_job(self, poll: Poll, context: Context) -> JobStatus:
        if poll.most_workers:
            self._handle(events.Bounded(poll.job, poll.least_workers, poll.most_workers))
        if poll.is_interrupted and poll.job in self._viewers:
            outcome = Failure(Reason.CANCELLED, "it was interrupted; the same command resumes it")
            await self._show_end(poll.job, outcome)
        if poll.wait_seconds and poll.job in self._storage_loops:
            await asyncio.wait([self._storage_loops[poll.job]], timeout=poll.wait_seconds)
        status = self._scheduler.statuses.of(poll.job)
        if status is None and self._queue:
            status = self._queue.final_status(poll.job)
        if status is None:
            await context.abort(Code.NOT_FOUND, f"there is no job {poll.job[:100]!r}")
        if poll.with_report and status.phase is Phase.SUCCEEDED:
            # The caller may lack the credentials to read it for itself.
            report = await asyncio.to_thread(
                storage.read, storage.folder_at(status.output), SUCCESS
            )
            return replace(status, report=report or b"{}")
        if poll.with_snapshot and not status.done:
            snapshot = await asyncio.to_thread(snapshot_of, self._live_view(poll.job))
            return replace(status, snapshot=msgspec.json.encode(snapshot))
        return status

    async def _cancel_job(self, poll: Poll, context: Context) -> JobStatus:
        self._handle(events.Cancelled(poll.job))
        return await self._poll_job(poll, context)

    def _live_view(self, job: str | None = None) -> View:
        if not self._viewers:
            raise Unreachable("the job is not running")
        viewers = self._viewers[job := job or next(iter(self._viewers))]
        viewers.note_request()
        return viewers.last_view or self._scheduler.statuses.view(job)

    async def _show_end(self, job: str, outcome: Report | Failure, page: str = "") -> None:
        if (viewers := self._viewers[job]).are_watching:
            view = self._scheduler.statuses.view(job, outcome)
            await viewers.show_last(replace(view, status=replace(view.status, page=page)))

    def _from_thread(self, make: Callable[[], View]) -> View:
        async def in_loop() -> View:
            return make()

        return asyncio.run_coroutine_threadsafe(in_loop(), self._loop).result()

    def _start(self, job: Job, plan: Callable[[], Plan], age: float = 0) -> None:
        log.info("job %s: %s is queued", job.id, job.name)

        def view(outcome: Report | Failure) -> View:
            return self._from_thread(partial(self._scheduler.statuses.view, job.id, outcome))

        committer = Committer(job, plan, storage.folder_at(job.output.location), view)
        self._viewers[job.id] = Viewers()
        self._committers[job.id], self._ops[job.id] = committer, asyncio.Queue()
        self._storage_loops[job.id] = self._group.create_task(
            self._run_storage_loop(job, committer)
        )
        # A thread that still waited for storage would keep the process from ending.
        self._storage_loops[job.id].add_done_callback(lambda _: committer.retrier.give_up())
        self._handle(events.Submitted(job, age))

    async def _run_storage_loop(self, job: Job, committer: Committer) -> None:
        event: events.Opened | events.Closed | None
        async with self._opening.setdefault(job.output.location, asyncio.Lock()):
            event = await asyncio.to_thread(committer.open, time.time())
        while not isinstance(event, events.Closed):
            if event:
                self._handle(event)
            ops = await _next_batch(self._ops[job.id])
            event = await asyncio.to_thread(committer.perform, ops, time.time())
        await self._show_end(job.id, event.outcome, event.page)
        self._handle(event)
        del (
            self._ops[job.id],
            self._storage_loops[job.id],
            self._committers[job.id],
            self._viewers[job.id],
        )
        status = self._scheduler.statuses.of(job.id)
        assert status
        log.info("job %s: %s", job.id, status.failure.message if status.failure else "succeeded")
        if self._queue:
            try:
                self._queue.close(status)
            except OSError as error:  # A restart will find the job, and soon its result.
                log.warning("job %s: its end could not be saved: %s", job.id, error)

    # Workers

    async def _heartbeat(
        self, beats: AsyncIterator[Heartbeat], context: Context
    ) -> AsyncIterator[Orders]:
        if (first := await anext(beats, None)) is None:  # The worker was stopped as it dialled.
            return
        if first.version != __version__:
            message = f"the worker has mrkube {first.version}, and the coordinator {__version__}"
            await context.abort(Code.FAILED_PRECONDITION, message)
        self._hang_up(first.worker)
        orders = self._orders[first.worker] = asyncio.Queue()
        orders.put_nowait(Orders())
        self._handle(first)

        async def listen() -> None:
            with suppress(grpc.aio.BaseError):  # The server has been stopped.
                async for beat in beats:
                    if self._orders.get(beat.worker) is orders:
                        self._handle(beat)

        def stop_answering(listening: asyncio.Task[None]) -> None:
            if not listening.cancelled() and (error := listening.exception()):
                log.error("a heartbeat of %s could not be handled", first.worker, exc_info=error)
            orders.put_nowait(None)

        listening = asyncio.create_task(listen())
        listening.add_done_callback(stop_answering)
        try:
            while next_orders := await orders.get():
                yield next_orders
        finally:
            listening.cancel()
            if self._orders.get(first.worker) is orders:
                self._hang_up(first.worker)

    def _hang_up(self, worker: str) -> None:
        if worker in self._orders:
            self._handle(events.Disconnected(worker))
            self._orders.pop(worker).put_nowait(None)

    async def _get_task(self, request: TaskRequest, context: Context) -> TaskReply:
        with self._asking(request) as poll:
            await asyncio.wait([poll], timeout=services.LONG_POLL_SECONDS)
            return TaskReply(poll.result() if poll.done() else None)

    async def _finish_tasks(
        self, reports: AsyncIterator[Finished], context: Context
    ) -> AsyncIterator[Receipt]:
        async for report in reports:
            yield await self._report(report, context)

    async def _report(self, report: Finished | Failed, context: Context) -> Receipt:
        if not self._scheduler.can_hear(report.running):
            return Receipt(heard=False)
        self._handle(report)
        turn, attempt = report.running.turn, report.running.attempt
        with self._asking(TaskRequest(turn.next(), attempt.job)) as poll:
            return Receipt(True, poll.result() if poll.done() else None)

    @contextmanager
    def _asking(self, request: TaskRequest) -> Iterator[asyncio.Future[Assignment]]:
        """Requests a task. One that is assigned after the block is resent when the slot asks."""
        poll = self._polls[request.turn] = asyncio.get_running_loop().create_future()
        try:
            self._handle(request)
            yield poll
        finally:
            if self._polls.get(request.turn) is poll:
                del self._polls[request.turn]


async def _next_batch(queue: asyncio.Queue[events.StorageOp]) -> list[events.StorageOp]:
    """Takes all queued operations, so that the journal keeps pace however slow its storage is."""
    try:
        first = await asyncio.wait_for(queue.get(), OWNERSHIP_CHECK_SECONDS)
    except TimeoutError:
        return []
    return [first, *(queue.get_nowait() for _ in range(queue.qsize()))]
