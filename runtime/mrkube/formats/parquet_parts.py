"""The output format `parquet`."""

import io
import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from mrkube.formats.arrow import ERRORS, pyarrow
from mrkube.formats.columns import NULL, Columns, Shape, common, row_of, unfit
from mrkube.kernel import Gauge, PairWriter, Sink, decode_pairs

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

_GROUP_BYTES = 16 << 20


_SCALARS = {
    "null": pyarrow.null(),
    "bool": pyarrow.bool_(),
    "int": pyarrow.int64(),
    "float": pyarrow.float64(),
    "str": pyarrow.string(),
    "bytes": pyarrow.binary(),
    "date": pyarrow.date32(),
    "datetime": pyarrow.timestamp("us"),
    "aware datetime": pyarrow.timestamp("us", "UTC"),
}


def _arrow_type(shape: Shape) -> Any:
    match shape:
        case ["Decimal", scale]:
            return pyarrow.decimal128(38, scale)
        case ["list", element]:
            return pyarrow.list_(_arrow_type(element))
        case ["tuple", elements]:
            # A list would turn the 1 of (1, 0.5) into 1.0.
            if len({json.dumps(element) for element in elements if element != NULL}) <= 1:
                return _arrow_type(["list", common(elements)])
            return _arrow_type(["record", {f"_{n}": each for n, each in enumerate(elements, 1)}])
        case ["record", fields] if fields:
            return pyarrow.struct({name: _arrow_type(field) for name, field in fields.items()})
        case ["record", _]:  # Parquet has no record without fields
            return _arrow_type(["map", ["str"], NULL])
        case ["map", key, value]:
            return pyarrow.map_(_arrow_type(key), _arrow_type(value))
    return _SCALARS[shape[0]]


def _schema(found: Sequence[bytes]) -> Any:
    columns = Columns()
    for encoded in found:
        for name, shape in json.loads(encoded).items():
            columns.fit(name, shape)
    shapes = columns.shapes or {"key": NULL, "value": NULL}
    return pyarrow.schema({name: _arrow_type(shape) for name, shape in shapes.items()})


@contextmanager
def _values_must_fit() -> Iterator[None]:
    try:
        yield
    except ERRORS as error:
        raise unfit(error) from None


@contextmanager
def parquet_sink(
    gauge: Gauge, write: Callable[[bytes], object], schemas: Sequence[bytes], codec: str
) -> Iterator[Sink]:
    """`schemas` are those of all the job's pairs, so that all parts, empty ones too, agree."""
    with _values_must_fit():
        schema = _schema(schemas)
        writer = pyarrow.parquet.ParquetWriter(_Outlet(write), schema, compression=codec)
    batches: list[Any] = []

    def write_group() -> None:
        if batches:
            writer.write_table(pyarrow.Table.from_batches(batches))
            batches.clear()

    def take(block: bytes) -> None:
        with _values_must_fit():
            rows = [row_of(*pair) for pair in decode_pairs(block)]
            batches.append(pyarrow.RecordBatch.from_pylist(rows, schema))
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
