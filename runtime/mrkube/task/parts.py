"""Writes an attempt's pairs as a part, under a name that no other attempt has."""

import hashlib
from collections.abc import Callable

from mrkube import storage
from mrkube.formats import writing
from mrkube.kernel import Sink
from mrkube.model import JobError, Reason
from mrkube.model.attempt import Part, parts_folder
from mrkube.task.context import Context


def write_part(context: Context, produce: Callable[[Sink], None]) -> Part:
    job, attempt = context.job, context.attempt
    name = f"{parts_folder(attempt.stage)}/{attempt.id}"
    output = job.output if attempt.step == len(job.steps) - 1 else None
    checksum = hashlib.sha256()
    size = 0

    def cannot_write(error: OSError) -> JobError:
        cause = error.strerror or error
        return JobError(Reason.STORAGE_ERROR, f"cannot write to {job.output.path}: {cause}")

    def write(data: bytes) -> None:
        nonlocal size
        size += len(data)
        checksum.update(data)
        try:
            file.write(data)
        except OSError as error:  # or the function that yielded the pair would get the blame
            raise cannot_write(error) from None

    try:
        with (
            storage.folder_at(job.output.location).writer(name) as file,
            writing.sink(output, context.gauge, write) as sink,
        ):
            produce(sink)
    except OSError as error:
        raise cannot_write(error) from None
    context.count(output_pairs=sink.pairs, output_bytes=size)
    return Part(name, size, checksum.hexdigest(), sink.pairs, context.tally())
