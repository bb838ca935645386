"""Outputs of rows, through whole jobs: CSV, `schema`, and where other programs open them."""

import gzip
import json
import shutil
import subprocess
import sys
from pathlib import Path

import duckdb
import pandas
import polars
import pyarrow as pa
import pyarrow.dataset
import pyarrow.parquet as pq
import pytest

import mrkube
from tests.pipelines.jobs import SEQUENTIAL, by_number, pairs, run, run_on_rows

ROWS = [{"n": 1, "lang": "en"}, {"n": 2, "lang": "de"}, {"n": 3, "lang": "en"}]
OLD_RESULTS = Path(__file__).parent / "stored" / "0.2.0"
SCHEMAS = """
import numpy, pyarrow as pa

SCHEMA = pa.schema({"id": pa.int32(), "vector": pa.list_(pa.float32(), 2), "note": pa.string()})
LOOSE = {"id": pa.int32()}

def mapper(path, line):
    import probe
    probe.note("mapped", line)
    yield None, {"id": eval(line), "vector": numpy.float32([0.5, 1]), "note": None}
"""
DECLARED = pa.schema({"id": pa.int32(), "vector": pa.list_(pa.float32(), 2), "note": pa.string()})
HUGGING_FACE = """
import datasets, json, sys
print(json.dumps(datasets.load_dataset(sys.argv[1], split="train").to_list()))
"""


def read_by_hugging_face(project):
    env = {"HF_HOME": str(project.folder / "hf"), "HF_HUB_OFFLINE": "1"}
    command = [sys.executable, "-c", HUGGING_FACE, project.out]
    return json.loads(subprocess.check_output(command, env=env))


@pytest.mark.parametrize("fields", [[], ["lang"]])
def test_parquet_opens_in_other_programs(project, fields):
    run_on_rows(project, [], ROWS[:2], ROWS[2:], format="parquet", partitionBy=fields).ends()
    assert {"_SUCCESS", "_report.html"} < {path.name for path in project.out.iterdir()}
    glob = f"{project.out}/{'*/' * len(fields)}*.parquet"
    assert by_number(duckdb.sql(f"from '{glob}'").to_arrow_table().to_pylist()) == ROWS
    assert by_number(polars.read_parquet(glob, hive_partitioning=True).to_dicts()) == ROWS
    assert by_number(pq.read_table(project.out).to_pylist()) == ROWS
    assert by_number(pandas.read_parquet(project.out).to_dict("records")) == ROWS
    # It knows nothing of name=value folders.
    in_files = [{name: row[name] for name in row if name not in fields} for row in ROWS]
    assert by_number(read_by_hugging_face(project)) == in_files


@pytest.mark.parametrize("fields", [[], ["lang"]])
@pytest.mark.parametrize(("format", "kind"), [("csv", "csv"), ("jsonl", "json")])
def test_lines_open_in_other_programs(project, format, kind, fields):
    run_on_rows(project, ROWS[:2], ROWS[2:], format=format, partitionBy=fields).ends()
    glob = f"{project.out}/{'*/' * len(fields)}*.{format}"
    assert by_number(duckdb.sql(f"from '{glob}'").to_arrow_table().to_pylist()) == ROWS
    dataset = pyarrow.dataset.dataset(project.out, format=kind, partitioning="hive")
    assert by_number(dataset.to_table().to_pylist()) == ROWS
    assert sorted(row["n"] for row in read_by_hugging_face(project)) == [1, 2, 3]


def test_all_csv_parts_have_one_header_which_cat_prints_once(project):
    rows = [{"a": "x\ny", "b": ""}], [], [{"c": [1, 2], "a": None}]
    run_on_rows(project, *rows, format="csv", compression="gzip").ends()
    assert {name: gzip.decompress(data) for name, data in project.parts().items()} == {
        "mr-out-0.csv.gz": b'a,b,c\n"x\ny","",\n',
        "mr-out-1.csv.gz": b"a,b,c\n",
        "mr-out-2.csv.gz": b'a,b,c\n,,"[1,2]"\n',
    }
    assert project.start("cat", "out").ends().stdout == 'a,b,c\n"x\ny","",\n,,"[1,2]"\n'
    assert pairs(project) == [
        (None, {"a": "x\ny", "b": "", "c": None}),
        (None, {"a": None, "b": None, "c": "[1,2]"}),
    ]


def test_a_script_writes_csv_and_another_reads_it(project):
    project.inputs("a b a\n")
    project.write("count.py", "def mapper(path, line): return [(w, 1) for w in line.split()]")
    project.write("copy.py", "def mapper(path, row): yield row['key'], row['value']")
    project.start("run", "count.py", "in", "-o", "out", "--output-format", "csv").ends()
    assert project.parts() == {"mr-out-0.csv": b"key,value\na,1\nb,1\na,1\n"}
    project.start("run", "copy.py", "out", "-o", "copy", "--format", "csv", SEQUENTIAL).ends()
    assert pairs(project, "copy") == pairs(project) == [("a", "1"), ("b", "1"), ("a", "1")]


def test_with_a_schema_the_last_step_writes_parquet_itself(project):
    project.inputs("7\n", "")
    run(project, SCHEMAS, options=(), output={"format": "parquet", "schema": "job:SCHEMA"}).ends()
    assert [step["name"] for step in project.report()["steps"]] == ["step1"]
    assert [pq.read_schema(project.out / name) for name in project.parts()] == [DECLARED] * 2
    assert pairs(project) == [(None, {"id": 7, "vector": [0.5, 1], "note": None})]


@pytest.mark.parametrize("text", ["7\n", ""])
@pytest.mark.parametrize("fields", [[], ["id"]])
def test_a_further_output_has_its_schema_with_rows_or_without(project, text, fields):
    project.inputs(text)
    more = {"from": "step1", "path": "more", "format": "parquet", "schema": "job:SCHEMA"}
    run(project, SCHEMAS, moreOutputs=[more | {"partitionBy": fields}]).ends()
    table = pq.read_table(
        project.folder / "more", partitioning=pyarrow.dataset.partitioning(flavor="hive")
    )
    assert (table.select(DECLARED.names).schema, len(table)) == (DECLARED, bool(text))
    assert pairs(project, "more") == pairs(project)


def test_a_row_that_does_not_fit_names_its_column_and_value(project):
    project.inputs("7\n1.5\n")
    error = run(project, SCHEMAS, output={"format": "parquet", "schema": "job:SCHEMA"}).fails(1)
    assert "the column 'id' is int32, and cannot hold 1.5" in error


@pytest.mark.parametrize(
    ("schema", "words"),
    [
        ("job:SCHEME", "the schema job:SCHEME is missing: job defines no SCHEME; did you mean"),
        ("lost:SCHEMA", "there is no module lost"),
        ("job:LOOSE", "the schema job:LOOSE is dict"),
    ],
)
def test_a_wrong_schema_is_refused_before_any_work(project, schema, words):
    project.inputs("7\n")
    more = [{"from": "step1", "path": "more", "format": "parquet", "schema": schema}]
    assert words in run(project, SCHEMAS, moreOutputs=more).fails(2)
    assert project.noted("mapped") == []


@pytest.mark.parametrize("format", ["jsonl", "parquet"])
def test_a_result_without_suffixes_is_read_and_replaced(project, format):
    """Version 0.2.0 wrote these. Never edit one."""
    old = shutil.copytree(OLD_RESULTS / format, project.out)
    assert list(mrkube.read(old)) == [(None, row) for row in ROWS]
    assert list(map(json.loads, project.start("cat", old).ends().stdout.splitlines())) == ROWS
    code, input = "def mapper(path, row): yield None, row", {"paths": ["out"], "format": format}
    run(project, code, input=input, output={"path": "copy"}).ends()
    assert pairs(project, "copy") == pairs(project)
    run_on_rows(project, ROWS[:1], format=format, overwrite=True).ends()
    names = sorted(path.name for path in old.iterdir())
    assert names == ["_SUCCESS", "_report.html", f"mr-out-0.{format}"]
