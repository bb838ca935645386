"""Gives a map a draft to write, and keeps what it wrote."""

from collections.abc import Callable

from msgspec.structs import replace

from mrkube import storage
from mrkube.model.job import Job
from mrkube.shuffle.store import BucketStore
from mrkube.task.channel import Done, Outcome, Start


def run_and_keep(
    run: Callable[[Start], Outcome], job: Job, start: Start, store: BucketStore, slots: int
) -> Outcome:
    if not start.assignment.writes_blob:
        return run(start)
    with store.shelf.draft(slots, own_memory=start.memory) as draft:
        outcome = run(replace(start, draft=draft))
        if isinstance(outcome, Done) and outcome.output:
            return Done(store.keep(outcome.output, draft, storage.folder_at(job.output.location)))
        return outcome
