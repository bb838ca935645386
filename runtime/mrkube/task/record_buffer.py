"""Holds back what the mapper gives for one record, until the record has turned out to be good."""

import errno
import tempfile
from collections.abc import Iterator
from typing import Self

from mrkube.formats.blocks import is_table, pair_writer, table_in
from mrkube.kernel import Activity, PairError, Sink, decode_pairs
from mrkube.model import JobError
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
_NOT_THE_RECORDS = JobError | PairError | ImportError | MemoryError | KeyboardInterrupt


def is_records_fault(error: BaseException) -> bool:
    """Whether the record may be the cause. Skipping for other errors would drop good records."""
    end_if_forked(error)
    if isinstance(error, OSError) and error.errno in _MACHINE_ERRORS:
        return False
    return not (isinstance(error, _NOT_THE_RECORDS) or is_transient(error))


class RecordBuffer:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._counts = context.counts
        self._counts_before = dict(self._counts)
        self._own = _Spool(context)
        self._sides: dict[str, _Spool] = {}
        if context.side_output:
            self._own.sink.side_output = self._side_output
        self.is_passed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for spool in self._own, *self._sides.values():
            spool.close()

    def begin(self) -> Sink:
        self._counts_before = dict(self._counts)
        self.is_passed = False
        return self._own.sink

    def undo(self) -> None:
        for spool in self._own, *self._sides.values():
            spool.clear()
        self._counts.clear()
        self._counts.update(self._counts_before)

    def pass_on(self, sink: Sink) -> None:
        self.is_passed = True
        for block in self._own.drain():
            sink.extend([table_in(block)] if is_table(block) else decode_pairs(block))
        for name, spool in self._sides.items():
            for block in spool.drain():
                items = [[table_in(block)]] if is_table(block) else decode_pairs(block)
                sink.extend((name, *item) for item in items)

    def _side_output(self, name: str) -> Sink:
        if name not in self._sides:
            self._sides[name] = _Spool(self._context)
        return self._sides[name].sink


class _Spool:
    def __init__(self, context: Context) -> None:
        self._file = tempfile.SpooledTemporaryFile(_MEMORY_BYTES, dir=str(context.scratch))  # noqa: SIM115
        self._sizes: list[int] = []
        self.sink = pair_writer(context.gauge, self._write, keeps_tables=True)
        self.sink.activity = Activity.BUFFERING

    def drain(self) -> Iterator[bytes]:
        self.sink.flush()
        self._file.seek(0)
        for size in self._sizes:
            yield self._file.read(size)
        self.clear()

    def clear(self) -> None:
        self.sink.flush()
        self._file.seek(0)
        self._sizes.clear()

    def close(self) -> None:
        self._file.close()

    def _write(self, block: bytes) -> None:
        self._sizes.append(self._file.write(block))
