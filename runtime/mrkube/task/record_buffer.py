"""Holds back what the mapper gives for one record, until the record has turned out to be good."""

import errno
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import cache, partial
from pathlib import Path

from mrkube.counting import CounterLimit
from mrkube.formats.blocks import is_table, table_in
from mrkube.kernel import HeldPairs, PairError, RecordSink, Sink, decode_pairs
from mrkube.model import JobError
from mrkube.model.errors import no_scratch
from mrkube.task.blame import end_if_forked
from mrkube.task.context import Context
from mrkube.task.transient import is_transient

_MEMORY_BYTES = 1 << 20
_MACHINE_ERRORS = {
    errno.ENOMEM,
    errno.ENOSPC,
    errno.EDQUOT,
    errno.EROFS,
    errno.EMFILE,
    errno.ENFILE,
}
_NOT_THE_RECORDS = (
    JobError | PairError | CounterLimit | ImportError | MemoryError | KeyboardInterrupt
)


def is_records_fault(error: BaseException) -> bool:
    """Whether the record may be the cause. Skipping for other errors would drop good records."""
    end_if_forked(error)
    if isinstance(error, OSError) and error.errno in _MACHINE_ERRORS:
        return False
    return not (isinstance(error, _NOT_THE_RECORDS) or is_transient(error))


@contextmanager
def record_buffer(context: Context, sink: Sink) -> Iterator[RecordSink]:
    with ExitStack() as stack:

        def new_spool() -> _Spool:
            return stack.enter_context(closing(_Spool(context.scratch)))

        buffer = RecordSink(context.gauge, new_spool(), lambda: sink, context.counts)
        if side_output := context.side_output:

            @cache
            def held_side_output(name: str) -> Sink:
                side = HeldPairs(context.gauge, new_spool(), partial(side_output, name))
                buffer.add_side(side)
                return side

            buffer.side_output = held_side_output
        try:
            yield buffer
        finally:  # This cycle would keep the sink's buffers until the next garbage collection.
            buffer.side_output = None


class _Spool:
    def __init__(self, folder: Path) -> None:
        self._file = tempfile.SpooledTemporaryFile(_MEMORY_BYTES, dir=str(folder))  # noqa: SIM115
        self._sizes: list[int] = []

    def write(self, block: bytes) -> None:
        try:
            self._sizes.append(self._file.write(block))
            self._file.flush()
        except OSError as error:  # Otherwise the record would be skipped for it.
            raise no_scratch(error) from None

    def pass_on(self, sink: Sink) -> None:
        self._file.seek(0)
        for block in map(self._file.read, self._sizes):
            sink.extend([table_in(block)] if is_table(block) else decode_pairs(block))

    def clear(self) -> None:
        self._file.seek(0)
        self._sizes.clear()

    def close(self) -> None:
        self._file.close()
