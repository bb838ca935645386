"""The output format `parquet`."""

import io
from base64 import b64decode
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from mrkube.formats import parquet_schema
from mrkube.formats.arrow import ERRORS, module, pyarrow
from mrkube.formats.blocks import is_table, table_in
from mrkube.formats.columns import Mismatch, Row, Shape, row_of, unfit
from mrkube.formats.parquet_arrays import array_of, arrow_type, settled
from mrkube.formats.parquet_schema import column_of
from mrkube.formats.row_kinds import RowKinds
from mrkube.formats.tables import KEYED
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


def found_layout(found: Mapping[str, Shape], schemas: Collection[str] = ()) -> Layout:
    """One layout for the shapes and schemas of all rows, so that all parts, even empty, agree."""
    tables = list(map(decode_schema, filter(None, schemas)))
    shapes: dict[str, Shape] = {}  # of the columns that no table has
    fields = []
    for name, shape in found.items():
        with _values_must_fit(name):
            field = pyarrow.field(name, _readable(arrow_type(settled(shape))))
            if given := [table.field(name) for table in tables if name in table.names]:
                field = _unified(given if len(given) == len(schemas) else [*given, field])
            else:
                shapes[name] = settled(shape)
            fields.append(field)
    schema = pyarrow.schema(fields)

    def batch_of(rows: list[Row]) -> Any:
        columns = []
        for field in schema:
            values = [row.get(field.name) for row in rows]
            with _values_must_fit(field.name):
                shape = shapes.get(field.name)
                columns.append(array_of(values, shape) if shape else column_of(values, field))
        return pyarrow.RecordBatch.from_arrays(columns, schema=schema)

    return Layout(schema, batch_of)


def decode_schema(text: str) -> Any:
    return pyarrow.ipc.read_schema(pyarrow.py_buffer(b64decode(text)))


def _unified(fields: list[Any]) -> Any:
    """One field for all of these. Writing a value that the wider type would change is refused."""
    kinds = {field.type for field in fields} - {pyarrow.null()}
    # A column stays a dictionary only if every table has it as one.
    if not all(map(pyarrow.types.is_dictionary, kinds)):
        fields = [_decoded(field) for field in fields]
    try:
        schemas = [pyarrow.schema([field]) for field in fields]
        return pyarrow.unify_schemas(schemas, promote_options="permissive").field(0)
    except ERRORS:
        raise Mismatch(f"the types {' and '.join(sorted(map(str, kinds)))}") from None


def _decoded(field: Any) -> Any:
    is_dictionary = pyarrow.types.is_dictionary(field.type)
    return field.with_type(field.type.value_type) if is_dictionary else field


@contextmanager
def parquet_file(
    write: Callable[[bytes], object],
    layout: Layout,
    codec: str,
    omitted: Sequence[str] = (),
) -> Iterator[Callable[[bytes], None]]:
    """Yields a function that writes a block of pairs to the file."""
    kept = [field for field in layout.schema if field.name not in omitted]
    schema = pyarrow.schema(kept, layout.schema.metadata)
    with _tables_must_fit():
        writer = module("parquet").ParquetWriter(
            _WritableFile(write), schema, compression=codec, write_page_checksum=True
        )
    kinds = RowKinds()
    batches: list[Any] = []
    size = 0

    def write_group() -> None:
        if batches:
            with _tables_must_fit():
                writer.write_table(pyarrow.Table.from_batches(batches))
            batches.clear()

    def take(block: bytes) -> None:
        nonlocal size
        if is_table(block):
            if not len(table := table_in(block)):
                return
            kinds.extend_by_table(len(table), is_keyed=table.schema.names == KEYED)
            batch = parquet_schema.conform(table, layout.schema)
        else:
            kinds.extend(pairs := decode_pairs(block))
            batch = layout.batch_of([row_of(*pair) for pair in pairs])
        batches.append(batch.select(schema.names))
        size += batches[-1].nbytes
        if size >= _GROUP_BYTES:
            write_group()
            size = 0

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


@contextmanager
def _tables_must_fit() -> Iterator[None]:
    try:
        yield
    except pyarrow.ArrowNotImplementedError as error:
        raise unfit(error, "cast the table's column") from None


class _WritableFile(io.RawIOBase):
    def __init__(self, write: Callable[[bytes], object]) -> None:
        self._write = write

    def write(self, data: "ReadableBuffer") -> int:
        self._write(data := bytes(data))
        return len(data)

    def writable(self) -> bool:
        return True
