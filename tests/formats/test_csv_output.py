import io
from datetime import date, datetime, timedelta
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import numpy
import pandas
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from mrkube.formats import csv_parts
from mrkube.formats.csv_rows import read_csv
from mrkube.formats.survey import Surveyor
from mrkube.formats.writing import PartFormat
from mrkube.kernel import Gauge
from mrkube.model import JobError
from mrkube.model.job import Input, Output, Piece, Survey
from tests.kernel.classes import Colour, Point


def written(rows):
    pairs = [(None, row) for row in rows]
    (surveyor := Surveyor(Survey("step1", names=True))).take(pairs)
    form = PartFormat(Output("out", "out", "csv"), surveyor.notes)
    with form.sink(Gauge(), (file := io.BytesIO()).write) as sink:
        sink.extend(pairs)
    return file.getvalue()


@pytest.mark.parametrize(
    ("value", "field"),
    [
        (None, ""),
        (pandas.NaT, ""),
        ("", '""'),
        ("null", "null"),
        ('say "é", twice\n', '"say ""é"", twice\n"'),
        (" padded", '" padded"'),
        (True, "true"),
        (10**30, "1" + "0" * 30),
        (0.1, "0.1"),
        (float("nan"), "NaN"),
        (Decimal("1.50"), "1.50"),
        (b"bytes", "bytes"),
        (date(2024, 1, 2), "2024-01-02"),
        (datetime(2024, 1, 2, 3), "2024-01-02T03:00:00"),
        (timedelta(seconds=90.5), "PT90.5S"),
        (Colour.RED, "2"),
        (numpy.float32([1, 2]), '"[1.0,2.0]"'),
        (Point(1, None), '"{""x"":1,""y"":null}"'),
    ],
    ids=range(18),
)
def test_the_text_of_a_value(value, field):
    assert written([{"a": value, "b": 1}]).decode() == f"a,b\n{field},1\n"


def test_the_header_has_the_fields_of_all_rows_whatever_their_types():
    assert written([{"a": 1}, {"b,": 2, "a": "x"}, 3]) == b'a,"b,",value\n1,,\nx,2,\n,,3\n'


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ({"a": 1, "b": b"\xff"}, "in the column 'b', JSON cannot hold the bytes"),
        ({"a": 1, "b": "\ud83d"}, "the column 'b' has .* a lone surrogate"),
        ({"a": None}, "would be a blank line"),
        ({1: 2}, "the name 1 is no string"),
    ],
)
def test_what_could_not_be_read_back_is_refused(row, words):
    with pytest.raises(JobError, match=words):
        written([row])


TEXT = st.text(",;|\"\\'\t\r\n #aé1", max_size=6)


@settings(deadline=None, max_examples=200, derandomize=True)
@given(
    st.lists(st.fixed_dictionaries({"a": TEXT}), min_size=1)
    | st.lists(st.fixed_dictionaries({"a": st.none() | TEXT, "b": st.none() | TEXT}), min_size=1)
)
@example([{"a": None, "b": None}, {"a": "", "b": ""}])
@example([{"a": "1", "b": "x\n2,y"}])
@example([{"a": None, "b": None}, {"a": "#", "b": None}])
def test_mrkube_pandas_and_duckdb_read_it_back(rows):
    data = written(rows)
    header, *lines = map(csv_parts.values_of, csv_parts.lines_in(io.BytesIO(data)))
    assert [dict(zip(header, line, strict=True)) for line in lines] == rows

    texts = [{name: value or "" for name, value in row.items()} for row in rows]
    piece = Piece(0, "out/mr-out-0.csv", "", len(data), "", 0, len(data))
    blocks = read_csv(io.BytesIO(data), piece, Input("csv"))
    assert [row for block in blocks for row in block.records] == texts
    frame = pandas.read_csv(io.BytesIO(data), dtype=str, keep_default_na=False)
    assert frame.to_dict("records") == texts

    with TemporaryDirectory() as folder:
        (path := Path(folder, "part.csv")).write_bytes(data)
        options = "header=true, all_varchar=true, allow_quoted_nulls=false, delim=',', quote='\"'"
        found = duckdb.sql(f"from read_csv('{path}', {options}, escape='\"')").fetchall()
    assert [dict(zip(header, row, strict=True)) for row in found] == rows
