"""Stops attempts that hang, overrun, or would take the whole worker down for lack of memory."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NoReturn

import psutil

from mrkube.model import Reason
from mrkube.model.attempt import Failure
from mrkube.model.errors import no_scratch
from mrkube.shuffle.blob_store import BlobStore
from mrkube.worker import memory
from mrkube.worker.budget import MIB
from mrkube.worker.process import SlotProcess
from mrkube.worker.process_slot import ActiveAttempt, ProcessSlot
from mrkube.worker.stalls import StallDetector

# The watchdog checks less often while no slot could use up the free memory before the next check.
SHORTEST_INTERVAL = 0.05
LONGEST_INTERVAL = 0.25
FASTEST_GROWTH = 8 << 30  # of a slot, in bytes a second
# How often CPU time and children are measured. Finding children reads all of the system's
# processes.
SURVEY_INTERVAL = 1.0
# Where the limit is a container's, reaching it kills every process in it.
MEMORY_SHARE = 0.9
# Attempts run on while blobs move to disk, and may take this much before that is done.
SHARE_WHILE_SPILLING = 0.96

_Measure = Callable[[psutil.Process], int]


class _Watch:
    """Times one attempt. Its clock stands still while the worker itself is frozen."""

    def __init__(self, active: ActiveAttempt, process: SlotProcess) -> None:
        self.active = active
        self._process = process
        self._age = self._quiet = self._surveyed = 0.0
        self._signs: object = None
        self._cpu = 0.0
        self.children_memory = 0
        self._stalls = StallDetector(active, process)
        self._looking: asyncio.Task[None] | None = None

    def verdict(self, seconds: float) -> Failure | None:
        self._age += seconds
        self._quiet += seconds
        self._watch_for_stalls(seconds)
        if self._age - self._surveyed >= SURVEY_INTERVAL:
            self._surveyed = self._age
            with suppress(psutil.Error):
                self._cpu, self.children_memory = _survey(
                    self._process.usage, self._process.gauge.samplers
                )
        signs = self._process.gauge.beats, self._cpu
        if self._signs != signs or self._stalls.is_waiting:
            self._signs, self._quiet = signs, 0
        limits = self.active.job.limits
        # CPU time is only up to date just after it has been measured.
        is_idle = self._quiet >= limits.timeout_seconds and self._surveyed == self._age
        if is_idle and (stack := self._stalls.stack) is not None:
            message = f"it did nothing for {limits.timeout_seconds} s (tasks.timeoutSeconds)"
            return Failure(Reason.TIMED_OUT, message + stack)
        if limits.deadline_seconds and self._age >= limits.deadline_seconds:
            message = f"it still ran after {limits.deadline_seconds} s (tasks.deadlineSeconds)"
            return Failure(Reason.TIMED_OUT, message)
        return None

    def _watch_for_stalls(self, seconds: float) -> None:
        self._stalls.pass_time(seconds)
        if self._looking and self._looking.done():
            self._looking.result()
            self._looking = None
        if not self._looking and self._stalls.needs_look:
            self._looking = asyncio.create_task(self._stalls.look())


class Watchdog:
    def __init__(self, slots: Sequence[ProcessSlot], blobs: BlobStore, limit: int) -> None:
        self._slots = slots
        self._blobs = blobs
        self._limit = limit
        self._usage = psutil.Process()
        self._watches: dict[ProcessSlot, _Watch] = {}

    async def run(self) -> NoReturn:
        loop = asyncio.get_running_loop()
        room = 0.0
        while True:
            before, seconds_left = loop.time(), room / FASTEST_GROWTH / len(self._slots)
            await asyncio.sleep(min(max(SHORTEST_INTERVAL, seconds_left), LONGEST_INTERVAL))
            self._check_attempts(min(loop.time() - before, 2 * LONGEST_INTERVAL))
            room = self._room(MEMORY_SHARE) if self._watches else 0
            if room < 0:
                await self._make_room()

    def _check_attempts(self, seconds: float) -> None:
        for slot in self._slots:
            watch = self._watches.pop(slot, None)
            if not (slot.active and slot.process):
                continue
            if watch is None or watch.active is not slot.active:
                watch = _Watch(slot.active, slot.process)
            self._watches[slot] = watch
            if not slot.process.is_alive:
                slot.interrupt()
            elif verdict := watch.verdict(seconds):
                slot.stop(verdict)

    async def _make_room(self) -> None:
        """No slot is paused, since a signal would cut short a write that its code is making."""
        for slot in self._slots:
            if not slot.active:
                slot.close_process()
        spill = asyncio.create_task(asyncio.to_thread(self._blobs.spill))
        await asyncio.wait([spill], timeout=SHORTEST_INTERVAL)
        while not spill.done():
            self._stop_largest(SHARE_WHILE_SPILLING)
            await asyncio.wait([spill], timeout=SHORTEST_INTERVAL)
        try:
            spill.result()
        except OSError as error:
            self._stop_largest(MEMORY_SHARE, f"\nIts worker {no_scratch(error).message}")
        else:
            self._stop_largest(MEMORY_SHARE)

    def _stop_largest(self, share: float, remark: str = "") -> None:
        """Stops the largest attempt, if more than `share` of the memory is in use."""
        self._check_attempts(0)
        if not self._watches or any(watch.active.stopped for watch in self._watches.values()):
            return
        if self._room(share) < 0:
            largest = max(self._watches, key=self._slot_memory)
            message = (
                f"it took {self._slot_memory(largest) // MIB} MiB, and its worker neared the"
                f" limit of {self._limit // MIB} MiB; raise resources.limits.memory, or --memory"
            )
            largest.stop(Failure(Reason.OUT_OF_MEMORY, message + remark))

    def _room(self, share: float) -> float:
        allowed = share * self._limit - self._blobs.memory
        if (used := self._used(memory.estimate)) > allowed:
            used = memory.without_repeats(self._used(memory.held_by))
        return allowed - used

    def _used(self, measure: _Measure) -> int:
        return measure(self._usage) + sum(self._slot_memory(slot, measure) for slot in self._slots)

    def _slot_memory(self, slot: ProcessSlot, measure: _Measure = memory.held_by) -> int:
        children = self._watches[slot].children_memory if slot in self._watches else 0
        return measure(slot.process.usage) + children if slot.process else 0


def _cpu(process: psutil.Process) -> float:
    return sum(process.cpu_times()[:4])  # its own, and that of children that have ended


def _survey(process: psutil.Process, samplers: tuple[int, ...] = ()) -> tuple[float, int]:
    """The CPU time of a slot and its children, without `samplers`, and the children's memory."""
    # Only on Linux does psutil know threads by the system's ids. Elsewhere the main one must do.
    threads = process.threads()[: None if psutil.LINUX else 1]
    cpu = sum(each.user_time + each.system_time for each in threads if each.id not in samplers)
    cpu, held = cpu + sum(process.cpu_times()[2:4]), 0
    for child in process.children(recursive=True):
        with suppress(psutil.Error):
            cpu += _cpu(child)
            held += memory.held_by_child(child)
    return cpu, held
