"""A file read as Arrow's batches has the records, and the bad ones, that it has otherwise."""

import datetime as dt
import gzip
import json
import re

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mrkube.formats import batches, jsonl_batches, places, reading
from mrkube.formats.records import BadRecord, Batch
from mrkube.model import JobError
from mrkube.model.job import Input
from tests.formats import files
from tests.formats.test_cuts import ROWS, as_csv, outcome


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("batches")


def read(path, split_size=None, **settings):
    """Each row, or what is wrong with it, by its position."""
    input, found = Input(batch_format="arrow", **settings), {}
    for piece in files.pieces(path, input, split_size):
        for records in reading.Reader((), path.parent).read(piece, input):
            if isinstance(records, BadRecord):
                found[places.position(piece, input, records.number)] = records.problem
                continue
            records.records.validate(full=True)
            for number, row in zip(records.numbers, records.records.to_pylist(), strict=True):
                found[places.position(piece, input, number)] = row
    return found


def arrow_outcome(path, **settings):
    try:
        return read(path, **settings)
    except JobError:
        return None


@given(
    st.lists(st.sampled_from([b"a", b"\n", b"\r", b"\r\n", b"\xc3\xa9", b"\xff", b"\xef\xbb\xbf"])),
    st.sampled_from(
        [{}, {"encoding": "cp1252"}, {"encoding": "bytes"}, {"encoding_errors": "replace"}]
    ),
    st.none() | st.integers(1, 9),
)
def test_lines(folder, parts, settings, size):
    (path := folder / "a.txt").write_bytes(b"".join(parts))
    found = arrow_outcome(path, split_size=size, **settings)
    lines = found and {at: row["line"] if type(row) is dict else row for at, row in found.items()}
    assert lines == outcome(path, **settings)


@settings(max_examples=300)
@given(
    ROWS.map(as_csv) | st.text(st.sampled_from('ab,,"\n\n\r é'), max_size=40).map(str.encode),
    st.none() | st.integers(1, 30),
    st.sampled_from([None, '"', "none"]),
    st.sampled_from(["a.csv", "a.csv.gz"]),
)
def test_csv(folder, rows, size, quote, name):
    text = b"x,y\n" + rows
    (path := folder / name).write_bytes(gzip.compress(text) if name.endswith("gz") else text)
    settings = {"format": "csv", "quote": quote}
    assert arrow_outcome(path, split_size=size, **settings) == outcome(path, **settings)


def test_csv_keeps_strings_as_they_are_and_plain_rows_never_become_objects(tmp_path, monkeypatch):
    monkeypatch.delattr("mrkube.formats.csv_batches._from_rows")
    (path := tmp_path / "a.csv").write_text('zip,day,none\n007,2020-01-01,NA\n"1,5",,null\n')
    assert list(read(path, format="csv").values()) == [
        {"zip": "007", "day": "2020-01-01", "none": "NA"},
        {"zip": "1,5", "day": "", "none": "null"},
    ]


def jsonl(folder, *lines, **settings):
    text = "".join(f"{line if type(line) is str else json.dumps(line)}\n" for line in lines)
    (path := folder / "a.jsonl").write_text(text)
    jsonl_batches._heads.clear()  # The file may have the stamp of the last.
    return read(path, format="jsonl", **settings)


DAY = st.sampled_from(["2020-01-01", "2020-01-01T10:00:00Z", "soon", None])
OBJECTS = st.fixed_dictionaries(
    {
        "day": DAY,
        "n": st.none() | st.integers(-(2**63), 2**63 - 1),
        "x": st.none() | st.floats(allow_nan=False),
        "days": st.none() | st.lists(st.none() | st.lists(DAY, max_size=2), max_size=2),
        "inner": st.none() | st.fixed_dictionaries({"day": DAY, "ok": st.none() | st.booleans()}),
    }
)


@given(
    st.lists(OBJECTS, max_size=6), st.none() | st.integers(50, 300), st.sampled_from([9, 1 << 20])
)
def test_json_is_never_retyped(folder, rows, size, batch_bytes):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(batches, "BATCH_BYTES", batch_bytes)
        found = jsonl(folder, *rows, split_size=size)
    assert json.dumps(list(found.values()), sort_keys=True) == json.dumps(rows, sort_keys=True)


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        ({"a": "1"}, "the field 'a' is string here, and int64 in earlier lines"),
        ({"a": True}, "the field 'a' is bool here"),
        ({"a": 2**63}, "Arrow cannot hold|would become a float"),
        ({"a": 2**64}, "Arrow cannot hold|would become a float"),
        ({"b": [1, "x"]}, "Arrow cannot hold it"),
        ("[1]", "is no JSON object"),
        ("null", "is no JSON object"),
        ('{"a": 1}{"a": 2}', "is not JSON"),
        ('{"a": "b', "is not JSON: Unterminated string starting at: column 7"),
        ('{"a": ', "is not JSON"),
    ],
)
@pytest.mark.parametrize("size", [None, 9])
def test_a_json_line_that_does_not_fit_is_a_bad_record(tmp_path, line, problem, size):
    found = jsonl(tmp_path, {"a": 1}, "", line, {"a": 4}, split_size=size)
    assert re.search(problem, found.pop("line 3"))
    assert found == {"line 1": {"a": 1}, "line 4": {"a": 4}}


def test_json_numbers_share_a_column_unless_one_would_be_rounded(tmp_path):
    found = jsonl(tmp_path, {"a": 1}, {"a": 1e300}, {"a": 2**53 + 1})
    assert (found["line 1"], found["line 2"]) == ({"a": 1}, {"a": 1e300})
    assert "would become a float" in found["line 3"]


def test_what_is_not_selected_may_have_any_types(tmp_path):
    rows = [{"a": n, "b": [n, "x"][n % 2], "c": {"d": n} if n else {}} for n in range(3)]
    assert list(jsonl(tmp_path, *rows, select=("c", "z", "a")).values()) == [
        {"c": {"d": n or None}, "z": None, "a": n} for n in range(3)
    ]


@pytest.mark.parametrize("reader", [read, files.read])
@pytest.mark.parametrize("format", ["csv", "jsonl", "parquet"])
def test_select(tmp_path, reader, format):
    row, path = {"a": "1", "b.c": "2", "d": "3"}, tmp_path / f"a.{format}"
    path.write_text("a,b.c,d\n1,2,3\n" if format == "csv" else json.dumps(row))
    if format == "parquet":
        pq.write_table(pa.Table.from_pylist([row]), path)
    (found,) = reader(path, format=format, select=("d", "b.c")).values()
    assert list(found.items()) == [("d", "3"), ("b.c", "2")]
    if format != "jsonl":
        with pytest.raises(JobError, match=r"no column 'e', which input\.select names; it has 'a'"):
            reader(path, format=format, select=("e",))


def test_int96_keeps_its_far_dates_and_its_nanoseconds(tmp_path):
    columns = {"far": [dt.datetime(9999, 1, 1)], "fine": pa.array([1], pa.timestamp("ns"))}
    pq.write_table(pa.table(columns), path := tmp_path / "a", use_deprecated_int96_timestamps=True)
    (piece,) = files.pieces(path, input := Input("parquet", batch_format="arrow"))
    ((_, table),) = reading.Reader((), tmp_path).read(piece, input)
    assert table["far"].to_pylist() == columns["far"]
    assert table["fine"] == columns["fine"]


@given(st.lists(st.integers(0, 9)), st.integers(1, 12))
def test_batches_have_the_size_asked_for(sizes, size):
    numbers = iter(range(0, 10_000, 2))
    given = [[next(numbers) for _ in range(count)] for count in sizes]
    tables = (Batch(each, pa.record_batch({"n": pa.array(each, pa.int64())})) for each in given)
    found = list(batches.resized(tables, size))
    assert {len(batch.records) for batch in found[:-1]} <= {size}
    assert all(list(batch.numbers) == batch.records["n"].to_pylist() for batch in found)
    assert [n for batch in found for n in batch.numbers] == [n for each in given for n in each]


def test_batches_whose_dictionaries_cannot_be_joined_stay_apart():
    kind = pa.dictionary(pa.int8(), pa.string())
    tables = [
        pa.record_batch([pa.array([f"{at}{n}" for n in range(100)], kind)], "s") for at in "ab"
    ]
    given = [Batch(range(100), table) for table in tables]
    assert list(batches.resized(given, None)) == given


def test_json_may_have_the_nan_and_infinity_that_python_writes(tmp_path):
    rows = [
        {"x": float("nan"), "s": 'NaN "NaN'},
        {"x": float("-inf"), "s": None},
        {"x": 1.5, "s": ""},
    ]
    assert json.dumps(list(jsonl(tmp_path, *rows).values())) == json.dumps(rows)


@pytest.mark.timeout(400)  # It needs 20 s of a CPU, which three other tests may be sharing.
def test_ever_new_json_fields_take_little_memory_and_then_meet_the_limit(tmp_path):
    rows = [{"id": n, "f": {f"k{n}": 1}} for n in range(12_000)]
    assert len(jsonl(tmp_path, *rows, select=("id",))) == len(rows)
    (piece,) = files.pieces(tmp_path / "a.jsonl", input := Input("jsonl", batch_format="arrow"))
    with pytest.raises(JobError, match="more than 10,000 fields"):
        for batch in reading.Reader((), tmp_path).read(piece, input):
            assert batch.records.nbytes < 32 << 20


def test_a_json_field_that_first_shows_late_must_not_vary_between_pieces(tmp_path):
    rows = [{"a": "x" * 1000}] * 500 + [{"b": 1}] + [{"a": "x" * 1000}] * 500 + [{"b": "1"}]
    assert "is string here" in jsonl(tmp_path, *rows, split_size=100_000)["line 1002"]
