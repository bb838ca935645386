"""A table gives the bytes that its rows would, yielded one by one."""

import datetime as dt
import io
from decimal import Decimal
from uuid import UUID

import duckdb
import pandas
import polars
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mrkube.formats.blocks  # noqa: F401
from mrkube import kernel
from mrkube.formats.parquet_types import Map
from mrkube.kernel.nanoseconds import with_nanoseconds
from tests.kernel import harness

TEXT = st.text(st.sampled_from('ab\0\1\2\t"\\é😀'), max_size=12)
BYTES = st.binary(max_size=12)
SECONDS = st.datetimes().map(lambda moment: moment.replace(microsecond=0, fold=0))
MICROSECONDS = st.datetimes().map(lambda moment: moment.replace(fold=0))
SCALARS = [
    (pa.null(), st.none()),
    (pa.bool_(), st.booleans()),
    (pa.int8(), st.integers(-128, 127)),
    (pa.uint32(), st.integers(0, 2**32 - 1)),
    (pa.int64(), st.integers(-(2**63), 2**63 - 1) | st.integers(0, 3)),
    (pa.uint64(), st.integers(0, 2**64 - 1)),
    (pa.float16(), st.floats(width=16, allow_nan=False)),
    (pa.float32(), st.floats(width=32, allow_nan=False)),
    (pa.float64(), st.floats(allow_nan=False)),
    *((kind, TEXT) for kind in (pa.string(), pa.large_string(), pa.string_view())),
    *((kind, BYTES) for kind in (pa.binary(), pa.large_binary(), pa.binary_view())),
    (pa.binary(2), st.binary(min_size=2, max_size=2)),
    (pa.date32(), st.dates()),
    (pa.date64(), st.dates()),
    (pa.timestamp("s"), SECONDS),
    (pa.timestamp("us"), MICROSECONDS),
    (pa.timestamp("us", "UTC"), MICROSECONDS.map(lambda moment: moment.replace(tzinfo=dt.UTC))),
    (pa.time64("us"), st.times().map(lambda time: time.replace(fold=0))),
    (pa.duration("us"), st.timedeltas(dt.timedelta(-9999), dt.timedelta(9999))),
    (pa.decimal128(6, 2), st.integers(-9999, 9999).map(lambda n: Decimal(n).scaleb(-2))),
    (pa.dictionary(pa.int8(), pa.string()), st.sampled_from(["", "a", "bb"])),
]


def as_struct(fields):
    return dict(zip("aé", fields, strict=True))


def nested(inner):
    def containers(kind, values):
        values = st.none() | values
        lists = st.lists(values, max_size=3)
        return st.sampled_from(
            [
                (pa.list_(kind), lists),
                (pa.large_list(kind), lists),
                (pa.list_view(kind), lists),
                (pa.list_(kind, 2), st.lists(values, min_size=2, max_size=2)),
                (
                    pa.struct({"a": kind, "é": kind}),
                    st.tuples(values, values).map(as_struct),
                ),
                (pa.map_(pa.string(), kind), st.dictionaries(TEXT, values, max_size=2).map(Map)),
            ]
        )

    return inner.flatmap(lambda pair: containers(*pair))


TYPES = st.recursive(st.sampled_from(SCALARS), nested, max_leaves=2)


@st.composite
def tables(draw, values=TYPES):
    """Two columns in slices and chunks, and their values."""
    count, columns = draw(st.integers(0, 8)), []
    for kind, items in draw(st.sampled_from(SCALARS)), draw(values):
        given = draw(st.lists(st.none() | items, min_size=count + 2, max_size=count + 2))
        array, cut = pa.array(given, kind)[1:-1], draw(st.integers(0, count))
        columns.append((pa.chunked_array([array[:cut], array[cut:]], kind), given[1:-1]))
    (keys, plain_keys), (values, plain_values) = columns
    return pa.table({"key": keys, "value": values}), list(
        zip(plain_keys, plain_values, strict=True)
    )


def outcome(produce, items):
    try:
        return produce(items)
    except kernel.PairError as error:
        return str(error)


def written(kind, *options):
    def write(items):
        writer = kind(kernel.Gauge(), (file := io.BytesIO()).write, *options)
        writer.extend(items)
        writer.flush()
        return file.getvalue(), writer.pairs, writer.none_keys, writer.none_values

    return write


WRITERS = [
    written(kernel.PairWriter),
    written(kernel.TextWriter, b"\t"),
    written(kernel.JsonLinesWriter),
    written(kernel.FrameWriter),
]


@settings(max_examples=500)
@given(tables())
def test_a_table_is_written_as_its_pairs_or_its_rows_are(case):
    table, pairs = case
    rows = [(None, {"k": key, "v": value}) for key, value in pairs]
    for write in WRITERS:
        assert outcome(write, [table]) == outcome(write, pairs)
        assert outcome(write, [table.rename_columns(["k", "v"])]) == outcome(write, rows)


@settings(max_examples=500)
@given(
    tables(values=st.sampled_from(SCALARS) | TYPES),
    st.sampled_from(
        [
            {},
            {"sort_values": True},
            {"descending": True},
            *({"fold": f} for f in ("sum", "min", "count", "first")),
        ]
    ),
    st.sampled_from([1, 400, 1 << 20]),
)
def test_a_table_is_shuffled_as_its_pairs_are(case, options, capacity):
    def collect(items):
        return harness.collect(items * 2, 3, capacity, **options)

    table, pairs = case
    assert outcome(collect, [table]) == outcome(collect, pairs)


@given(
    st.lists(st.tuples(st.text("abé", max_size=20), st.integers(-(2**63), 2**63 - 1)), max_size=30),
    st.sampled_from([int, float, str]),
    st.sampled_from([None, "sum", "max"]),
    st.sampled_from([1, 400, 1 << 20]),
)
def test_so_is_one_of_plain_strings_which_takes_the_short_way(pairs, kind, fold, capacity):
    pairs = [(key, kind(value)) for key, value in pairs]
    table = pa.Table.from_pylist([{"key": k, "value": v} for k, v in [("x", kind(0)), *pairs]])[1:]

    def collect(items):
        return harness.collect(items * 2, 3, capacity, fold=fold)

    assert outcome(collect, [table]) == outcome(collect, pairs)


@given(tables(), st.booleans())
def test_pairs_that_the_identity_reducer_never_decodes_are_written_as_others_are(case, descending):
    (runs,) = harness.collect(case[1], capacity=400, descending=descending)

    def reduced(reducer, kind, *options):
        writer = kind(kernel.Gauge(), (file := io.BytesIO()).write, *options)
        kernel.Groups(kernel.Gauge(), kernel.Merger(runs, 0), descending).reduce(reducer, writer)
        writer.flush()
        return file.getvalue(), writer.pairs, writer.none_values

    def identity(key, values):
        return [(key, value) for value in values]

    for writer in (kernel.PairWriter,), (kernel.TextWriter, b"\t"), (kernel.JsonLinesWriter,):
        assert outcome(lambda r, w=writer: reduced(r, *w), None) == outcome(
            lambda r, w=writer: reduced(r, *w), identity
        )


def pairs_from(*items):
    return harness.drain(lambda sink: sink.extend(list(items)))


def test_nanoseconds_zones_and_uuids_arrive_as_from_parquet():
    moment = dt.datetime(1969, 12, 31, 23, 59, 59, 999_999)
    columns = {
        "fine": pa.array([-1], pa.timestamp("ns")),
        "zoned": pa.array([0], pa.timestamp("s", "Asia/Tokyo")),
        "id": pa.array([UUID(int=1).bytes], pa.uuid()),
    }
    ((_, row),) = pairs_from(pa.table(columns))
    assert (row["fine"], row["fine"].nanosecond) == (with_nanoseconds(moment, 999), 999)
    assert (row["zoned"].isoformat(), row["id"]) == ("1970-01-01T09:00:00+09:00", UUID(int=1))


def test_any_library_may_make_the_table():
    columns = {"value": [1, 2, 3], "key": ["a", "b", "c"]}
    frame, expected = pandas.DataFrame(columns), [("a", 1), ("b", 2), ("c", 3)]
    relation = duckdb.sql("FROM (VALUES ('a', 1), ('b', 2), ('c', 3)) AS t(key, value)")
    for table in frame, frame.groupby("key").sum(), polars.DataFrame(columns), relation:
        assert pairs_from(table) == expected
    assert pairs_from(frame.set_index("value")) == expected
    assert pairs_from(polars.DataFrame(columns).cast({"key": polars.Categorical})) == expected
    assert pairs_from(frame.iloc[[2, 0, 1]]) == [expected[at] for at in (2, 0, 1)]


@pytest.mark.parametrize(
    ("table", "complaint"),
    [
        (pa.array([1]), "which is one column"),
        (polars.Series([1]), "which is one column"),
        (polars.LazyFrame(), "yield its collect"),
        (pandas.Series([1]), "which is one column"),
        (pa.table([[1], [2]], ["a", "a"]), "2 columns named 'a'"),
        (pa.table({"key": [float("nan")], "value": [1]}), "NaN cannot be a key"),
    ],
)
def test_what_is_no_table_of_pairs_is_refused(table, complaint):
    with pytest.raises(kernel.PairError, match=complaint):
        harness.collect([table])


def test_a_string_that_is_not_utf8_is_refused():
    broken = pa.array([b"\xff"]).view(pa.string())
    with pytest.raises(pa.ArrowInvalid, match="UTF8"):
        pairs_from(pa.table({"key": broken, "value": [1]}))


def test_a_column_that_needs_no_cast_gets_none():
    columns = {
        "key": pa.array(["a", "b"], pa.string_view()),
        "value": pa.nulls(2, pa.list_(pa.null(), 2)),
    }
    assert harness.collect([pa.table(columns).slice(1)], 1, 400) == harness.collect(
        [("b", None)], 1, 400
    )
