import io
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from functools import reduce
from uuid import UUID

import numpy
import pandas
import pyarrow.parquet
import pytest

from mrkube.formats.parquet_parts import found_layout
from mrkube.formats.parquet_types import Map
from mrkube.formats.survey import Findings, Surveyor
from mrkube.kernel.nanoseconds import with_nanoseconds
from mrkube.model import JobError
from mrkube.model.job import Survey
from tests.formats import files
from tests.kernel.classes import Colour, Frozen, Point

in_one_task_or_many = pytest.mark.parametrize("together", [True, False])


def nested(depth):
    return [nested(depth - 1)] if depth else 1


def written(values, together):
    notes = []
    for task in [values] if together else [[value] for value in values]:
        (surveyor := Surveyor(Survey("step1", types=True))).take([(0, value) for value in task])
        notes += surveyor.notes
    layout = found_layout(Findings(notes).shapes)
    with files.parquet_sink((file := io.BytesIO()).write, layout) as sink:
        sink.extend([(0, value) for value in values])
    return pyarrow.parquet.read_table(file)["value"].to_pylist(maps_as_pydicts="strict")


@in_one_task_or_many
@pytest.mark.parametrize(
    "values",
    [
        [None, 1, 2.5],
        [Decimal("1.5"), 100_000, Decimal("0.125"), 2**63 + 5],
        [datetime(2024, 1, 1, tzinfo=UTC), None],
        [[], [[1], None], [[2.5]]],
        [{}, {}],
        [{1: "a"}, {}, {2: None}],
        [{f"word{n}": n} for n in range(2000)],
        [2**64 - 1, 0],
        [2**64 - 1, -1, 10**75],
        [2**60, 0.5, 10**22],
        [int(1e300), 1],
        [Decimal("9" * 38), Decimal("0." + "1" * 38), Decimal("0E+50"), Decimal("1E+5")],
        [Map(), Map(a=1), Map(b=None), None],
        [timedelta(days=-5), None],
        [time(1, 2, 3, 4), None],
        [[UUID(int=1), None]],
        [nested(49)],
        [{f"f{n}": str(n) if n % 2 else n + row for n in range(300)} for row in range(2)],
    ],
    ids=range(18),
)
def test_values_that_share_a_type_read_back_equal(values, together):
    assert written(values, together) == values


@in_one_task_or_many
@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([(1, 2), (3,), {4}], [[1, 2], [3], [4]]),
        (
            [reduce(lambda inner, _: (inner, None), range(40), 1)],
            [reduce(lambda inner, _: [inner, None], range(40), 1)],
        ),
        ([(("a", 1), ("b", 2**40))], [[{"_1": "a", "_2": 1}, {"_1": "b", "_2": 2**40}]]),
        ([("US", 2024)], [{"_1": "US", "_2": 2024}]),
        ([[("a", 1)], []], [[{"_1": "a", "_2": 1}], []]),
        ([Point(1, "a"), {"x": 2}], [{"x": 1, "y": "a"}, {"x": 2, "y": None}]),
        ([Frozen(Colour.RED, frozenset({2, 1}))], [{"a": 2, "b": [1, 2], "note": ""}]),
        ([numpy.eye(2), numpy.ma.masked_equal([[1, 2]], 2)], [[[1, 0], [0, 1]], [[1, None]]]),
        (
            [pandas.NaT, pandas.NA, numpy.datetime64("NaT", "s"), numpy.int8(1)],
            [None, None, None, 1],
        ),
        ([{"a": 1}, {"b": "x"}], [{"a": 1, "b": None}, {"a": None, "b": "x"}]),
    ],
)
def test_tuples_and_dicts(values, expected, together):
    assert written(values, together) == expected


@in_one_task_or_many
@pytest.mark.parametrize(
    "values",
    [
        [date(2024, 1, 1), datetime(2024, 1, 2, 13, 30)],
        [datetime(2024, 1, 1), datetime(2024, 1, 1, tzinfo=UTC)],
        [1.5, True],
        [2**53 + 1, 0.5],
        [Decimal("0.1"), 0.1],
        [with_nanoseconds(datetime(2024, 1, 1), 1), datetime(9999, 1, 1)],
        ["a", b"a"],
        [{"n": [1]}, {"n": ["1"]}],
    ],
)
def test_no_value_is_changed_to_fit_its_column(values, together):
    with pytest.raises(JobError, match="the column 'value' has both"):
        written(values, together)


@pytest.mark.parametrize(
    ("value", "complaint"),
    [
        (nested(50), "nested deeper than readers allow"),
        (nested(199), "nested deeper than readers allow"),
        (10**80 + 1, "numbers of 81 digits"),
        (Decimal("NaN"), "NaN or infinite"),
        ({None: 1}, "the key None"),
        (time(1, tzinfo=UTC), "time of day with a zone"),
        (datetime.fromisoformat("9999-12-31T23:00-05:00"), "outside the years"),
        (timedelta.max, "too large"),
        ({"id": 7, "text": "\ud83d"}, r"lone surrogate .* at the pair .*'id': 7.*encode"),
    ],
    ids=range(9),
)
def test_what_could_not_be_read_back_is_refused(value, complaint):
    with pytest.raises(JobError, match=complaint):
        written([None, value], together=True)
