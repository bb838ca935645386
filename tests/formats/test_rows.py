import csv
import io
import json
from datetime import date, datetime

import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mrkube.formats import csv_rows
from mrkube.formats.parquet_rows import read_parquet
from mrkube.formats.records import BadRecord, Unreadable
from mrkube.formats.results import read_frames
from mrkube.model import JobError
from mrkube.model.job import Input, Piece
from tests.formats.files import read


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    def saved(content):
        path = tmp_path_factory.getbasetemp() / "saved"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return saved


def complaint(path, **settings):
    try:
        records = read(path, **settings)
    except JobError as error:
        return str(error).removeprefix(f"cannot read {path}, ")
    return next(f"{at}: {bad.problem}" for at, bad in records.items() if isinstance(bad, BadRecord))


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(), max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=5,
)
ODD = [f"{2**64}", f"-{10**40}", "1e400", "-0", "-0.0", "1E2", '"\\ud83d"', '{"a":1,"a":2}', " 1 "]


@given(
    st.lists(JSON.map(json.dumps) | st.sampled_from([*ODD, "", " \t"])),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from([None, 7]),
)
def test_json_lines_give_pythons_answers(saved, lines, end, split_size):
    expected = {f"line {n}": json.loads(line) for n, line in enumerate(lines, 1) if line.strip()}
    path = saved(end.join(lines).encode("utf-8-sig"))
    assert repr(read(path, split_size, format="jsonl")) == repr(expected)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ('{"a": 1}\n\n{"a": \n', "line 3: '{\"a\": ' is not JSON"),
        ('[\n  {"a": 1}\n]\n', "line 1: it is one JSON value over several lines"),
        ("[" * 100_000, "line 1: '[[[["),
    ],
    ids=range(3),
)
def test_what_is_not_json_lines_is_named(saved, content, expected):
    assert complaint(saved(content), format="jsonl").startswith(expected)


@given(
    st.lists(st.tuples(st.text('a",;\n\r é', min_size=1), st.text('a",;\n\r\t'))),
    st.sampled_from([",", ";", "\t"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_csv_is_read_as_it_was_written(saved, rows, delimiter, encoding):
    csv.writer(text := io.StringIO(), delimiter=delimiter).writerows([("x", "y"), *rows])
    settings = {
        "encoding": encoding.removesuffix("-sig"),
        "delimiter": delimiter.strip(",") or None,
    }
    got = read(saved(text.getvalue().encode(encoding)), 5, format="csv", **settings)
    assert list(got.values()) == [{"x": x, "y": y} for x, y in rows]


@pytest.mark.parametrize(
    ("content", "settings"),
    [
        ('a, b\n1, "2"\n  \n3, 4\n', {}),
        ("a,b\r1,2\r3,4", {}),
        ("\n\na,b\n\n1,2\n,\n3,4\n,\n\n", {}),
        ("a,b,,\n1,2,,\n3,4,,\n", {}),
        ('"a","b"\n"1","2"\n"3","4"\n', {}),
        ("sep=;\na;b\n1;2\n3;4\n", {"delimiter": ";"}),
        ('The "best\n\na,b\n1,2\n3,4\n', {"skip_lines": 1}),
        ("1,2\n3,4\n", {"columns": ("a", "b")}),
        ("x,x\n1,2\n3,4\n", {"columns": ("a", "b"), "skip_lines": 1}),
    ],
)
def test_csv_as_people_save_it(saved, content, settings):
    got = read(saved(content), format="csv", **settings)
    assert list(got.values()) == [{"a": "1", "b": "2"}, {"a": "3", "b": "4"}]


@pytest.mark.parametrize(
    ("content", "first"),
    [
        (",a\n0,x\n", {"": "0", "a": "x"}),
        ('"a;b"\nx\n', {"a;b": "x"}),
        ("id,tags|labels\n1,x\n2,x|y|z\n3,x\n", {"id": "1", "tags|labels": "x"}),
    ],
)
def test_csv_that_only_looks_odd(saved, content, first):
    assert read(saved(content), format="csv")["line 2"] == first


@pytest.mark.parametrize(
    ("content", "line", "setting"),
    [
        ("a;b\n1;2\n", 1, "input.delimiter"),
        ('"a";"b"\n"1";"2"\n', 1, "input.delimiter"),
        ("a\1b\n1\0012\n", 1, "input.delimiter"),
        ("name;price, EUR, net\nx;1,5,2\n", 1, "input.delimiter"),
        ("a\tb\n1\t2\n", 1, "input.delimiter"),
        ("item;price, EUR\nx;1,5\ny;2,5\n", 1, "input.delimiter"),
        ("sep=;\na;b\n1;2\n", 1, "input.delimiter"),
        ("Sales\na;b\n1;2\n", 1, "input.delimiter"),
        ("Sales\n\na,b\n1,2\n", 3, "input.skipLines"),
        ("Sales,\na,b\n1,2\n", 2, "input.skipLines"),
        ("Sales,,\n,,\na,b,c\n1,2,3\n", 3, "input.skipLines"),
        ("a,b,a\n1,2,3\n", 1, "input.columns"),
        ('a,b\n"1\n1",2\n3\n', 4, "tasks.maxBadRecords"),
        ("a,b\n1,2,3\n", 2, "tasks.maxBadRecords"),
        ('a,b\n1,2\n3,"4\n5,6\n', 3, "input.format"),
        (b"a,b\n1,caf\xe9\n", 2, "input.encoding"),
    ],
)
def test_csv_is_never_misread_in_silence(saved, content, line, setting):
    said = complaint(saved(content), format="csv")
    assert said.startswith(f"line {line}: ") and setting in said


@pytest.mark.parametrize("split_size", [None, 40, 1000])
def test_each_row_group_of_parquet_is_read_once(tmp_path, split_size):
    rows = [{"n": n, "day": date(2024, 1, 1), "tags": [str(n)]} for n in range(30)]
    path = tmp_path / "f.parquet.gz"
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), path, row_group_size=7)
    got = read(path, split_size, format="parquet")
    assert got == {f"row {n}": row for n, row in enumerate(rows, 1)}
    path.write_bytes(path.read_bytes()[:-5])
    assert "is not Parquet" in complaint(path, format="parquet")


def test_a_delimiter_that_the_header_does_not_have_is_refused(saved):
    assert "separated by ','" in complaint(saved("a,b\n1,2\n"), format="csv", delimiter=";")


def test_a_row_is_limited_however_many_lines_and_fields_it_has(saved, monkeypatch):
    monkeypatch.setattr(csv_rows, "MAX_RECORD", 1000)
    assert "longer than the limit" in complaint(saved("a\n" + '"x\n",' * 1000), format="csv")


def test_parquet_times_that_python_cannot_hold(tmp_path):
    times = pyarrow.array([[1500], None], pyarrow.list_(pyarrow.timestamp("ns")))
    days = pyarrow.array([0, 2**30], pyarrow.date32())
    pyarrow.parquet.write_table(
        pyarrow.table({"times": times, "day": days}), path := tmp_path / "f"
    )
    good, bad = read(path, format="parquet").values()
    assert good == {"times": [datetime(1970, 1, 1, microsecond=1)], "day": date(1970, 1, 1)}
    assert "cannot hold its value of 'day'" in bad.problem


@pytest.mark.parametrize(("size", "rows"), [(400_000, range(5, 12)), (1, [1024])])
def test_parquet_is_read_in_batches_by_its_decoded_size(size, rows):
    column = pyarrow.DictionaryArray.from_arrays([0] * (200 if size > 1 else 3000), ["x" * size])
    pyarrow.parquet.write_table(
        pyarrow.table({"s": column}), file := io.BytesIO(), store_schema=False
    )
    blocks = read_parquet(file, Piece(0, "f", "f", file.tell(), "", 0, file.tell()), Input())
    assert max(len(block.records) for block in blocks) in rows


def test_frames_that_end_early_are_noticed():
    whole = b"\0\0\0\1k\0\0\0\2vv"
    assert list(read_frames(io.BytesIO(whole))) == [(b"k", b"vv")]
    for size in range(1, len(whole)):
        with pytest.raises(Unreadable):
            list(read_frames(io.BytesIO(whole[:size])))
