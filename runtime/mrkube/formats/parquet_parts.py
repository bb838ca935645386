"""The output format `parquet`."""

import io
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from mrkube.formats import parquet_schema
from mrkube.formats.arrow import ERRORS, pyarrow
from mrkube.formats.columns import Mismatch, Row, Shape, row_of, unfit
from mrkube.formats.parquet_arrays import array_of, arrow_type, settled
from mrkube.formats.row_kinds import RowKinds
from mrkube.kernel import decode_pairs

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

_GROUP_BYTES = 16 << 20
# pyarrow reads no schema that is deeper. A list or a map takes two levels, and a struct one.
_MAX_LEVELS = 98


class Layout(NamedTuple):
    schema: Any
    batch_of: Callable[[list[Row]], Any]


def declared_layout(schema: Any) -> Layout:
    return Layout(schema, partial(parquet_schema.batch_of, schema=schema))


def found_layout(found: Mapping[str, Shape]) -> Layout:
    """The shapes are those of all the job's pairs, so that all parts, empty ones too, agree."""
    shapes: dict[str, Shape] = {}
    types = {}
    for name, shape in found.items():
        with _values_must_fit(name):
            shapes[name] = settled(shape)
            types[name] = _readable(arrow_type(shapes[name]))
    schema = pyarrow.schema(types)

    def batch_of(rows: list[Row]) -> Any:
        columns = []
        for name, shape in shapes.items():
            with _values_must_fit(name):
                columns.append(array_of([row.get(name) for row in rows], shape))
        return pyarrow.RecordBatch.from_arrays(columns, schema=schema)

    return Layout(schema, batch_of)


@contextmanager
def parquet_file(
    write: Callable[[bytes], object],
    layout: Layout,
    codec: str,
    omitted: Sequence[str] = (),
) -> Iterator[Callable[[bytes], None]]:
    """It takes blocks of pairs."""
    kept = [field for field in layout.schema if field.name not in omitted]
    schema = pyarrow.schema(kept, layout.schema.metadata)
    writer = pyarrow.parquet.ParquetWriter(
        _Outlet(write), schema, compression=codec, write_page_checksum=True
    )
    kinds = RowKinds()
    batches: list[Any] = []

    def write_group() -> None:
        if batches:
            writer.write_table(pyarrow.Table.from_batches(batches))
            batches.clear()

    def take(block: bytes) -> None:
        pairs = decode_pairs(block)
        kinds.extend(pairs)
        batches.append(layout.batch_of([row_of(*pair) for pair in pairs]).select(schema.names))
        if sum(batch.nbytes for batch in batches) >= _GROUP_BYTES:
            write_group()

    with writer:
        yield take
        write_group()
        writer.add_key_value_metadata(kinds.metadata())


def _readable(kind: Any) -> Any:
    if _levels(kind) > _MAX_LEVELS:
        raise Mismatch(
            f"values nested deeper than readers allow, which is {_MAX_LEVELS // 2} lists",
            "flatten them or yield them as JSON text",
        )
    return kind


def _levels(kind: Any) -> int:
    if not kind.num_fields:
        return 0
    inner = max(_levels(kind.field(at).type) for at in range(kind.num_fields))
    return inner + (2 if pyarrow.types.is_list(kind) else 1)  # a map's one field is a struct


@contextmanager
def _values_must_fit(column: str) -> Iterator[None]:
    try:
        yield
    except Mismatch as error:
        raise unfit(f"the column {column!r} has {error}", error.remedy) from None
    except ERRORS as error:
        raise unfit(f"in the column {column!r}, {error}") from None


class _Outlet(io.RawIOBase):
    def __init__(self, write: Callable[[bytes], object]) -> None:
        self._write = write

    def write(self, data: "ReadableBuffer") -> int:
        self._write(data := bytes(data))
        return len(data)

    def writable(self) -> bool:
        return True
