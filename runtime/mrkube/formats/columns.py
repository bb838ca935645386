"""The column types that pairs need. pyarrow's own guesses would change values in silence.

A shape is a list that starts with its kind, so that it can travel as JSON.
"""

from collections.abc import Iterable
from datetime import datetime
from decimal import Decimal
from functools import reduce
from typing import Any

from mrkube.model import JobError, Reason

Shape = list[Any]

NULL: Shape = ["null"]
MAX_COLUMNS = 10_000
# With more names than this, a column's dicts are taken for maps rather than for records.
MAX_FIELDS = 256


class Mismatch(Exception):
    pass


def unfit(problem: object) -> JobError:
    return JobError(
        Reason.UNFIT_OUTPUT,
        f"the pairs do not fit Parquet's columns: {problem}; give each column one type, or set"
        " output.format to jsonl",
    )


def row_of(key: Any, value: Any) -> dict[Any, Any]:
    if key is not None:
        return {"key": key, "value": value}
    return value if isinstance(value, dict) and value else {"value": value}


class Columns:
    def __init__(self) -> None:
        self.shapes: dict[str, Shape] = {}

    def fit_pairs(self, pairs: Iterable[tuple[Any, Any]]) -> None:
        for pair in pairs:
            for name, value in row_of(*pair).items():
                try:
                    self.fit(name, _shape_of(value))
                except Mismatch as error:
                    raise unfit(f"the column {name!r} has {error}") from None

    def fit(self, name: str, shape: Shape) -> None:
        if name not in self.shapes and (type(name) is not str or len(self.shapes) == MAX_COLUMNS):
            raise unfit(f"a row's names must be strings, and {MAX_COLUMNS:,} at most: {name!r}")
        try:
            self.shapes[name] = merge(self.shapes.get(name, NULL), shape)
        except Mismatch as error:
            raise unfit(f"the column {name!r} has {error}") from None


def _shape_of(value: Any) -> Shape:
    match value:
        case None:
            return NULL
        case int() if not -(2**63) <= value < 2**63:
            return ["Decimal", 0]
        case Decimal():
            return ["Decimal", max(0, -int(value.as_tuple().exponent)) if value.is_finite() else 0]
        case datetime() if value.tzinfo:
            return ["aware datetime"]
        case tuple():
            return ["tuple", [_shape_of(element) for element in value]]
        case list() | set():
            return ["list", common(map(_shape_of, value))]
        case dict() if len(value) <= MAX_FIELDS and all(type(name) is str for name in value):
            return ["record", {name: _shape_of(field) for name, field in value.items()}]
        case dict():
            return ["map", common(map(_shape_of, value)), common(map(_shape_of, value.values()))]
    return [type(value).__name__]


def common(shapes: Iterable[Shape]) -> Shape:
    return reduce(merge, shapes, NULL)


def merge(a: Shape, b: Shape) -> Shape:
    """The shape that holds the values of both without loss."""
    if a == b or b == NULL:
        return a
    if a == NULL:
        return b
    match a, b:
        case (["int"], ["float" | "Decimal", *_]):
            return b
        case (["float" | "Decimal", *_], ["int"]):
            return a
        case (["Decimal", first], ["Decimal", second]):
            return ["Decimal", max(first, second)]
        case (["tuple", first], ["tuple", second]) if len(first) == len(second):
            return ["tuple", list(map(merge, first, second))]
        case (["tuple" | "list", _], ["tuple" | "list", _]):
            return ["list", merge(_element(a), _element(b))]
        case (["record", first], ["record", second]) if len(first | second) <= MAX_FIELDS:
            names = first | second
            return ["record", {n: merge(first.get(n, NULL), second.get(n, NULL)) for n in names}]
        case (["record" | "map", *_], ["record" | "map", *_]):
            return ["map", *map(merge, _entry(a), _entry(b))]
    raise Mismatch(f"both {a[0]} and {b[0]}")


def _element(shape: Shape) -> Shape:
    return common(shape[1] if shape[0] == "tuple" else shape[1:])


def _entry(shape: Shape) -> list[Shape]:
    if shape[0] == "map":
        return shape[1:]
    return [["str"] if shape[1] else NULL, common(shape[1].values())]
