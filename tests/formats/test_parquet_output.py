import io
import json
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow.parquet
import pytest

from mrkube.formats.columns import Columns
from mrkube.formats.parquet_parts import parquet_sink
from mrkube.kernel import Gauge
from mrkube.model import JobError

in_one_task_or_many = pytest.mark.parametrize("together", [True, False])


def written(values, together):
    schemas = []
    for task in [values] if together else [[value] for value in values]:
        (columns := Columns()).fit_pairs((0, value) for value in task)
        schemas.append(json.dumps(columns.shapes).encode())
    with parquet_sink(Gauge(), (file := io.BytesIO()).write, schemas, "snappy") as sink:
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
    ],
    ids=range(7),
)
def test_values_that_share_a_type_read_back_equal(values, together):
    assert written(values, together) == values


@in_one_task_or_many
@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([(1, 2), (3,), {4}], [[1, 2], [3], [4]]),
        ([("US", 2024)], [{"_1": "US", "_2": 2024}]),
        ([[("a", 1)], []], [[{"_1": "a", "_2": 1}], []]),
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
        ["a", b"a"],
        [{"n": [1]}, {"n": ["1"]}],
    ],
)
def test_no_value_is_changed_to_fit_its_column(values, together):
    with pytest.raises(JobError, match="the column 'value' has both"):
        written(values, together)
