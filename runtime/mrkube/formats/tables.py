"""A table that a function has yielded, as so many pairs."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from mrkube.formats.arrow import decoded_size, pyarrow
from mrkube.formats.parquet_values import values_of
from mrkube.formats.records import TABLE_MARK
from mrkube.kernel import Column, PairError, PairWriter, Sink

KEYED = ["key", "value"]

# Whoever takes a slice may make Python's objects of it, which are tens of times as large.
_SLICE_BYTES = 2 << 20
_SMALL_DICTIONARY_BYTES = 1 << 16
_PANDAS_INDEX = re.compile(r"__index_level_\d+__")
_TICKS = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_types = pyarrow.types
# The kernel reads few types. These become one of them without loss.
_WIDER = {
    _types.is_integer: pyarrow.int64(),
    _types.is_floating: pyarrow.float64(),
    _types.is_fixed_size_binary: pyarrow.large_binary(),
}
_PLAIN: dict[Any, tuple[str, int]] = {  # with the width of their offsets
    pyarrow.null(): ("null", 0),
    pyarrow.bool_(): ("bool", 0),
    pyarrow.int64(): ("int64", 0),
    pyarrow.float64(): ("float64", 0),
    pyarrow.date32(): ("date32", 0),
    pyarrow.string(): ("string", 4),
    pyarrow.large_string(): ("string", 8),
    pyarrow.binary(): ("binary", 4),
    pyarrow.large_binary(): ("binary", 8),
}


def give_table(table: Any, sink: Sink) -> None:
    for batch in _batches_of(table):
        is_keyed = batch.schema.names == KEYED
        # A pair without a key is a row of its value's fields, which are not the table's columns.
        has_own_columns = not batch["key"].null_count if is_keyed else batch.num_columns > 0
        if isinstance(sink, PairWriter) and sink.keeps_tables and has_own_columns:
            nones = (0, batch["value"].null_count) if is_keyed else (len(batch), 0)
            sink.put_block(_as_block(batch), len(batch), *nones)
        elif is_keyed:
            sink.take_columns(*map(_column, batch.columns))
        else:
            sink.take_columns(None, _column(batch.to_struct_array()))


def _batches_of(table: Any) -> Iterator[Any]:
    """A table without rows gives one empty batch, since its types still count."""
    try:
        # pandas would keep an index of consecutive numbers in its metadata alone.
        if (
            type(table).__module__.startswith("pandas")
            and any(table.index.names)
            and table.ndim > 1
        ):
            table = pyarrow.Table.from_pandas(table, preserve_index=True)
        elif hasattr(table, "__arrow_c_array__"):
            table = pyarrow.record_batch(table)
        reader = pyarrow.RecordBatchReader.from_stream(table)
    except pyarrow.ArrowInvalid as error:
        if "non-struct" not in str(error):
            raise
        problem = f"it gave a {type(table).__name__}, which is one column"
        raise PairError(f"{problem}; yield a table with the columns key and value") from None
    names = _names_in(reader.schema)
    schema = pyarrow.schema([_normalized(reader.schema.field(name)) for name in names])
    is_empty = True
    for batch in reader:
        for some in _in_slices(batch.select(names).replace_schema_metadata()):
            is_empty = False
            yield some if some.schema == schema else _cast(some, schema)
    if is_empty:
        columns = [pyarrow.nulls(0, field.type) for field in schema]
        yield pyarrow.RecordBatch.from_arrays(columns, schema=schema)


def _cast(batch: Any, schema: Any) -> Any:
    """pyarrow cannot cast a slice of fixed-size lists of nulls, even to its own type."""
    pairs = zip(batch.columns, schema.types, strict=True)
    columns = [column if column.type == kind else column.cast(kind) for column, kind in pairs]
    return pyarrow.RecordBatch.from_arrays(columns, schema=schema)


def _normalized(field: Any) -> Any:
    """Few of pyarrow's functions take views, and dictionaries together outgrow narrow indices."""
    kind = field.type
    if _types.is_string_view(kind) or _types.is_binary_view(kind):
        kind = pyarrow.large_string() if _types.is_string_view(kind) else pyarrow.large_binary()
    elif _types.is_dictionary(kind):
        indices = kind.index_type if kind.index_type.bit_width > 32 else pyarrow.int32()
        values = _normalized(pyarrow.field("", kind.value_type)).type
        kind = pyarrow.dictionary(indices, values, kind.ordered)
    elif _types.is_struct(kind):
        kind = pyarrow.struct(map(_normalized, kind))
    elif _types.is_map(kind):
        kind = pyarrow.map_(
            _normalized(kind.key_field), _normalized(kind.item_field), kind.keys_sorted
        )
    elif _types.is_list(kind) or _types.is_fixed_size_list(kind):
        kind = pyarrow.list_(_normalized(kind.value_field), getattr(kind, "list_size", -1))
    elif _types.is_large_list(kind):
        kind = pyarrow.large_list(_normalized(kind.value_field))
    return field.with_type(kind)


def _names_in(schema: Any) -> list[str]:
    """pandas makes a column of an index that has no name, once rows have been dropped."""
    for name, times in Counter(schema.names).items():
        if times > 1:
            raise PairError(f"it gave a table with {times} columns named {name!r}")
    names = [name for name in schema.names if not _PANDAS_INDEX.fullmatch(name)]
    return KEYED if sorted(names) == KEYED else names


def _in_slices(batch: Any) -> Iterator[Any]:
    rows = max(1, len(batch) * _SLICE_BYTES // max(1, decoded_size(batch)))
    for start in range(0, len(batch), rows):
        yield batch.slice(start, rows)


def _as_block(batch: Any) -> bytes:
    columns = list(map(_compact, batch.columns))
    stream = pyarrow.BufferOutputStream()
    stream.write(TABLE_MARK)
    with pyarrow.ipc.new_stream(stream, batch.schema) as writer:
        writer.write_batch(pyarrow.RecordBatch.from_arrays(columns, schema=batch.schema))
    block: bytes = stream.getvalue().to_pybytes()
    return block


def _compact(array: Any) -> Any:
    """Drops a large dictionary's unused values, which would be written again with each slice."""
    if not _types.is_dictionary(array.type) or array.dictionary.nbytes <= _SMALL_DICTIONARY_BYTES:
        return array
    return array.dictionary_decode().dictionary_encode().cast(array.type)


def _column(array: Any) -> Column:
    kind = array.type
    if isinstance(kind, pyarrow.BaseExtensionType):
        return Column(None, children=values_of(array))
    if kind in _PLAIN:
        name, width = _PLAIN[kind]
        return Column(array, name, offset_width=width)
    if _types.is_dictionary(kind):
        return _column(array.dictionary_decode())
    if _types.is_timestamp(kind) and kind.tz in (None, "UTC"):
        return Column(array, "timestamp", size=_TICKS[kind.unit], is_utc=bool(kind.tz))
    if _types.is_struct(kind) and len(set(kind.names)) == kind.num_fields:
        return Column(array, "struct", map(_column, array.flatten()), kind.names)
    if _types.is_fixed_size_list(kind):
        size = kind.list_size
        elements = array.values.slice(array.offset * size, len(array) * size)
        return Column(array, "list", [_column(elements)], size=size)
    if len(array) and (_types.is_list(kind) or _types.is_large_list(kind)):
        elements = array.values[array.offsets[0].as_py() : array.offsets[-1].as_py()]
        width = array.offsets.type.byte_width
        return Column(array, "list", [_column(elements)], offset_width=width)
    for wider in (wider for applies, wider in _WIDER.items() if applies(kind)):
        with suppress(pyarrow.ArrowInvalid):  # A uint64 may be too large.
            return _column(array.cast(wider))
    return Column(None, children=values_of(array))
