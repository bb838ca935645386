"""Parquet, through pyarrow, which is an optional extra and slow to import."""

import io
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, BinaryIO

from mrkube.formats.records import Block, Records, Unreadable
from mrkube.kernel import Gauge, PairWriter, Sink, decode_pairs
from mrkube.model import JobError, Reason
from mrkube.model.job import Input, Piece

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

try:
    import pyarrow
    import pyarrow.parquet
except ImportError:
    message = "the format parquet needs pyarrow; install mrkube with the extra [parquet]"
    raise JobError(Reason.INVALID_JOB, message) from None

_BATCH_ROWS = 1024
_BATCH_BYTES = 4 << 20
_GROUP_BYTES = 16 << 20
_ERRORS = (pyarrow.ArrowException, OSError, OverflowError, TypeError, ValueError)

Pair = tuple[Any, Any]


def read_parquet(file: BinaryIO, piece: Piece, input: Input) -> Records:
    """A row group belongs to the piece in which it starts. Rows have the file's own numbers."""
    try:
        table = pyarrow.parquet.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
        if len(set(names := table.schema_arrow.names)) < len(names):
            raise Unreadable("two of its columns have the same name")
        number = 1
        for index in range(table.num_row_groups):
            group = table.metadata.row_group(index)
            if group.num_rows and piece.start <= _start_of(group) < piece.end:
                fit = _BATCH_BYTES * group.num_rows // max(1, group.total_byte_size)
                first = number
                for batch in table.iter_batches(
                    max(1, min(fit, _BATCH_ROWS)), [index], use_threads=False
                ):
                    yield Block(first, batch.to_pylist())
                    first += len(batch)
            number += group.num_rows
    except _ERRORS as error:
        raise Unreadable(f"it is damaged, or is not Parquet: {error}") from None


def _start_of(group: Any) -> int:
    column = group.column(0)
    return int(column.dictionary_page_offset or column.data_page_offset)


def _rows(pairs: Sequence[Pair]) -> list[dict[str, Any]]:
    return [
        {"key": key, "value": value}
        if key is not None
        else (value if isinstance(value, dict) else {"value": value})
        for key, value in pairs
    ]


@contextmanager
def _columns_must_agree() -> Iterator[None]:
    try:
        yield
    except _ERRORS as error:
        raise JobError(
            Reason.UNFIT_OUTPUT,
            f"the pairs do not fit Parquet's columns ({error}); give each column one type, and"
            " use dicts in place of mixed tuples, or set output.format to jsonl",
        ) from None


def schema_of(pairs: Sequence[Pair]) -> bytes:
    with _columns_must_agree():
        return bytes(pyarrow.schema(pyarrow.array(_rows(pairs)).type).serialize())


@contextmanager
def parquet_sink(
    gauge: Gauge, write: Callable[[bytes], object], schemas: Sequence[bytes], codec: str
) -> Iterator[Sink]:
    """`schemas` are those of all the job's pairs, so that all parts, empty ones too, agree."""
    with _columns_must_agree():
        given = [pyarrow.ipc.read_schema(pyarrow.py_buffer(schema)) for schema in schemas]
        empty = pyarrow.schema({"key": pyarrow.null(), "value": pyarrow.null()})
        schema = pyarrow.unify_schemas(given, promote_options="permissive") if given else empty
        writer = pyarrow.parquet.ParquetWriter(_Outlet(write), schema, compression=codec)
    batches: list[Any] = []

    def write_group() -> None:
        if batches:
            writer.write_table(pyarrow.Table.from_batches(batches))
            batches.clear()

    def take(block: bytes) -> None:
        with _columns_must_agree():
            batches.append(pyarrow.RecordBatch.from_pylist(_rows(decode_pairs(block)), schema))
        if sum(batch.nbytes for batch in batches) >= _GROUP_BYTES:
            write_group()

    with writer:
        yield (sink := PairWriter(gauge, take))
        sink.flush()
        write_group()


class _Outlet(io.RawIOBase):
    def __init__(self, write: Callable[[bytes], object]) -> None:
        self._write = write

    def write(self, data: "ReadableBuffer") -> int:
        self._write(data := bytes(data))
        return len(data)

    def writable(self) -> bool:
        return True
