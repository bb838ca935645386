"""A part is read back as the pairs that were written, or not at all."""

import io
from decimal import Decimal
from types import SimpleNamespace

import pyarrow.parquet
import pytest

from mrkube.formats.records import Unreadable
from mrkube.formats.results import read_part
from mrkube.formats.survey import Surveyor
from mrkube.formats.writing import PartFormat
from mrkube.kernel import Gauge
from mrkube.model.job import Output, Survey
from mrkube.model.report import PartReport


def read(data, format, pairs, none_keys, none_values):
    part = PartReport("part", len(data), pairs, "", none_keys, none_values)
    report = SimpleNamespace(format=format, separator="\t", partition_by={})
    return list(read_part(lambda part: io.BytesIO(data), part, report))


def read_back(pairs, format):
    surveyor = Surveyor(Survey("step1", names=format == "csv", types=format == "parquet"))
    surveyor.take(pairs)
    output, file = Output("out", "out", format=format), io.BytesIO()
    with PartFormat(output, surveyor.notes).sink(Gauge(), file.write) as sink:
        sink.extend(pairs)
    return read(file.getvalue(), format, sink.pairs, sink.none_keys, sink.none_values)


@pytest.mark.parametrize(
    ("format", "pairs"),
    [
        ("text", [(None, "title"), ("a", "b\tc")]),
        ("text", [("alone", None), ("a", "b")]),
        ("text", [(None, "a\tb")]),
        ("jsonl", [(None, {"key": 1, "value": 2, "more": None}), ("a", None)]),
        ("jsonl", [(10**5000, [Decimal("0." + "1" * 30), 0.1, float("inf")])]),
        ("parquet", [(None, 1), (None, None)]),
        ("parquet", [(None, {"value": 1})]),
        ("parquet", [("a", 1), (None, 2), (None, {"key": "b", "value": 3})]),
        ("parquet", []),
        ("csv", [("a", None), ("", ""), (None, {"key": None, "value": 'x,"\r\n'})]),
        ("csv", [(None, {"a": None, "b": None}), (None, {"a": "", "b": " "})]),
        ("csv", []),
    ],
    ids=range(12),
)
def test_pairs_come_back(format, pairs):
    assert read_back(pairs, format) == pairs


@pytest.mark.parametrize(
    ("format", "pairs"),
    [
        ("text", [(None, "a\tb"), ("a", "b")]),
        ("text", [(None, "a"), ("b", None)]),
        ("jsonl", [(None, {"key": 1, "value": 2}), (1, 2)]),
        ("csv", [(None, {"key": 1, "value": 2}), (1, 2)]),
    ],
)
def test_lines_that_other_pairs_would_have_given_too_are_refused(format, pairs):
    with pytest.raises(Unreadable, match="do not tell which"):
        read_back(pairs, format)


def test_parquet_without_the_kinds_of_its_rows_is_read():
    table = pyarrow.table({"key": ["a", None], "value": [1, 2]})
    pyarrow.parquet.write_table(table, file := io.BytesIO())
    expected = [("a", 1), (None, {"key": None, "value": 2})]
    assert read(file.getvalue(), "parquet", 2, 1, 0) == expected
