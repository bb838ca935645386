"""With `output.schema`, a value is written as it is, or not at all."""

import io
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from uuid import UUID

import numpy
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from mrkube.formats.parquet_schema import check_schema
from mrkube.formats.writing import PartFormat
from mrkube.kernel import Gauge
from mrkube.kernel.nanoseconds import with_nanoseconds
from mrkube.model import JobError
from mrkube.model.job import Output
from tests.kernel.classes import Colour, Point

VECTOR = pa.list_(pa.float32(), 2)
REQUIRED = pa.field("x", pa.int8(), nullable=False)
NOON = datetime(2024, 1, 2, 12)


def written(schema, pairs):
    check_schema(schema, "job:SCHEMA")
    form = PartFormat(Output("out", "out", "parquet"), schema=schema)
    with form.sink(Gauge(), (file := io.BytesIO()).write) as sink:
        sink.extend(pairs)
    return pq.read_table(file)


def column(kind, values):
    return written(pa.schema({"c": kind}), [(None, {"c": value}) for value in values])["c"]


@pytest.mark.parametrize(
    ("kind", "values"),
    [
        (pa.uint8(), [0, 255]),
        (pa.float16(), [0.5, 2, float("inf")]),
        (pa.float64(), [0.1, 2**53, 1e308]),
        (pa.decimal128(5, 2), [Decimal("1.5"), 7]),
        (pa.large_string(), ["", "é"]),
        (pa.binary(2), [b"ab"]),
        (pa.bool_(), [False]),
        (pa.date32(), [date(1, 1, 1)]),
        (pa.timestamp("ms"), [NOON]),
        (pa.timestamp("us", "Europe/Oslo"), [NOON.replace(tzinfo=UTC)]),
        (pa.time32("ms"), [time(1, 2, 3, 4000)]),
        (pa.duration("s"), [timedelta(days=-1)]),
        (pa.uuid(), [UUID(int=0)]),
        (pa.dictionary(pa.int8(), pa.string()), ["a", "b", "a"]),
        (VECTOR, [[0.5, 1]]),
        (pa.large_list(pa.list_(pa.string())), [[], [None, ["a"]]]),
        (pa.struct([REQUIRED]), [{"x": 1}]),
        (pa.map_(pa.int32(), VECTOR), [{}, {1: [1, 2], 2: None}]),
        (pa.fixed_shape_tensor(pa.float32(), [2]), [[1, 2]]),
    ],
    ids=str,
)
def test_values_and_their_type_read_back(kind, values):
    for given in values, [*values, None], [None], []:
        found = column(kind, given)
        assert (found.type, found.to_pylist(maps_as_pydicts="strict")) == (kind, given)


@pytest.mark.parametrize("kind", [VECTOR, pa.list_(pa.float32())], ids=str)
@pytest.mark.parametrize("form", [list, numpy.float32, numpy.float64])
def test_vectors_stay_float32(kind, form):
    found = column(kind, [form([0.1, -3.0])])
    assert (found.type, found.to_pylist()) == (kind, [[float(numpy.float32(0.1)), -3]])


def test_other_forms_of_a_value_fit_too():
    assert column(pa.int8(), [numpy.int64(1), Colour.RED]).to_pylist() == [1, 2]
    point = pa.struct({"x": pa.int8(), "y": pa.string()})
    assert column(point, [Point(1, "a")]).to_pylist() == [{"x": 1, "y": "a"}]
    fine = with_nanoseconds(datetime(1970, 1, 1), 7)
    assert column(pa.timestamp("ns"), [fine]).cast(pa.int64()).to_pylist() == [7]


@pytest.mark.parametrize(
    ("kind", "value", "words"),
    [
        (pa.int64(), 1.5, "1.5: it takes int, not float"),
        (pa.int64(), True, "True: it takes int, not bool"),
        (pa.int8(), 128, "128"),
        (pa.uint64(), -1, "-1"),
        (pa.float32(), 1e39, "1e+39: it would become infinite"),
        (pa.float32(), 2**24 + 1, "16777217: it would round"),
        (pa.float64(), Decimal("0.1"), "not Decimal"),
        (pa.decimal128(5, 2), Decimal("0.125"), "0.125"),
        (pa.decimal128(5, 2), 1000, "1000"),
        (pa.string(), b"a", "b'a': it takes str, not bytes"),
        (pa.string(), "\ud83d", "surrogate"),
        (pa.binary(), "a", "not str"),
        (pa.binary(2), b"abc", "b'abc'"),
        (pa.date32(), NOON, "not datetime"),
        (pa.timestamp("us"), 5, "not int"),
        (pa.timestamp("ms"), NOON.replace(microsecond=1), "finer than the unit ms"),
        (pa.timestamp("us"), NOON.replace(tzinfo=UTC), "without a zone"),
        (pa.timestamp("us", "UTC"), NOON, "with a zone"),
        (pa.timestamp("ns"), datetime(9999, 1, 1), "9999"),
        (pa.list_(pa.string()), "ab", "not str"),
        (pa.list_(pa.int32()), numpy.float32([1.5]), "not float"),
        (pa.list_(REQUIRED), [None], "'x' is not nullable"),
        (VECTOR, [1.0], "it takes 2 elements, not 1"),
        (VECTOR, numpy.float32([1, 2, 3]), "size"),
        (pa.struct([REQUIRED]), {"x": 1, "y": 2}, "it has no field 'y'"),
        (pa.struct([REQUIRED]), {}, "'x' is not nullable"),
        (pa.map_(pa.string(), pa.int8()), {None: 1}, "not nullable"),
        (pa.null(), 0, "it takes None"),
    ],
    ids=range(28),
)
def test_no_value_is_changed_to_fit(kind, value, words):
    with pytest.raises(JobError, match=r"the column 'c' is .*, and cannot hold") as caught:
        column(kind, [None, value])
    assert words in caught.value.message


@pytest.mark.parametrize(
    ("pair", "words"),
    [
        ((None, {"x": 1, "y": "a"}), "no column 'y' for 'a'"),
        (("a", 1), "no column 'key' for 'a'; add one, or yield None, row"),
        ((None, {"x": None}), "'x' is not nullable"),
    ],
)
def test_no_field_is_dropped_or_made_up(pair, words):
    with pytest.raises(JobError, match=words):
        written(pa.schema([REQUIRED]), [pair])


def test_the_schemas_metadata_is_kept():
    schema = pa.schema([REQUIRED], {"source": "survey"})
    assert written(schema, []).schema.metadata[b"source"] == b"survey"


@pytest.mark.parametrize(
    ("schema", "words"),
    [
        ({"a": pa.int8()}, "is dict; make it with pyarrow.schema"),
        (pa.schema([]), "one column or more"),
        (pa.schema([REQUIRED, REQUIRED]), "a name of its own"),
        (pa.schema({"a": pa.month_day_nano_interval()}), "cannot be written as Parquet"),
        (pa.schema({"a": pa.struct([])}), "cannot be written as Parquet"),
    ],
)
def test_what_is_no_usable_schema_is_refused(schema, words):
    with pytest.raises(JobError, match=words):
        check_schema(schema, "job:SCHEMA")
