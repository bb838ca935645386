"""The column types that pairs need. pyarrow's own guesses would change values in silence.

A shape is a list that starts with its kind, so that it can travel as JSON. A scalar's shape also
lists what its values demand of a type, as numbers or flags that are merged by taking the greater:

    ["int", digits, has negatives, is beyond int64, is beyond uint64, is beyond a float's digits]
    ["Decimal", digits before the point, digits after it]
    ["datetime", "aware datetime", "time" or "timedelta", has nanoseconds, is beyond their range]
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, time, timedelta
from decimal import Decimal
from functools import reduce
from itertools import chain
from types import NoneType
from typing import Any

from mrkube.formats.parquet_types import Map
from mrkube.kernel import brief, plain_form
from mrkube.kernel.nanoseconds import nanoseconds_of, total_nanoseconds, with_nanoseconds
from mrkube.model import JobError, Reason

Shape = list[Any]
Pair = tuple[Any, Any]
Row = dict[Any, Any]

NULL: Shape = ["null"]
MAX_COLUMNS = 10_000
# With more names than this, a column's dicts are taken for maps, if their values share a type.
MAX_FIELDS = 256

_FIRST_MOMENT = datetime.min.replace(tzinfo=UTC)
_LAST_MOMENT = with_nanoseconds(datetime.max.replace(tzinfo=UTC), 999)
_ONE_TYPE = "give each column one type"
_AS_THEY_ARE = {NoneType, bool, int, float, Decimal, str, bytes, datetime, tuple, list, dict, Map}


class Mismatch(Exception):
    def __init__(self, problem: str, remedy: str = _ONE_TYPE) -> None:
        super().__init__(problem)
        self.remedy = remedy


def unfit(problem: object, remedy: str = _ONE_TYPE) -> JobError:
    return JobError(
        Reason.UNFIT_OUTPUT,
        f"the pairs do not fit Parquet's columns: {problem}; {remedy}, or set output.format to"
        " jsonl",
    )


def fields_of(value: Any) -> dict[Any, Any] | None:
    """The columns of a pair whose key is None. None if the value fills the one column `value`."""
    plain = plain_form(value)
    if type(plain) is not dict or not plain:
        return None
    if {str}.issuperset(map(type, plain)):
        return plain
    return {_plain_name(name): field for name, field in plain.items()}


def _plain_name(name: Any) -> Any:
    """Makes a plain `str` of a name such as a member of an enum of strings."""
    return text if type(text := plain_form(name)) is str else name


def row_of(key: Any, value: Any) -> Row:
    if key is not None:
        return {"key": key, "value": value}
    return fields_of(value) or {"value": value}


def plain_forms(values: list[Any]) -> list[Any]:
    if _AS_THEY_ARE.issuperset(map(type, values)):
        return values
    return [value if type(value) is Map else plain_form(value) for value in values]


def nanoseconds_in(value: datetime | time | timedelta) -> int:
    """A datetime counts from 1970, a time from midnight, and a timedelta in all."""
    if isinstance(value, timedelta):
        return total_nanoseconds(value)
    if isinstance(value, time):
        seconds = (value.hour * 60 + value.minute) * 60 + value.second
        return (seconds * 10**6 + value.microsecond) * 1000 + nanoseconds_of(value)
    return total_nanoseconds(value - datetime(1970, 1, 1, tzinfo=value.tzinfo and UTC))


class Columns:
    def __init__(self) -> None:
        self.shapes: dict[str, Shape] = {}

    def fit_pairs(self, pairs: Iterable[Pair]) -> None:
        """Fits whole columns, which is fast. If that fails, it tries each pair, to name one."""
        pairs = list(pairs)
        before = dict(self.shapes)
        try:
            self._fit_rows([row_of(*pair) for pair in pairs])
        except Mismatch:
            self.shapes = before
            for pair in pairs:
                try:
                    self._fit_rows([row_of(*pair)])
                except Mismatch as error:
                    raise unfit(f"{error}, at the pair {brief(pair)}", error.remedy) from None

    def fit_shapes(self, shapes: dict[str, Shape]) -> None:
        """Takes in the columns that another task found."""
        try:
            for name, shape in shapes.items():
                with _in_column(name):
                    self._fit(name, shape)
        except Mismatch as error:
            raise unfit(error, error.remedy) from None

    def _fit_rows(self, rows: list[dict[Any, Any]]) -> None:
        for name, values in _by_name(rows).items():
            with _in_column(name):
                self._fit(name, shape_of(values))

    def _fit(self, name: str, shape: Shape) -> None:
        if name not in self.shapes:
            if type(name) is not str:
                raise Mismatch("a name that is no string", "give a row's fields names")
            if len(self.shapes) == MAX_COLUMNS:
                raise Mismatch(f"no room: the limit is {MAX_COLUMNS:,}", "give the pairs a key")
            _expect_utf8([name])
        self.shapes[name] = merge(self.shapes.get(name, NULL), shape)


@contextmanager
def _in_column(name: object) -> Iterator[None]:
    try:
        yield
    except Mismatch as error:
        raise Mismatch(f"the column {name!r} has {error}", error.remedy) from None


def _by_name(records: list[dict[Any, Any]]) -> dict[Any, list[Any]]:
    fields = defaultdict(list)
    for record in records:
        for name, value in record.items():
            fields[name].append(value)
    return fields


def shape_of(values: Iterable[Any]) -> Shape:
    """The shape that holds all of them."""
    values = plain_forms(list(values))
    kinds = dict.fromkeys(map(type, values))
    if len(kinds) == 1:
        return _shape_of_alike(values)
    return common(
        _shape_of_alike([each for each in values if type(each) is kind]) for kind in kinds
    )


def _shape_of_alike(values: list[Any]) -> Shape:
    match values[0]:
        case None:
            return NULL
        case bool():
            return ["bool"]
        case int():
            return _int_shape(values)
        case Decimal():
            return _decimal_shape(values)
        case str():
            _expect_utf8(values)
        case datetime() | time() | timedelta():
            return _time_shape(values)
        case tuple() if len(set(map(len, values))) == 1:
            return ["tuple", list(map(shape_of, zip(*values, strict=True)))]
        case tuple() | list():
            return ["list", shape_of(chain.from_iterable(values))]
        case dict():
            return _dict_shape(values)
    return [type(values[0]).__name__]


def _int_shape(values: list[int]) -> Shape:
    low, high = min(values), max(values)
    largest = max(high, -low)
    digits = Decimal(largest).adjusted() + 1
    return [
        "int",
        digits if digits > 16 else digits + -digits % 4,  # so that most tasks find the same shape
        low < 0,
        not -(2**63) <= low <= high < 2**63,
        high >= 2**64,
        largest > 2**53 and (largest.bit_length() > 1023 or any(float(n) != n for n in values)),
    ]


def _decimal_shape(values: list[Decimal]) -> Shape:
    if not all(map(Decimal.is_finite, values)):
        raise Mismatch("a Decimal that is NaN or infinite", "yield None in its place")
    whole = max((value.adjusted() + 1 for value in values if value), default=0)
    scale = -min(int(value.as_tuple().exponent) for value in values)
    return ["Decimal", max(0, whole), max(0, scale)]


def _time_shape(values: list[Any]) -> Shape:
    is_fine = hasattr(values[0], "nanosecond") or hasattr(values[0], "nanoseconds")
    if isinstance(values[0], timedelta):
        kind = "timedelta"
    elif len(aware := {value.utcoffset() is not None for value in values}) == 2:
        raise Mismatch("both times with a zone and times without")
    elif isinstance(values[0], datetime):
        kind = "aware datetime" if True in aware else "datetime"
    elif True in aware:
        raise Mismatch("a time of day with a zone", "yield it with a date or without its zone")
    else:
        kind = "time"
    ends = nanoseconds_in(min(values)), nanoseconds_in(max(values))
    if kind == "aware datetime" and not _FIRST_MOMENT <= min(values) <= max(values) <= _LAST_MOMENT:
        raise Mismatch("a time that is outside the years 1 to 9999 in UTC", "yield it in UTC")
    return [kind, is_fine, not all(-(2**63) <= end < 2**63 for end in ends)]


def _dict_shape(values: list[dict[Any, Any]]) -> Shape:
    names = set(chain.from_iterable(values))
    if type(values[0]) is Map or not all(isinstance(name, str) for name in names):
        return _map_shape(values)
    if len(names) > MAX_FIELDS:
        try:
            return _map_shape(values)
        except Mismatch:
            if len(names) > MAX_COLUMNS:
                raise
    _expect_utf8(names)
    fields = _by_name(values).items()
    return ["record", {plain_form(name): shape_of(field) for name, field in fields}]


def _map_shape(values: list[dict[Any, Any]]) -> Shape:
    keys = plain_forms(list(chain.from_iterable(values)))
    if None in keys:
        raise Mismatch("a dict with the key None", "give it another key")
    return ["map", shape_of(keys), shape_of(chain.from_iterable(map(dict.values, values)))]


def _expect_utf8(texts: Iterable[str]) -> None:
    try:
        "".join(texts).encode()
    except UnicodeEncodeError as error:
        raise Mismatch(
            f"the lone surrogate {error.object[error.start]!a}, which UTF-8 cannot write",
            "yield text.encode(errors='replace').decode()",
        ) from None


def common(shapes: Iterable[Shape]) -> Shape:
    return reduce(merge, shapes, NULL)


def merge(a: Shape, b: Shape) -> Shape:
    """The shape that holds the values of both without loss."""
    if a == b or b == NULL:
        return a
    if a == NULL:
        return b
    match a, b:
        case (["float" | "Decimal", *_], ["int", *_]):
            return merge(b, a)
        case (["int", *_, is_beyond_float], ["float"]):
            if is_beyond_float:
                raise Mismatch("both float and an int that a float would round")
            return b
        case (["int", digits, *_], ["Decimal", whole, scale]):
            return ["Decimal", max(digits, whole), scale]
        case (["tuple", first], ["tuple", second]) if len(first) == len(second):
            return ["tuple", list(map(merge, first, second))]
        case (["tuple" | "list", _], ["tuple" | "list", _]):
            return ["list", merge(_element(a), _element(b))]
        case (["record", first], ["record", second]) if len(first | second) <= MAX_COLUMNS:
            names = first | second
            if len(names) > MAX_FIELDS:
                with suppress(Mismatch):
                    return ["map", *map(merge, _entry(a), _entry(b))]
            return ["record", {n: merge(first.get(n, NULL), second.get(n, NULL)) for n in names}]
        case (["record" | "map", *_], ["record" | "map", *_]):
            return ["map", *map(merge, _entry(a), _entry(b))]
    if a[0] != b[0]:
        raise Mismatch(f"both {a[0]} and {b[0]}")
    return [a[0], *map(max, a[1:], b[1:])]


def _element(shape: Shape) -> Shape:
    return common(shape[1] if shape[0] == "tuple" else shape[1:])


def _entry(shape: Shape) -> list[Shape]:
    if shape[0] == "map":
        return shape[1:]
    return [["str"] if shape[1] else NULL, common(shape[1].values())]
