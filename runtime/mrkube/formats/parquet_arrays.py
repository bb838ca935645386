"""Python's values as the Arrow array that their shape calls for."""

from decimal import Decimal
from itertools import accumulate, chain
from typing import Any

from mrkube.formats.arrow import pyarrow
from mrkube.formats.columns import (
    NULL,
    Mismatch,
    Shape,
    common,
    nanoseconds_in,
    plain_forms,
    shape_of,
)

_DECIMAL128_DIGITS = 38
_DECIMAL256_DIGITS = 76

_SCALARS = {
    "null": pyarrow.null(),
    "bool": pyarrow.bool_(),
    "str": pyarrow.string(),
    "bytes": pyarrow.binary(),
    "date": pyarrow.date32(),
}
_TIMES = {
    "datetime": pyarrow.timestamp,
    "aware datetime": lambda unit: pyarrow.timestamp(unit, "UTC"),
    "time": pyarrow.time64,
    "timedelta": pyarrow.duration,
}


def settled(shape: Shape) -> Shape:
    """The same shape in Parquet's containers. A tuple that is left stands for a struct."""
    match shape:
        case ["list", element]:
            return ["list", settled(element)]
        case ["tuple", elements]:
            # A list would turn the 1 of (1, 0.5) into 1.0.
            each = list(map(settled, elements))
            if len({arrow_type(element) for element in each if element != NULL}) <= 1:
                return ["list", common(each)]
            return ["tuple", each]
        case ["record", fields] if fields:
            return ["record", {name: settled(field) for name, field in fields.items()}]
        case ["record", _]:  # Parquet has no record without fields
            return ["map", ["str"], NULL]
        case ["map", key, value]:
            return ["map", ["str"] if key == NULL else settled(key), settled(value)]
    return shape


def as_array(values: list[Any]) -> Any:
    """An array of the type that holds all the values. It raises `Mismatch` if no type does."""
    return array_of(values, settled(shape_of(values)))


def arrow_type(shape: Shape) -> Any:
    return array_of([], shape).type


def array_of(values: list[Any], shape: Shape) -> Any:
    """`shape` must come from `settled`, and must hold all of the values."""
    values = plain_forms(values)
    match shape:
        case ["list", element]:
            elements = array_of(list(chain.from_iterable(filter(None, values))), element)
            return pyarrow.ListArray.from_arrays(
                offsets_of(values), elements, mask=nulls_in(values)
            )
        case ["map", key, item]:
            maps = list(filter(None, values))
            keys = array_of(list(chain.from_iterable(maps)), key)
            items = array_of(list(chain.from_iterable(map(dict.values, maps))), item)
            return pyarrow.MapArray.from_arrays(
                offsets_of(values), keys, items, mask=nulls_in(values)
            )
        case ["record", fields]:
            return _structs(
                values,
                {
                    name: array_of([each.get(name) if each else None for each in values], field)
                    for name, field in fields.items()
                },
            )
        case ["tuple", elements]:
            return _structs(
                values,
                {
                    f"_{at + 1}": array_of([each and each[at] for each in values], element)
                    for at, element in enumerate(elements)
                },
            )
    return _scalars(values, shape)


def offsets_of(containers: list[Any]) -> Any:
    sizes = (len(container or ()) for container in containers)
    return pyarrow.array(list(accumulate(sizes, initial=0)), pyarrow.int32())


def nulls_in(values: list[Any]) -> Any:
    return pyarrow.array([value is None for value in values], pyarrow.bool_())


def _structs(values: list[Any], fields: dict[str, Any]) -> Any:
    return pyarrow.StructArray.from_arrays(fields.values(), list(fields), mask=nulls_in(values))


def _scalars(values: list[Any], shape: Shape) -> Any:
    match shape:
        case ["int", _, _, False, _, _]:
            return pyarrow.array(values, pyarrow.int64())
        case ["int", _, False, _, False, _]:
            return pyarrow.array(values, pyarrow.uint64())
        case ["int", digits, *_, is_beyond_float]:
            # The key 1e100 arrives as an int.
            as_floats = digits > _DECIMAL256_DIGITS and not is_beyond_float
            return _scalars(values, ["float"] if as_floats else ["Decimal", digits, 0])
        case ["float"]:
            return pyarrow.array(_each(float, values), pyarrow.float64())
        case ["Decimal", whole, scale]:
            # pyarrow takes a zero's exponent for digits, and so would refuse 0E+50.
            numbers = _each(lambda number: Decimal(number or 0), values)
            return pyarrow.array(numbers, _decimal_type(whole, scale))
        case ["UUID"]:
            data = pyarrow.array(_each(lambda uuid: uuid.bytes, values), pyarrow.binary(16))
            return pyarrow.ExtensionArray.from_storage(pyarrow.uuid(), data)
        case [kind, False, _]:
            return pyarrow.array(values, _TIMES[kind]("us"))
        case [kind, True, False]:
            counts = pyarrow.array(_each(nanoseconds_in, values), pyarrow.int64())
            return counts.view(_TIMES[kind]("ns"))
        case [_, True, True]:
            raise Mismatch(
                "both nanoseconds and a time that is too far for them, past 292 years from 1970",
                "round the times to microseconds",
            )
    return pyarrow.array(values, _SCALARS[shape[0]])


def _each(convert: Any, values: list[Any]) -> list[Any]:
    return [None if value is None else convert(value) for value in values]


def _decimal_type(whole: int, scale: int) -> Any:
    if whole + scale <= _DECIMAL128_DIGITS:
        return pyarrow.decimal128(_DECIMAL128_DIGITS, scale)
    if whole + scale <= _DECIMAL256_DIGITS:
        return pyarrow.decimal256(_DECIMAL256_DIGITS, scale)
    raise Mismatch(
        f"numbers of {whole + scale} digits, and the limit is {_DECIMAL256_DIGITS}",
        "round them or yield them as strings",
    )
