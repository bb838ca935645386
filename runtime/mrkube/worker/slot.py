"""What a slot does around an attempt, whether that runs in a child process or in this one."""

import time
from collections.abc import Callable
from contextlib import suppress

from msgspec.structs import replace

from mrkube import storage
from mrkube.model.attempt import Assignment, Attempt, Kind
from mrkube.model.job import Job
from mrkube.model.messages import Failed, Finished, Running
from mrkube.shuffle.store import MapOutputStore
from mrkube.task.channel import Done, GaveUp, Outcome, Start

WORTH_STORING_SECONDS = 0.5


class Slot:
    def __init__(self, store: MapOutputStore, slots: int) -> None:
        """`slots` is how many slots share the store, this one included."""
        self._store = store
        self._slots = slots
        self._preliminary: Kind | None = None  # the last attempt's kind, if it has left traces
        self._step = ""  # of the last attempt that ran code, or the first of that step's loop

    def needs_fresh_code(self, job: Job, attempt: Attempt) -> bool:
        """Whether the job's modules must be imported anew before this attempt.

        A mapper may remember the records that it has seen, and a sample's records come again in a
        map. A preflight has imported later steps' modules, on which this attempt must not depend.
        With a cache, it must not depend on what earlier steps have read either.
        """
        before, kind = self._preliminary, attempt.kind
        if kind is Kind.RESTORE:
            return False
        earlier, self._step = self._step, job.with_loop(job.node(attempt.node))[0].step.name
        leaves_traces = kind is Kind.SAMPLE or (kind is Kind.PREFLIGHT and job.needs_preflight)
        self._preliminary = kind if leaves_traces else None
        is_other_step = bool(job.cache) and earlier not in ("", self._step)
        return before not in (None, kind) or is_other_step

    def wait_for_room(self, assignment: Assignment) -> None:
        """Waits out any spill of blobs, since user code can take memory faster than it frees it."""
        if assignment.needs_room:
            with suppress(OSError):  # The watchdog tries again, and says so, if memory runs short.
                self._store.blobs.spill()
        self._store.blobs.wait_for_spill()

    def run_and_keep(self, run: Callable[[Start], Outcome], job: Job, start: Start) -> Outcome:
        """Gives a map a draft to write its blob in, and keeps what it wrote."""
        self.wait_for_room(start.assignment)
        if not start.assignment.writes_blob:
            return run(start)
        with self._store.blobs.draft(self._slots, own_memory=start.memory) as draft:
            began = time.monotonic()
            outcome = run(replace(start, draft=draft))
            if isinstance(outcome, Done) and outcome.output:
                folder = storage.folder_at(job.output.location)
                # A slow map of a step without a reducer is stored at once. Had the step's splits
                # not been cut finer, the map would have written a part, which outlasts its worker.
                is_slow = time.monotonic() - began >= WORTH_STORING_SECONDS
                stores = is_slow and start.assignment.part is not None
                return Done(self._store.keep(outcome.output, draft, folder, stores))
            return outcome


def report_of(running: Running, outcome: Outcome) -> Finished | Failed:
    if isinstance(outcome, GaveUp):
        return Failed(running, outcome.failure)
    part = outcome.part and replace(outcome.part, worker=running.turn.worker)
    return Finished(
        running, outcome.output, part, outcome.sample, outcome.preflight, outcome.restored
    )
