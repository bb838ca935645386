"""Wires a worker's state to its coordinator, its slots and its map outputs."""

import asyncio
import logging
import shutil
from collections.abc import AsyncIterator, Awaitable
from contextlib import suppress
from pathlib import Path

from mrkube.model import JobError, Reason
from mrkube.model.messages import (
    Failed,
    Finished,
    Heartbeat,
    Holding,
    Receipt,
    TaskReply,
    TaskRequest,
    Turn,
)
from mrkube.model.pools import Capacity
from mrkube.rpc import transport
from mrkube.rpc.credentials import Credentials
from mrkube.rpc.services import Code, CoordinatorClient, RpcError
from mrkube.shuffle.blob_store import BlobStore
from mrkube.shuffle.index import UNREADABLE
from mrkube.shuffle.store import MapOutputStore
from mrkube.task import requirements, side_inputs
from mrkube.worker import pod, state
from mrkube.worker.budget import Budget
from mrkube.worker.fetch import Fetcher
from mrkube.worker.process_slot import ProcessSlot, blobs_link

HEARTBEAT_SECONDS = 1
MAX_RETRY_SECONDS = 0.5
UNHEARD_SECONDS = 0.05

log = logging.getLogger(__name__)


class Worker:
    def __init__(
        self,
        name: str,
        budget: Budget,
        scratch: Path,
        shared: Path,
        credentials: Credentials | None,
        group: asyncio.TaskGroup,
    ) -> None:
        """Attempts run in the group, so they go on while the coordinator is away."""
        self.id = name
        self.store = MapOutputStore(BlobStore(scratch, budget.store, budget.descriptors))
        self.fetcher = Fetcher(self.store, credentials)
        with suppress(OSError):  # Without the link, the others fetch from it as from any peer.
            blobs_link(shared, name).symlink_to(scratch)
        self.slots = [
            ProcessSlot(name, number, scratch, shared, budget, self.store, self.fetcher)
            for number in range(budget.slots)
        ]
        capacity = Capacity(budget.slots, budget.cpus, budget.gpus, pod.POOL)
        self._state = state.WorkerState(name, capacity, pod.host(), pod.NAME)
        self._scratch = scratch
        self._credentials = credentials
        self._group = group
        self._has_news = [asyncio.Event() for _ in self.slots]
        self._beat_now = asyncio.Event()
        self._handed_over = asyncio.Event()
        self._indexing = asyncio.Lock()  # The store must get a stage's indexes in their order.
        self._connected = False
        self._jobs: set[str] = set()  # those that may have processes or files here

    async def work_for(self, coordinator: str, address: str) -> None:
        """Returns once the worker has left."""
        delay, complaint = 0.0, None
        await transport.wait_for_socket(coordinator)
        while not self._state.has_left:
            try:
                async with CoordinatorClient(coordinator, self._credentials) as client:
                    await self._run_session(client, address)
            except* RpcError as errors:
                error = errors.exceptions[0]
                assert isinstance(error, RpcError)
                if error.code() is Code.FAILED_PRECONDITION:
                    raise JobError(Reason.INVALID_JOB, str(error.details())) from None
                if complaint != (complaint := error.details()):
                    log.info("cannot reach the coordinator at %s: %s", coordinator, complaint)
            delay = 0.02 if self._connected else min(0.02 + 1.1 * delay, MAX_RETRY_SECONDS)
            self._connected = False
            await asyncio.sleep(delay)

    async def leave(self) -> None:
        """Gives up its attempts, and moves its buckets to where they outlast it."""
        await self._handle(state.ToldToLeave())
        await self._handed_over.wait()

    async def _handle(self, event: state.Event) -> None:
        for instruction in self._state.handle(event):
            match instruction:
                case state.Run(running, job, assignment):
                    self._jobs.add(job.id)
                    attempt = self.slots[running.turn.slot].begin(running, job, assignment)
                    self._group.create_task(self._await_end(running.turn, attempt))
                case state.Stop(slot):
                    self.slots[slot].stop()
                case state.Speak(slot):
                    self._has_news[slot].set()
                case state.Beat():
                    self._beat_now.set()
                case state.Unload(job):
                    await self._unload(job)
                case state.Drop(stage):
                    await asyncio.to_thread(self.store.drop, stage)
                case state.HandOver(stage):
                    self._group.create_task(self._hand_over(stage))
                case state.Index(holding):
                    self._group.create_task(self._index(holding))

    async def _await_end(self, turn: Turn, attempt: Awaitable[Finished | Failed | None]) -> None:
        await self._handle(state.Ended(turn, await attempt))

    async def _unload(self, job: str) -> None:
        if any(slot.active and slot.active.job.id == job for slot in self.slots):
            return  # The order comes again with the next heartbeat.
        self._jobs.discard(job)
        self.store.blobs.use_memory_again()  # The next job may need less for its code.
        for slot in self.slots:
            if slot.loaded_job == job and not slot.active:
                slot.close_process()  # This ends whatever the job's code has left running.
        await self.fetcher.disconnect()
        for kept in requirements, side_inputs:
            folder = kept.folder_for(job, self._scratch)
            await asyncio.to_thread(shutil.rmtree, folder, ignore_errors=True)

    async def _index(self, holding: Holding) -> None:
        try:
            async with self._indexing:
                await asyncio.to_thread(self.store.index, holding)
        except UNREADABLE as error:
            log.warning("cannot index the outputs of its maps: %s", error)
            await self._handle(state.Indexed(holding, succeeded=False))
        else:
            await self._handle(state.Indexed(holding, succeeded=True))

    async def _hand_over(self, stage: str | None) -> None:
        for each in [stage] if stage else self.store.stages():
            await asyncio.to_thread(self.store.hand_over, each)
        await self._handle(state.HandedOver(stage))
        if self._state.has_left:
            self._handed_over.set()

    # The coordinator

    async def _run_session(self, client: CoordinatorClient, address: str) -> None:
        await self._handle(state.Dialled())
        async with asyncio.TaskGroup() as group:
            senders = []
            async for orders in client.heartbeat(self._heartbeats(address)):
                if not self._connected:  # The first answer tells that we are registered.
                    self._connected = True
                    log.info("registered as %s; peers reach it at %s", self.id, address)
                    slots = range(len(self.slots))
                    senders = [group.create_task(self._send_for(n, client)) for n in slots]
                await self._handle(orders)
            for sender in senders:
                sender.cancel()

    async def _heartbeats(self, address: str) -> AsyncIterator[Heartbeat]:
        last = False
        while not last:
            self._beat_now.clear()
            last = self._state.has_left
            stages, inventory = self.store.stages(), self.store.inventory
            troubles = [s.active.trouble for s in self.slots if s.active and s.active.trouble]
            live_progress = filter(None, (slot.live_progress for slot in self.slots))
            yield self._state.heartbeat(
                address, stages, inventory, self._jobs, troubles, live_progress
            )
            with suppress(TimeoutError):
                await asyncio.wait_for(self._beat_now.wait(), 0 if last else HEARTBEAT_SECONDS)

    async def _send_for(self, slot: int, client: CoordinatorClient) -> None:
        answer: TaskReply | Receipt
        while True:
            self._has_news[slot].clear()
            if (message := self._state.message_of(slot)) is None:
                await self._has_news[slot].wait()
                continue
            if isinstance(message, TaskRequest):
                turn, answer = message.turn, await client.get_task(message)
            else:
                turn, answer = message.running.turn, await client.report(message)
                if not answer.heard:
                    await asyncio.sleep(UNHEARD_SECONDS)
            await self._handle(state.Answered(turn, answer))
