"""Holds back what the mapper gives for one record, until the record has turned out to be good."""

import errno
import tempfile
from typing import Self

from mrkube.kernel import PairError, PairWriter, Sink, decode_pairs
from mrkube.model import JobError
from mrkube.task.context import Context

_MEMORY_BYTES = 1 << 20
_MACHINE_ERRORS = {errno.EIO, errno.ENOMEM, errno.ENOSPC, errno.EDQUOT, errno.ESTALE, errno.EMFILE}


def is_records_fault(error: BaseException) -> bool:
    """Skipping for any other cause would drop good records."""
    if isinstance(error, OSError) and error.errno in _MACHINE_ERRORS:
        return False
    return not isinstance(error, JobError | PairError | MemoryError | TimeoutError)


class Trial:
    def __init__(self, context: Context) -> None:
        self._counts = context.counts
        self._counts_before = dict(self._counts)
        self._spool = tempfile.SpooledTemporaryFile(_MEMORY_BYTES, dir=str(context.scratch))  # noqa: SIM115
        self._sizes: list[int] = []
        self._writer = PairWriter(context.gauge, lambda b: self._sizes.append(self._spool.write(b)))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._spool.close()

    def begin(self) -> Sink:
        self._counts_before = dict(self._counts)
        self._spool.seek(0)
        self._sizes.clear()
        return self._writer

    def undo(self) -> None:
        self._writer.flush()
        self._counts.clear()
        self._counts.update(self._counts_before)

    def pass_on(self, sink: Sink) -> None:
        self._writer.flush()
        self._spool.seek(0)
        for size in self._sizes:
            sink.extend(decode_pairs(self._spool.read(size)))
