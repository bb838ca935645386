"""Takes an attempt's result from the cache if it is there, and otherwise puts it there."""

import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO, cast

from msgspec.structs import replace

from mrkube.cache.attempts import AttemptCache
from mrkube.kernel import Activity, copy_runs, timed
from mrkube.model.attempt import MapOutput, Restored
from mrkube.model.job import Job
from mrkube.shuffle.draft import Draft
from mrkube.task.channel import Done, Start
from mrkube.task.collecting import blob_writer


def run_with_cache(
    cache: AttemptCache, job: Job, start: Start, scratch: Path, run: Callable[[Start], Done]
) -> Done:
    """`scratch` is the slot's own folder, which goes with it even if it is killed."""
    assignment, attempt = start.assignment, start.assignment.attempt
    if assignment.restoration:
        return Done(restored=Restored(cache.restore(assignment.restoration)))
    # A draft can be neither read back nor begun again, so a blob passes through a plain file.
    with timed(Activity.CACHE), tempfile.NamedTemporaryFile(dir=scratch, prefix=".mrkube-") as file:
        blob = cast(BinaryIO, file.file)
        if (cached := assignment.cached) and cache.restore_map(cached, blob):
            done = Done(cached.output, cached.part)
        else:
            with timed(Activity.LOADING):
                done = run(replace(start, draft=start.draft and Draft(file.name, room=0)))
            if done.output:
                done = Done(cache.save_output(attempt, done.output, blob))
            elif done.part:
                output = job.node(attempt.node).output or 0
                done = Done(part=cache.save_part(attempt, done.part, output))
        return Done(_to_draft(done.output, blob, start)) if done.output else done


def _to_draft(output: MapOutput, blob: BinaryIO, start: Start) -> MapOutput:
    assert start.draft
    if (part := start.assignment.part) is None:
        blob.seek(0)
        with start.draft.writer() as file:
            shutil.copyfileobj(blob, file)
        return output
    # The part that a map's pairs belong to depends on the input before it, so a cached blob's runs
    # are moved to this assignment's part.
    with blob_writer(start.draft, start.assignment.partitions) as writer:
        copy_runs(blob, writer, part)
        return replace(output, digest=writer.close())
