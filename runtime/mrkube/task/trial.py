"""Holds back what the mapper gives for one record, until the record has turned out to be good."""

import errno
import tempfile
from typing import Self

from mrkube.kernel import PairError, PairWriter, Sink, decode_pairs
from mrkube.model import JobError
from mrkube.task.blame import end_if_forked
from mrkube.task.context import Context

_MEMORY_BYTES = 1 << 20
_MACHINE_ERRORS = {
    errno.EIO,
    errno.ENOMEM,
    errno.ENOSPC,
    errno.EDQUOT,
    errno.EROFS,
    errno.ESTALE,
    errno.EMFILE,
    errno.ENFILE,
}
_NOT_THE_RECORDS = (
    JobError | PairError | MemoryError | TimeoutError | ConnectionError | KeyboardInterrupt
)


def is_records_fault(error: BaseException) -> bool:
    """Skipping for any other cause would drop good records."""
    end_if_forked(error)
    if isinstance(error, OSError) and error.errno in _MACHINE_ERRORS:
        return False
    return not isinstance(error, _NOT_THE_RECORDS)


class Trial:
    def __init__(self, context: Context) -> None:
        self._counts = context.counts
        self._counts_before = dict(self._counts)
        self._spool = tempfile.SpooledTemporaryFile(_MEMORY_BYTES, dir=str(context.scratch))  # noqa: SIM115
        self._sizes: list[int] = []
        self.is_passed = False
        self._writer = PairWriter(context.gauge, lambda b: self._sizes.append(self._spool.write(b)))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._spool.close()

    def begin(self) -> Sink:
        self._counts_before = dict(self._counts)
        self._spool.seek(0)
        self._sizes.clear()
        self.is_passed = False
        return self._writer

    def undo(self) -> None:
        self._writer.flush()
        self._counts.clear()
        self._counts.update(self._counts_before)

    def pass_on(self, sink: Sink) -> None:
        self.is_passed = True
        self._writer.flush()
        self._spool.seek(0)
        for size in self._sizes:
            sink.extend(decode_pairs(self._spool.read(size)))
