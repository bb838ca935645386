"""Arrow's arrays as Python's values.

pyarrow's own conversion drops nanoseconds or depends on whether pandas is installed, and it makes
lists of maps. It is used here only for the types that it converts one way, and whole.
"""

import struct
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta, tzinfo
from functools import partial
from itertools import islice, pairwise, repeat
from typing import Any
from uuid import UUID
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from mrkube.formats.arrow import pyarrow
from mrkube.formats.parquet_leaves import Leaf
from mrkube.formats.parquet_types import Interval, Map
from mrkube.formats.records import Unreadable
from mrkube.kernel import named_tuple, rows_of
from mrkube.kernel.nanoseconds import duration, with_nanoseconds

# Takes an array, and the same array with INT96 read as nanoseconds.
Convert = Callable[[Any, Any], list[Any]]

_EPOCH = datetime(1970, 1, 1)
_UTC_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_NANOSECONDS = {"s": 10**9, "ms": 10**6, "us": 1000, "ns": 1}
_DAY = 86_400 * 10**9
# In days since 1970: 15 October 1582, and 1 March of the Julian year 0.
_FIRST_GREGORIAN_DAY = -141_427
_JULIAN_MARCH_OF_YEAR_0 = -719_470
_INTERVAL = struct.Struct("<III")


def values_of(array: Any) -> list[Any]:
    """The values of an array that was not read from a Parquet file."""
    return converter(array.type, repeat(Leaf()))(array, array)


def converter(kind: Any, leaves: Iterator[Leaf]) -> Convert:
    """`leaves` are the file's columns in order, of which this takes those that make up `kind`."""
    types = pyarrow.types
    if isinstance(kind, pyarrow.BaseExtensionType):
        # Whether pyarrow knows an extension depends on what has been imported, so only
        # those count that it always knows.
        stored = converter(kind.storage_type, leaves)
        if kind.extension_name == "arrow.bool8":
            stored = partial(_each, bool)
        elif kind.extension_name == "arrow.uuid":  # pyarrow 20 writes it as plain bytes
            stored = _uuids
        return lambda array, ns_array: stored(array.storage, ns_array.storage)
    if types.is_dictionary(kind):
        plain = converter(kind.value_type, leaves)
        return lambda array, ns_array: plain(
            array.dictionary_decode(), ns_array.dictionary_decode()
        )
    if types.is_map(kind):
        keys, items = converter(kind.key_type, leaves), converter(kind.item_type, leaves)
        return partial(_maps, keys, items)
    if types.is_struct(kind):
        if len({field.name for field in kind}) < kind.num_fields:
            raise Unreadable("two fields of one of its structs have the same name")
        fields = {field.name: converter(field.type, leaves) for field in kind}
        return _as_it_is if set(fields.values()) == {_as_it_is} else partial(_structs, fields)
    if types.is_union(kind) or types.is_run_end_encoded(kind):  # Parquet has neither.
        return _as_it_is
    if types.is_nested(kind):
        elements = converter(kind.value_type, leaves)
        return _as_it_is if elements is _as_it_is else partial(_lists, elements)
    return _scalar_converter(kind, next(leaves))


def _scalar_converter(kind: Any, leaf: Leaf) -> Convert:
    types = pyarrow.types
    if types.is_timestamp(kind):
        moment = partial(_moment, _zone(kind.tz))
        if leaf.is_julian:
            moment = partial(_from_julian, moment)
        if leaf.stored_as == "INT96":
            return partial(_int96, moment, leaf)
        return partial(_times, moment)
    if types.is_date32(kind) and leaf.is_julian:
        return _julian_dates
    if types.is_time(kind):
        return partial(_times, _time_of_day)
    if types.is_duration(kind):
        return partial(_times, duration)
    if types.is_float16(kind):
        return lambda array, ns_array: _as_it_is(array.cast(pyarrow.float32()), ns_array)
    if leaf.stored_as == "UUID":
        return _uuids
    if leaf.stored_as == "INTERVAL":
        return partial(_each, lambda data: Interval(*_INTERVAL.unpack(data)))
    return _as_it_is


def _as_it_is(array: Any, ns_array: Any) -> list[Any]:
    values: list[Any] = array.to_pylist()
    return values


def _each(convert: Callable[[Any], Any], array: Any, ns_array: Any) -> list[Any]:
    return [None if value is None else convert(value) for value in array.to_pylist()]


def _uuids(array: Any, ns_array: Any) -> list[Any]:
    return _each(lambda data: UUID(bytes=data), array, ns_array)


def _lists(convert: Convert, array: Any, ns_array: Any) -> list[Any]:
    elements = iter(convert(array.flatten(), ns_array.flatten()))
    sizes = array.value_lengths().to_pylist()
    return [None if size is None else list(islice(elements, size)) for size in sizes]


def _structs(fields: dict[str, Convert], array: Any, ns_array: Any) -> list[Any]:
    parts = zip(fields.items(), array.flatten(), ns_array.flatten(), strict=True)
    columns = {name: convert(field, other) for (name, convert), field, other in parts}
    rows = zip(rows_of(columns, len(array)), array.is_valid().to_pylist(), strict=True)
    return [row if is_valid else None for row, is_valid in rows]


def _maps(convert_keys: Convert, convert_items: Convert, array: Any, ns_array: Any) -> list[Any]:
    """Of a key that a map repeats, the last value counts, as Parquet's specification says."""
    offsets = array.offsets.to_pylist()
    first, last = offsets[0], offsets[-1]
    keys = convert_keys(array.keys[first:last], ns_array.keys[first:last])
    if isinstance(next(iter(keys), None), list | dict):
        keys = list(map(_hashable, keys))
    items = convert_items(array.items[first:last], ns_array.items[first:last])
    entries = list(zip(keys, items, strict=True))
    return [
        Map(entries[start - first : end - first]) if is_valid else None
        for is_valid, (start, end) in zip(
            array.is_valid().to_pylist(), pairwise(offsets), strict=True
        )
    ]


def _hashable(key: Any) -> Any:
    match key:
        case Map():
            return tuple(map(_hashable, key.items()))
        case dict():
            return named_tuple("Key", tuple(key))(*map(_hashable, key.values()))
        case list() | tuple() if not isinstance(key, Interval):
            return tuple(map(_hashable, key))
    return key


def _counts(array: Any) -> list[Any]:
    return _as_it_is(array.view(f"int{array.type.bit_width}"), None)


def _times(convert: Callable[[int], Any], array: Any, ns_array: Any) -> list[Any]:
    scale = _NANOSECONDS[array.type.unit]
    return [None if count is None else convert(count * scale) for count in _counts(array)]


def _int96(convert: Callable[[int], Any], leaf: Leaf, array: Any, ns_array: Any) -> list[Any]:
    return [
        None if coarse is None else convert(_whole_int96(coarse, fine, leaf))
        for coarse, fine in zip(_counts(array), _counts(ns_array), strict=True)
    ]


def _whole_int96(microseconds: int, wrapped: int, leaf: Leaf) -> int:
    """Microseconds lack three digits. Nanoseconds have them, but wrap around every 584 years."""
    if leaf.unit == "ns":  # It was a count of 64 bits, and so has not wrapped.
        return wrapped
    rest = (wrapped - microseconds * 1000) % 2**64
    nanoseconds = microseconds * 1000 + rest
    # Older versions of Arrow gave a time before 1970 a negative time of day, which pyarrow reads
    # as unsigned: 2**64 nanoseconds too late. That shows as digits that Arrow cannot have written,
    # since its unit was coarser or the time is outside the range of nanoseconds.
    if rest and leaf.is_from_arrow and (leaf.unit or nanoseconds != wrapped):
        return nanoseconds - 2**64
    return nanoseconds


def _from_julian(convert: Callable[[int], Any], nanoseconds: int) -> Any:
    """Moves a day of the Julian calendar to the day that has the same date in Python's."""
    if (day := nanoseconds // _DAY) < _FIRST_GREGORIAN_DAY:
        year = (4 * (day - _JULIAN_MARCH_OF_YEAR_0) + 3) // 1461
        nanoseconds -= (year // 100 - year // 400 - 2) * _DAY
    return convert(nanoseconds)


def _julian_dates(array: Any, ns_array: Any) -> list[Any]:
    return _each(lambda day: _from_julian(_date, day * _DAY), array.view("int32"), ns_array)


def _date(nanoseconds: int) -> Any:
    return _moment(None, nanoseconds).date()


def _moment(zone: tzinfo | None, nanoseconds: int) -> Any:
    moment = (_UTC_EPOCH if zone else _EPOCH) + nanoseconds // 1000 * _MICROSECOND
    if zone and zone is not UTC:
        try:  # noqa: SIM105
            moment = moment.astimezone(zone)
        except OverflowError:
            pass  # The last second of the year 9999, which stands for "never", stays in UTC.
    return with_nanoseconds(moment, rest) if (rest := nanoseconds % 1000) else moment


def _time_of_day(nanoseconds: int) -> Any:
    if not 0 <= nanoseconds < _DAY:
        raise ValueError("a time of day must be before 24:00")
    return _moment(None, nanoseconds).time()


def _zone(name: str | None) -> tzinfo | None:
    if not name:
        return None
    if name[0] in "+-":
        return datetime.strptime(name, "%z").tzinfo
    try:
        return UTC if name == "UTC" else ZoneInfo(name)
    except ZoneInfoNotFoundError:
        raise Unreadable(f"the time zone {name!r} is unknown; add tzdata to requirements") from None
