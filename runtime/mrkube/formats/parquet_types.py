"""The values that Parquet has and Python lacks. A later step finds them without pyarrow."""

from typing import Any, NamedTuple


class Map(dict[Any, Any]):
    """A dict that is written to Parquet as a map again, and never as a struct."""

    __slots__ = ()


class Interval(NamedTuple):
    """Parquet's INTERVAL, which cannot be a timedelta since months differ in length."""

    months: int
    days: int
    milliseconds: int
