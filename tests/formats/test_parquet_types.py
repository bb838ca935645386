"""Files as pyarrow, pandas and DuckDB write them are read, and written again, with nothing lost."""

import io
import pickle
import struct
import subprocess
import sys
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from uuid import UUID
from zoneinfo import ZoneInfo

import duckdb
import pandas
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from mrkube.formats.columns import Columns, nanoseconds_in
from mrkube.formats.parquet_parts import found_layout
from mrkube.formats.parquet_rows import read_parquet
from mrkube.formats.records import BadRecord, Unreadable
from mrkube.kernel import decode_value, encode_value
from mrkube.kernel.nanoseconds import duration, with_nanoseconds
from mrkube.model.job import Input, Piece
from tests.formats import files
from tests.kernel import harness
from tests.kernel.test_text import text


def saved(table, **options):
    pq.write_table(table, file := io.BytesIO(), **options)
    return file.getvalue()


def blocks(data):
    piece = Piece(0, "f", "f", len(data), "", 0, len(data))
    return list(read_parquet(io.BytesIO(data), piece, Input()))


def rows(data):
    return [row for block in blocks(data) for row in block.records]


def written(rows):
    pairs = [(None, decode_value(encode_value(row))) for row in rows]
    (columns := Columns()).fit_pairs(pairs)
    layout = found_layout(columns.shapes)
    with files.parquet_sink((file := io.BytesIO()).write, layout) as sink:
        sink.extend(pairs)
    return file.getvalue()


def typed(stored, kind):
    return pa.array([stored], f"int{kind.bit_width}").view(kind)


def extension(stored, kind):
    return pa.ExtensionArray.from_storage(kind, pa.array([stored], kind.storage_type))


PARIS = ZoneInfo("Europe/Paris")
WIDE = Decimal("1" * 50 + "." + "2" * 26)
# An array of one element, and the value that stands for it.
SCALARS = {
    "ns": (
        typed(-1, pa.timestamp("ns")),
        with_nanoseconds(datetime(1970, 1, 1) - duration(1000), 999),
    ),
    "zone": (
        typed(1, pa.timestamp("ns", "Europe/Paris")),
        with_nanoseconds(datetime(1970, 1, 1, 1, tzinfo=PARIS), 1),
    ),
    "offset": (
        typed(0, pa.timestamp("ms", "-02:30")),
        datetime.fromisoformat("1969-12-31T21:30-02:30"),
    ),
    "never": (
        typed(253402300799_000, pa.timestamp("ms", "Asia/Tokyo")),
        datetime(9999, 12, 31, 23, 59, 59, tzinfo=UTC),
    ),
    "date": (pa.array([date.max]), date.max),
    "time": (typed(1, pa.time32("ms")), time(0, 0, 0, 1000)),
    "ns time": (typed(1001, pa.time64("ns")), with_nanoseconds(time(0, 0, 0, 1), 1)),
    "duration": (typed(90, pa.duration("s")), timedelta(seconds=90)),
    "ns duration": (typed(-1, pa.duration("ns")), duration(-1)),
    "uuid": (extension(UUID(int=5).bytes, pa.uuid()), UUID(int=5)),
    "json": (extension('{"a": 1}', pa.json_()), '{"a": 1}'),
    "bool8": (extension(1, pa.bool8()), True),
    "decimal": (pa.array([Decimal("1.50")]), Decimal("1.50")),
    "decimal256": (pa.array([WIDE]), WIDE),
    "uint64": (pa.array([2**64 - 1], pa.uint64()), 2**64 - 1),
    "float16": (pa.array([0.5]).cast(pa.float16()), 0.5),
    "float32": (pa.array([0.1], pa.float32()), 0.10000000149011612),
    "category": (pa.array(["a"]).dictionary_encode(), "a"),
}
# How an array of one element goes into a container, and how its value does.
CONTAINERS = {
    "alone": (lambda a: a, lambda v: v),
    "list": (lambda a: pa.ListArray.from_arrays([0, 1], a), lambda v: [v]),
    "large list": (lambda a: pa.LargeListArray.from_arrays([0, 1], a), lambda v: [v]),
    "list view": (lambda a: pa.ListViewArray.from_arrays([0], [1], a), lambda v: [v]),
    "fixed list": (lambda a: pa.FixedSizeListArray.from_arrays(a, 1), lambda v: [v]),
    "struct": (lambda a: pa.StructArray.from_arrays([a], ["f"]), lambda v: {"f": v}),
    "map": (lambda a: pa.MapArray.from_arrays([0, 1], ["k"], a), lambda v: {"k": v}),
    "map key": (lambda a: pa.MapArray.from_arrays([0, 1], a, [1]), lambda v: {v: 1}),
}


@pytest.mark.parametrize("inner", CONTAINERS)
@pytest.mark.parametrize("outer", ["alone", "list", "struct", "map"])
def test_every_type_at_every_depth(inner, outer):
    (wrap, hold), (wrap_again, hold_again) = CONTAINERS[inner], CONTAINERS[outer]
    table = pa.table({name: wrap_again(wrap(array)) for name, (array, _) in SCALARS.items()})
    row = {name: hold_again(hold(value)) for name, (_, value) in SCALARS.items()}
    expected = [row, dict.fromkeys(row), row]
    nulls = pa.table([pa.nulls(1, field.type) for field in table.schema], schema=table.schema)
    got = rows(saved(pa.concat_tables([table, nulls, table])))
    assert repr(got) == repr(expected)
    assert rows(written(got)) == expected


def test_pyarrow_finds_in_a_copy_what_it_finds_in_the_original():
    table = pa.table({name: array for name, (array, _) in SCALARS.items() if name != "bool8"})
    original = pq.read_table(io.BytesIO(data := saved(table)))
    copy = pq.read_table(io.BytesIO(written(rows(data))))
    assert copy.cast(original.schema).equals(original)


def test_every_scalar_can_be_a_key_and_be_written_as_text():
    for _, value in SCALARS.values():
        assert harness.fold([(value, value)] * 2, "max") == [(value, value)]
    assert text((SCALARS["zone"][1], WIDE)).decode() == (
        f'"1970-01-01T01:00:00.000000001+01:00"\t{WIDE}\n'
    )


def test_values_are_the_same_without_pandas(tmp_path):
    table = pa.table({name: array for name, (array, _) in SCALARS.items()})
    frame = pandas.DataFrame(
        {
            "month": pandas.period_range("2024-01", periods=1, freq="M"),
            "bin": pandas.interval_range(0, 1),
        }
    )
    for field, column in zip((extra := pa.table(frame)).schema, extra.columns, strict=True):
        table = table.append_column(field, column)
    (tmp_path / "f").write_bytes(data := saved(table))
    code = f"""if True:
        import sys
        sys.modules["pandas"] = None
        from mrkube.formats.parquet_rows import Input, Piece, read_parquet
        piece = Piece(0, "f", "f", {len(data)}, "", 0, {len(data)})
        print(next(read_parquet(open("f", "rb"), piece, Input())).records)
    """
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
    assert printed == f"{rows(data)}\n"


def test_duckdb_agrees(tmp_path):
    database = duckdb.connect()
    query = """
        select uuid '00000000-0000-0000-0000-000000000005' id, 18446744073709551615::ubigint u,
            '12345678901234567890123456789012345.678'::decimal(38, 3) d, time '01:02:03.000004' t,
            timestamp '9999-12-31 23:59:59.999999' far, map {'a': [date '2024-01-02'], 'b': []} m,
            {'in': [map {1.5: 'x'}, null]} s, '[1]'::json j, '\\xFF'::blob b
    """
    database.sql(query).write_parquet(original := str(tmp_path / "original"))
    (row,) = rows((tmp_path / "original").read_bytes())
    assert [tuple(row.values())] == database.read_parquet(original).fetchall()
    (tmp_path / "copy").write_bytes(written([row]))
    assert [tuple(row.values())] == database.read_parquet(str(tmp_path / "copy")).fetchall()


def test_intervals_and_nanoseconds_from_duckdb(tmp_path):
    query = """
        select [interval '14 months 3 days 1.5 seconds'] i,
            '2024-01-01 00:00:00.123456789'::timestamp_ns t
    """
    (database := duckdb.connect()).sql(query).write_parquet(str(tmp_path / "f"))
    (tmp_path / "copy").write_bytes(written(rows((tmp_path / "f").read_bytes())))
    assert database.read_parquet(str(tmp_path / "copy")).select("i, t::text").fetchall() == [
        ([{"months": 14, "days": 3, "milliseconds": 1500}], "2024-01-01 00:00:00.123456789")
    ]


def test_int96_keeps_far_dates_and_nanoseconds():
    far = [datetime.min, datetime.max, None] * 700
    counts = pa.array(range(-1000, 1100)).view(pa.timestamp("ns"))
    fine = pa.StructArray.from_arrays([pa.array(range(2100)), counts], ["n", "t"])
    table = pa.table({"far": far, "plain": range(2100), "fine": fine})
    got = rows(saved(table, use_deprecated_int96_timestamps=True, row_group_size=1500))
    assert [row["far"] for row in got] == far
    assert [row["fine"]["t"] - datetime(1970, 1, 1) for row in got] == [
        duration(n) for n in range(-1000, 1100)
    ]


def int96_file(unit, stored, **options):
    """A file whose one INT96 is these nanoseconds since 1970, divided towards zero into days."""
    options |= {"use_dictionary": False, "compression": "none"}
    table = pa.table({"t": typed(0, pa.timestamp(unit))})
    data = saved(table, use_deprecated_int96_timestamps=True, **options)
    days, rest = divmod(abs(stored), 86_400 * 10**9)
    sign, epoch = -1 if stored < 0 else 1, 2_440_588
    return data.replace(
        struct.pack("<qi", 0, epoch), struct.pack("<qi", sign * rest, epoch + sign * days)
    )


@pytest.mark.parametrize(
    ("unit", "year", "rest", "store_schema"),
    [
        *[("us", year, 0, True) for year in (1, 1500, 1950, 2300)],
        *[("us", year, 0, False) for year in (1, 1950, 2300)],
        *[("ns", year, rest, True) for year in (1700, 1969, 2000) for rest in (0, 1, 384, 616)],
        ("ns", 1950, 1, False),
    ],
)
def test_int96_with_a_negative_time_of_day(unit, year, rest, store_schema):
    moment = with_nanoseconds(datetime(year, 6, 1, 12), rest)
    data = int96_file(unit, nanoseconds_in(moment), store_schema=store_schema)
    assert rows(data) == [{"t": moment}]


@pytest.mark.parametrize("rest", [616, 999])
def test_int96_of_other_writers_has_nanoseconds_in_any_year(rest):
    moment = with_nanoseconds(datetime(2499, 12, 31), rest)
    data = int96_file("ns", nanoseconds_in(moment), store_schema=False)
    assert rows(data.replace(b"parquet-cpp", b"impala-fork")) == [{"t": moment}]


@pytest.mark.parametrize(
    ("version", "notes", "int96", "is_julian"),
    [
        ("2.4.8", [], True, True),
        ("2.4.8", [], False, True),
        ("3.5.0", ["legacyDateTime", "legacyINT96"], True, True),
        ("3.5.0", ["legacyDateTime"], False, True),
        ("3.5.0", [], True, False),
    ],
)
def test_sparks_julian_calendar(version, notes, int96, is_julian):
    # Spark stores the dates on the right as the days on the left.
    julian = {
        -719_164: date(1, 1, 1),
        -354_280: date(1000, 1, 1),
        -171_596: date(1500, 3, 1),
        -141_428: date(1582, 10, 4),
        -141_427: date(1582, 10, 15),
    }
    days = list(julian)[0 if is_julian else 1 :]
    moments = pa.array([day * 86_400 * 10**6 for day in days]).view(pa.timestamp("us", "UTC"))
    table = pa.table({"day": pa.array(days, pa.date32()), "moment": moments})
    notes = {"version": version} | dict.fromkeys(notes, "")
    table = table.replace_schema_metadata({f"org.apache.spark.{n}": v for n, v in notes.items()})
    got = rows(saved(table, use_deprecated_int96_timestamps=int96))
    expected = list(julian.values()) if is_julian else table["day"].to_pylist()
    assert [row["day"] for row in got] == [row["moment"].date() for row in got] == expected


def test_a_uuid_that_only_arrows_schema_tells_of():
    field = pa.field("id", pa.binary(16), metadata={"ARROW:extension:name": "arrow.uuid"})
    assert rows(saved(pa.table([[bytes(16)]], pa.schema([field])))) == [{"id": UUID(int=0)}]


def test_a_map_is_a_dict_whatever_its_keys():
    by_struct = pa.map_(pa.struct({"a": pa.list_(pa.int8()), "b": pa.string()}), pa.int8())
    table = pa.table(
        {
            "repeats": pa.array(
                [[("k", 1), ("k", 2)], [("j", 3)]], pa.map_(pa.string(), pa.int8())
            ),
            "by_struct": pa.array([[({"a": [1], "b": "x"}, 2)], []], by_struct),
        }
    )
    got = rows(saved(table))
    assert got == [
        {"repeats": {"k": 2}, "by_struct": {((1,), "x"): 2}},
        {"repeats": {"j": 3}, "by_struct": {}},
    ]
    assert rows(written(got)) == pickle.loads(pickle.dumps(got)) == got
    assert pq.read_table(io.BytesIO(written(got)))["by_struct"].equals(
        table["by_struct"].cast(
            pa.map_(pa.struct({"a": pa.list_(pa.int64()), "b": pa.string()}), pa.int64())
        )
    )


def test_an_index_of_pandas_is_a_column_if_it_has_a_name():
    frame = pandas.DataFrame({"x": ["a", "b", "c"]})
    assert rows(frame.to_parquet()) == frame.to_dict("records")
    for index in pandas.RangeIndex(10, 40, 10, name="id"), pandas.Index([3, 1, 2], name="id"):
        data = frame.set_index(index).to_parquet(row_group_size=2)
        assert rows(data) == pandas.read_parquet(io.BytesIO(data)).reset_index().to_dict("records")


def test_a_row_that_python_cannot_hold_is_a_bad_record():
    days = pa.MapArray.from_arrays([0, 1, 2, 3], list("abc"), pa.array([0, 2**30, 1], pa.date32()))
    table = pa.table({"m": pa.concat_arrays([days, days])})
    found = blocks(saved(table))
    assert [block.number for block in found if isinstance(block, BadRecord)] == [2, 5]
    assert "cannot hold its value of 'm'" in found[1].problem
    assert found[2].records == [{"m": {"c": date(1970, 1, 2)}}]


def test_pages_are_written_with_checksums_which_are_verified():
    data = written([{"word": word} for word in ("alpha", "gamma", "zeta")])
    with pytest.raises(Unreadable, match=r"damaged.*checksum"):
        rows(data.replace(b"gamma", b"gamme"))
