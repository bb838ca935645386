"""Rows as the columns of `output.schema`.

pyarrow alone would cut 1.5 to 1 and a datetime to a date, take bytes for a string, and drop a field
that the schema lacks. So each value's type is checked first.
"""

import io
import sys
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from itertools import chain
from math import inf
from types import NoneType
from typing import Any
from uuid import UUID

from mrkube.formats.arrow import ERRORS, module, pyarrow
from mrkube.formats.columns import Row, nanoseconds_in, plain_forms
from mrkube.formats.parquet_arrays import nulls_in, offsets_of
from mrkube.formats.parquet_types import Map
from mrkube.formats.parquet_values import values_of
from mrkube.kernel import brief
from mrkube.kernel.nanoseconds import NanoDatetime, NanoTime, NanoTimedelta
from mrkube.model import JobError, Reason

_types = pyarrow.types
_NANOSECONDS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}
# By a float's bits, the least number that it would round to infinity.
_OVERFLOWS = {16: 2.0**16 - 2.0**4, 32: 2.0**128 - 2.0**103, 64: inf}
_BASES: dict[type, type] = {
    Map: dict,
    NanoDatetime: datetime,
    NanoTime: time,
    NanoTimedelta: timedelta,
}
_SCALARS: dict[Any, tuple[type, ...]] = {
    _types.is_null: (),
    _types.is_boolean: (bool,),
    _types.is_integer: (int,),
    _types.is_floating: (float, int),
    _types.is_decimal: (Decimal, int),
    _types.is_string: (str,),
    _types.is_large_string: (str,),
    _types.is_string_view: (str,),
    _types.is_binary: (bytes,),
    _types.is_large_binary: (bytes,),
    _types.is_binary_view: (bytes,),
    _types.is_fixed_size_binary: (bytes,),
    _types.is_date: (date,),
    _types.is_timestamp: (datetime,),
    _types.is_time: (time,),
    _types.is_duration: (timedelta,),
}


def check_schema(schema: Any, reference: str) -> None:
    if not isinstance(schema, pyarrow.Schema):
        problem = f"is {type(schema).__name__}; make it with pyarrow.schema"
    elif not 0 < len(schema) == len(set(schema.names)):
        problem = "must have one column or more, each with a name of its own"
    else:
        try:
            module("parquet").write_table(pyarrow.table(batch_of([], schema)), io.BytesIO())
            return
        except ERRORS as error:
            problem = f"cannot be written as Parquet: {error}"
    raise JobError(Reason.INVALID_JOB, f"the schema {reference} {problem}")


def batch_of(rows: list[Row], schema: Any) -> Any:
    names = set(schema.names)
    for row in rows:
        if not names.issuperset(row):
            name = next(name for name in row if name not in names)
            remedy = "yield None, row" if name in ("key", "value") else "drop the field"
            problem = f"it has no column {brief(name)} for {brief(row[name])}"
            raise _unfit(f"{problem}; add one, or {remedy}")
    columns = [column_of([row.get(field.name) for row in rows], field) for field in schema]
    return pyarrow.RecordBatch.from_arrays(columns, schema=schema)


def conform(table: Any, schema: Any) -> Any:
    """A table's column that has the schema's type needs no look at its values."""
    if extra := [name for name in table.schema.names if name not in schema.names]:
        raise _unfit(f"it has no column {brief(extra[0])}; add one, or drop the table's")
    columns = []
    for field in schema:
        column = (
            table[field.name] if field.name in table.schema.names else pyarrow.nulls(len(table))
        )
        fits = column.type == field.type and (field.nullable or not column.null_count)
        columns.append(column if fits else column_of(values_of(column), field))
    return pyarrow.RecordBatch.from_arrays(columns, schema=schema)


def column_of(values: list[Any], field: Any) -> Any:
    """Converts all values at once, which is fast. If that fails, it tries each, to name one."""
    try:
        return _array(values, field)
    except ERRORS as error:
        if not values:
            raise
        culprit, problem = "all of its values", error
    for value in values:
        try:
            _array([value], field)
        except ERRORS as error:
            culprit, problem = brief(value), error
            break
    raise _unfit(f"the column {field.name!r} is {field.type}, and cannot hold {culprit}: {problem}")


def _unfit(problem: str) -> JobError:
    return JobError(Reason.UNFIT_OUTPUT, f"a row does not fit the output's schema: {problem}")


def _array(values: list[Any], field: Any, placeholders: int = 0) -> Any:
    """`placeholders` of the values are None only because their struct or list is."""
    array = _of_type(values, field.type)
    if array.type != field.type:  # pyarrow widens a dictionary's indices as it sees fit.
        raise ValueError(f"that would take {array.type}")
    if array.null_count > placeholders and not field.nullable:
        raise ValueError(f"{field.name!r} is not nullable")
    return array


def _of_type(values: list[Any], kind: Any) -> Any:
    is_list = _types.is_list(kind) or _types.is_large_list(kind) or _types.is_fixed_size_list(kind)
    if is_list and _are_vectors_of(values, kind.value_type):
        return pyarrow.array(values, kind)
    if isinstance(kind, pyarrow.BaseExtensionType):
        if kind == pyarrow.uuid():
            values = [each and each.bytes for each in _expect(values, UUID)]
        return pyarrow.ExtensionArray.from_storage(kind, _of_type(values, kind.storage_type))
    if _types.is_dictionary(kind):
        return _of_type(values, kind.value_type).dictionary_encode().cast(kind)
    if _types.is_struct(kind):
        return _structs(_expect(values, dict), kind)
    if _types.is_map(kind):
        return _maps(_expect(values, dict), kind)
    if is_list:
        return _lists(_expect(values, list, tuple), kind)
    for applies, accepted in _SCALARS.items():
        if applies(kind):
            return _scalars(_expect(values, *accepted), kind)
    raise TypeError(f"mrkube does not write {kind}")


def _are_vectors_of(values: list[Any], element: Any) -> bool:
    """Whether they are NumPy's arrays of just that type, which need no Python object for each."""
    numpy = sys.modules.get("numpy")
    if not (numpy and values and (_types.is_floating(element) or _types.is_integer(element))):
        return False
    dtype = element.to_pandas_dtype()
    return all(type(v) is numpy.ndarray and v.ndim == 1 and v.dtype == dtype for v in values)


def _expect(values: list[Any], *accepted: type) -> list[Any]:
    values = plain_forms(values)
    for kind in dict.fromkeys(map(type, values)):
        # isinstance would take a bool for an int, and a datetime for a date.
        if kind is not NoneType and _BASES.get(kind, kind) not in accepted:
            names = " or ".join(each.__name__ for each in accepted) or "None"
            raise TypeError(f"it takes {names}, not {kind.__name__}")
    return values


def _structs(values: list[Any], kind: Any) -> Any:
    for name in dict.fromkeys(chain.from_iterable(filter(None, values))):
        if type(name) is not str or kind.get_field_index(name) < 0:
            raise ValueError(f"it has no field {brief(name)}")
    nones = values.count(None)
    columns = [_array([v.get(f.name) if v else None for v in values], f, nones) for f in kind]
    return pyarrow.StructArray.from_arrays(columns, type=kind, mask=nulls_in(values))


def _maps(values: list[Any], kind: Any) -> Any:
    maps = list(filter(None, values))
    keys = _array(list(chain.from_iterable(maps)), kind.key_field)
    items = _array(list(chain.from_iterable(map(dict.values, maps))), kind.item_field)
    return pyarrow.MapArray.from_arrays(
        offsets_of(values), keys, items, type=kind, mask=nulls_in(values)
    )


def _lists(values: list[Any], kind: Any) -> Any:
    nulls = nulls_in(values)
    if not _types.is_fixed_size_list(kind):
        elements = _array(list(chain.from_iterable(filter(None, values))), kind.value_field)
        lists = pyarrow.LargeListArray if _types.is_large_list(kind) else pyarrow.ListArray
        return lists.from_arrays(offsets_of(values), elements, type=kind, mask=nulls)
    filler = [None] * kind.list_size
    filled = [filler if value is None else value for value in values]
    for size in set(map(len, filled)) - {kind.list_size}:
        raise ValueError(f"it takes {kind.list_size} elements, not {size}")
    placeholders = nulls.true_count * kind.list_size
    elements = _array(list(chain.from_iterable(filled)), kind.value_field, placeholders)
    return pyarrow.FixedSizeListArray.from_arrays(elements, type=kind, mask=nulls)


def _scalars(values: list[Any], kind: Any) -> Any:
    """pyarrow itself refuses an int that is too large, and a decimal that would lose digits."""
    if _types.is_floating(kind):
        _expect_floats(values, kind)
    elif _types.is_temporal(kind) and not _types.is_date(kind):
        values = [None if value is None else _ticks(value, kind) for value in values]
    return pyarrow.array(values, kind)


def _expect_floats(values: list[Any], kind: Any) -> None:
    """A float gets the column's precision, as was asked, but a whole number must stay exact."""
    overflow = _OVERFLOWS[kind.bit_width]
    most_exact = 2 ** {16: 11, 32: 24, 64: 53}[kind.bit_width]
    for value in values:
        if value and abs(value) > most_exact:
            if type(value) is int:
                raise ValueError(f"it would round whole numbers beyond {most_exact:,}")
            if overflow <= abs(value) < inf:
                raise ValueError("it would become infinite")


def _ticks(value: datetime | time | timedelta, kind: Any) -> int:
    has_zone = not isinstance(value, timedelta) and value.utcoffset() is not None
    if has_zone != bool(getattr(kind, "tz", None)):
        raise ValueError(f"it takes times {'without' if has_zone else 'with'} a zone")
    ticks, rest = divmod(nanoseconds_in(value), _NANOSECONDS[kind.unit])
    if rest:
        raise ValueError(f"it is finer than the unit {kind.unit}")
    return ticks
