"""The worker: keeps in touch with the coordinator, and keeps its slots at work."""

import asyncio
import logging
import shutil
from collections.abc import AsyncIterator
from contextlib import suppress
from pathlib import Path

from mrkube import __version__
from mrkube.model import JobError, Reason
from mrkube.model.attempt import Assignment
from mrkube.model.messages import Heartbeat, Inventory, Orders, TaskRequest, Turn
from mrkube.rpc.credentials import Credentials
from mrkube.rpc.services import Code, CoordinatorClient, RpcError
from mrkube.shuffle.shelf import Shelf
from mrkube.shuffle.store import BucketStore
from mrkube.task import requirements
from mrkube.worker.budget import Budget
from mrkube.worker.fetch import Fetcher
from mrkube.worker.neighbours import Neighbours
from mrkube.worker.slot import Slot

HEARTBEAT_SECONDS = 1
MAX_RETRY_SECONDS = 0.5

log = logging.getLogger(__name__)


class Worker:
    def __init__(
        self,
        name: str,
        budget: Budget,
        scratch: Path,
        shared: Path,
        credentials: Credentials | None,
    ) -> None:
        self.id = name
        self.store = BucketStore(Shelf(scratch, budget.store, budget.descriptors))
        self.fetcher = Fetcher(self.store, credentials)
        neighbours = Neighbours(shared, name, scratch)
        self.slots = [
            Slot(Turn(name, number, 0), scratch, budget, self.store, self.fetcher, neighbours)
            for number in range(budget.slots)
        ]
        self._scratch = scratch
        self._credentials = credentials
        self._beat_now = asyncio.Event()
        self._owes_inventory = True
        self._leaving = False
        self._handover: asyncio.Task[None] | None = None
        self._handed_over = False
        self._connected = False

    async def work_for(self, coordinator: str, address: str) -> None:
        """Returns once the worker has left. Attempts go on while the coordinator is away."""
        delay, complaint = 0.0, None
        while not self._has_left:
            try:
                async with CoordinatorClient(coordinator, self._credentials) as client:
                    await self._stay_in_touch(client, address)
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
        self._leaving = True
        for slot in self.slots:
            slot.stop()
        self._beat_now.set()
        await self._hand_over()
        self._beat_now.set()

    @property
    def _has_left(self) -> bool:
        return self._leaving and self._handed_over

    async def _stay_in_touch(self, client: CoordinatorClient, address: str) -> None:
        self._owes_inventory = True
        async with asyncio.TaskGroup() as group:
            pumps = []
            async for orders in client.heartbeat(self._heartbeats(address)):
                if not self._connected:  # the first answer tells that we are registered
                    self._connected = True
                    log.info("registered as %s; peers reach it at %s", self.id, address)
                    pumps = [group.create_task(self._pump(slot, client)) for slot in self.slots]
                await self._obey(orders)
            for pump in pumps:
                pump.cancel()

    async def _heartbeats(self, address: str) -> AsyncIterator[Heartbeat]:
        last = False
        while not last:
            self._beat_now.clear()
            last = self._has_left
            owed, self._owes_inventory = self._owes_inventory or last, False
            yield Heartbeat(
                self.id,
                address,
                __version__,
                running=tuple(slot.underway.running for slot in self.slots if slot.underway),
                stages=self.store.stages(),
                inventory=Inventory(self.store.inventory()) if owed else None,
                leaving=self._leaving,
                handed_over=self._handed_over,
                jobs=tuple({slot.loaded_job for slot in self.slots} - {""}),
            )
            with suppress(TimeoutError):
                await asyncio.wait_for(self._beat_now.wait(), 0 if last else HEARTBEAT_SECONDS)

    async def _pump(self, slot: Slot, client: CoordinatorClient) -> None:
        while slot.underway or not self._leaving:
            if slot.underway:
                assignment = await self._see_through(slot, client)
            else:
                request = TaskRequest(slot.turn, slot.job.id if slot.job else "")
                assignment = (await client.get_task(request)).assignment
            if assignment and not self._leaving:
                slot.begin(assignment)

    async def _see_through(self, slot: Slot, client: CoordinatorClient) -> Assignment | None:
        """Reports how the slot's attempt ends. The receipt may bring its next."""
        assignment = None
        if report := await slot.report():
            while not (receipt := await client.report(report)).heard:  # noqa: ASYNC110
                await asyncio.sleep(0.05)
            assignment = receipt.assignment
        slot.next_turn()
        return assignment

    async def _obey(self, orders: Orders) -> None:
        for slot in self.slots:
            if slot.underway and slot.underway.running.attempt.id in orders.kill:
                slot.stop()
            if not slot.underway and slot.loaded_job in orders.unload:
                slot.close_process()  # with whatever the job's code has left running
        for job in orders.unload:
            installed = requirements.folder_for(job, self._scratch)
            await asyncio.to_thread(shutil.rmtree, installed, ignore_errors=True)
        for stage in orders.drop:
            await asyncio.to_thread(self.store.drop, stage)
        if orders.hand_over:
            self._hand_over()
        if orders.send_inventory:
            self._owes_inventory = True
            self._beat_now.set()

    def _hand_over(self) -> asyncio.Task[None]:
        async def move_buckets() -> None:
            await asyncio.to_thread(self.store.hand_over)
            self._handed_over = self._owes_inventory = True
            self._beat_now.set()

        self._handover = self._handover or asyncio.create_task(move_buckets())
        return self._handover
