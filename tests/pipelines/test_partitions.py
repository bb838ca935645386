"""`output.partitionBy`, through whole jobs."""

import json
import os
from collections import Counter
from datetime import date, datetime

import duckdb
import pandas
import polars
import pyarrow.parquet as pq
import pytest
from pyarrow.dataset import partitioning

from mrkube.model import JobError
from mrkube.storage.local import LocalFolder
from tests.pipelines.jobs import SEQUENTIAL, SIDE_STEP, SIDES, by_number, pairs, run, run_on_rows
from tests.pipelines.test_outputs import DYING

each_format = pytest.mark.parametrize("format", ["parquet", "jsonl", "csv"])
ODD = ["../x", "a/b", "a%2Fb", ".", "..", "", " ", "a=b", "a+b", "é\n", "\\", "NULL", "_x", None]


def rows(project, out="out"):
    return by_number(row for _, row in pairs(project, out))


def numbered(*values):
    return [{"n": n, "k": value} for n, value in enumerate(values)]


def tree(folder):
    names = (str(path.relative_to(folder)) for path in folder.rglob("*"))
    return sorted(set(names) - {"_SUCCESS", "_report.html"})


def test_any_text_stays_text_for_every_reader(project):
    given = numbered(*ODD)
    run_on_rows(project, given, format="parquet", partitionBy=["k"]).ends()
    assert {name.count("/") for name in project.parts()} == {1}
    assert {"k=..%2Fx", "k=%2E", "k=", "k=__HIVE_DEFAULT_PARTITION__"} < set(tree(project.out))
    glob = f"{project.out}/*/*.parquet"
    assert rows(project) == given
    assert by_number(pq.read_table(project.out).to_pylist()) == given
    frame = pandas.read_parquet(project.out, partitioning=partitioning(flavor="hive"))
    assert frame.sort_values("n")["k"].dropna().tolist() == ODD[:-1]
    assert duckdb.sql(f"from '{glob}' order by n").to_arrow_table().to_pylist() == given
    assert polars.read_parquet(glob, hive_partitioning=True).sort("n").to_dicts() == given


@each_format
def test_fields_keep_their_types_in_a_result_and_in_a_later_job(project, format):
    given = [
        {"n": "1", "code": "007", "id": 2**40, "day": date(2024, 1, 2), "ok": True},
        {"n": "2", "code": "7", "id": -1, "day": None, "ok": False},
    ]
    fields = ["code", "id", "day", "ok"]
    run_on_rows(project, given, format=format, partitionBy=fields, compression="zstd").ends()
    assert min(project.parts()).startswith("code=007/id=1099511627776/day=2024-01-02/ok=true/")
    assert rows(project) == given
    printed = project.start("cat", "out").ends().stdout
    if format == "csv":
        assert printed == "n,code,id,day,ok\n1,007,1099511627776,2024-01-02,true\n2,7,-1,,false\n"
    else:
        assert list(map(json.loads, printed.splitlines())) == [
            given[0] | {"day": "2024-01-02"},
            given[1],
        ]
    for path, expected in ("out", given), ("out/code=007", given[:1]):
        output = {"path": "copy", "format": "parquet", "overwrite": True}
        code = "def mapper(path, row): yield None, row"
        run(project, code, input={"paths": [path], "format": format}, output=output).ends()
        assert rows(project, "copy") == expected


@pytest.mark.parametrize(("values", "is_warned"), [(("7", "07"), True), (("07", "x"), False)])
def test_a_warning_tells_of_text_that_other_programs_would_change(project, values, is_warned):
    command = run_on_rows(project, numbered(*values), partitionBy=["k"]).ends()
    assert ("would read k=07 as the number 7" in command.stderr) == is_warned


@each_format
def test_pairs_go_by_their_key_and_keep_their_order(project, format):
    files = [("b", "2"), ("a", "3")], [("b", "1")]
    run_on_rows(project, *files, format=format, partitionBy=["key"]).ends()
    assert sorted(project.parts()) == [f"key={key}/mr-out-0.{format}" for key in "ab"]
    assert pairs(project) == [("a", "3"), ("b", "2"), ("b", "1")]


def test_side_outputs_go_into_folders_too(project):
    project.inputs("a\nb\n")
    more = [
        {"from": "seen", "path": "seen", "partitionBy": ["line"], "format": "jsonl"},
        {"from": "none", "path": "none", "partitionBy": ["line"], "format": "csv"},
        {"from": "step1", "path": "more", "partitionBy": ["value"], "format": "csv"},
    ]
    run(project, SIDES, SIDE_STEP, moreOutputs=more, output={"format": "parquet"}).ends()
    assert pairs(project, "seen") == [(None, {"line": line}) for line in "ABab"]
    assert project.parts("none") == {"mr-out-0.csv": b"key,value,line\n"}
    assert project.parts("more") == {"value=1/mr-out-0.csv": b"key\na\nb\n"}
    assert pairs(project, "more") == pairs(project) == [("a", 1), ("b", 1)]


@each_format
def test_a_result_without_rows_opens(project, format):
    run_on_rows(project, [], [], format=format, partitionBy=["k"]).ends()
    assert (tree(project.out), pairs(project)) == ([f"mr-out-0.{format}"], [])
    assert duckdb.sql(f"from '{project.out}/**/*.{format}'").fetchall() == []
    if format == "parquet":
        assert pq.read_table(project.out)["k"].to_pylist() == []


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ([numbered(1), numbered("1")], "'k' has both int and str"),
        ([numbered(True, None, 1)], "'k' has both bool and int"),
        ([numbered(0.5)], "'k' has the float 0.5"),
        ([numbered(datetime(2024, 1, 2))], "'k' has the datetime"),
        ([numbered("__HIVE_DEFAULT_PARTITION__")], "which stands for None"),
        ([numbered("é" * 50)], "longer than the limit of 255 bytes"),
        ([numbered("\ud83d")], "a value without a text"),
        ([[{"n": 1, "K": 2}]], "none has the field 'k', and one has ['n', 'K']"),
        ([[{"k": 2}]], "it has all of their columns"),
    ],
    ids=range(9),
)
def test_what_folders_cannot_hold_is_refused(project, files, words):
    assert words in run_on_rows(project, *files, format="csv", partitionBy=["k"]).fails(1)
    assert project.parts() == {}


def test_too_many_folders_are_refused_before_one_is_made(project):
    project.inputs("x\n")
    code = "def mapper(path, line): return [(n, 1) for n in range(100_001)]"
    error = run(project, code, output={"partitionBy": ["key"]}).fails(1)
    assert "more than 100,000 folders" in error


def test_overwriting_removes_the_old_parts_and_their_folders_and_nothing_else(project):
    def write(*values, fields=("k", "n")):
        given = [row | {"text": "x"} for row in numbered(*values)]
        run_on_rows(project, given, overwrite=True, partitionBy=list(fields)).ends()
        return tree(project.out)

    write("a", "b", "c")
    project.write("out/k=b/notes", "mine")
    (project.out / "k=mine").mkdir()
    mine = ["k=b", "k=b/notes", "k=mine"]
    assert write("a") == ["k=a", "k=a/n=0", "k=a/n=0/mr-out-0.jsonl", *mine]
    assert write("a", fields=["n"]) == [*mine, "n=0", "n=0/mr-out-0.jsonl"]
    assert write("a", fields=[]) == [*mine, "mr-out-0.jsonl"]


@pytest.mark.parametrize("name", ["k=a/mr-out-0.jsonl", "k=z/mr-out-3", "k=a"])
def test_a_file_that_mrkube_did_not_write_is_never_replaced(project, name):
    mine = project.write(f"out/{name}", "mine")
    assert name in run_on_rows(project, numbered("a"), overwrite=True, partitionBy=["k"]).fails(2)
    assert mine.read_text() == "mine"


def test_no_name_in_a_report_leads_outside_its_output(project):
    run_on_rows(project, numbered("a"), partitionBy=["k"]).ends()
    names = ["k=a/../../mr-out-0", "../mr-out-0", "notes", "link=a/mr-out-0"]
    mine = [project.write(name, "mine") for name in ("mr-out-0", "out/notes")]
    (project.out / "link=a").symlink_to(project.folder)
    report = project.report()
    report["parts"] += [report["parts"][0] | {"name": name} for name in names]
    project.write("out/_SUCCESS", json.dumps(report))
    with pytest.raises(JobError, match="is outside the result"):
        pairs(project)
    run_on_rows(project, numbered("b"), overwrite=True, partitionBy=["k"]).ends()
    assert [file.read_text() for file in mine] == ["mine", "mine"]


@pytest.mark.parametrize(
    ("name", "words"), [("k=a/../../mr-out-0", "is damaged"), ("link=a/mr-out-0", "is a link")]
)
def test_nor_does_one_in_a_journal(project, name, words):
    run_on_rows(project, numbered("a"), overwrite=True, partitionBy=["k"]).ends()
    assert project.python(DYING, "run", "test.yaml", SEQUENTIAL, 1).returncode == 9
    mine = project.write("mr-out-0", "mine")
    (project.out / "link=a").symlink_to(project.folder)
    for segment in project.out.glob("_mrkube/*/journal-*"):
        text = segment.read_text()
        segment.write_text(text.replace('"old_parts":[', f'"old_parts":["{name}",'))
    assert words in project.run(SEQUENTIAL).fails(1)
    assert mine.read_text() == "mine"


def test_values_that_differ_in_case_need_a_volume_that_tells_them_apart(project):
    run_on_rows(project, numbered("US", "us"), overwrite=True, partitionBy=["k"]).ends()
    assert rows(project) == numbered("US", "us")
    ignoring_case = """
from mrkube.cli import main
from mrkube.storage.local import LocalFolder
listing = LocalFolder.list
LocalFolder.list = lambda self, name="": listing(self, name.replace("_MRKUBE", "_mrkube"))
main()
"""
    before = project.report()
    assert project.python(ignoring_case, "run", "test.yaml", SEQUENTIAL).returncode == 1
    assert project.report() == before
    assert "ignores case" in (project.out / "_report-failed.html").read_text()


def test_a_move_outlasts_the_pruning_of_its_folder(tmp_path, monkeypatch):
    """A coordinator that has lost the output may wake up just then."""
    folder, mkdir, prunings = LocalFolder(str(tmp_path)), os.mkdir, ["k=a"]

    def make_and_prune(*arguments):
        mkdir(*arguments)
        if prunings:
            folder.prune(prunings.pop())

    monkeypatch.setattr(os, "mkdir", make_and_prune)
    (tmp_path / "work").touch()
    folder.move("work", "k=a/mr-out-0")
    assert (tree(tmp_path), prunings) == (["k=a", "k=a/mr-out-0"], [])


@pytest.mark.parametrize("nth", range(1, 4))
def test_a_run_that_dies_while_it_publishes_is_completed_by_the_next(project, nth):
    run_on_rows(project, numbered("a", "b"), overwrite=True, partitionBy=["k"]).ends()
    project.inputs("{'n': 0, 'k': 'b'}\n{'n': 1, 'k': 'c'}\n")
    assert project.python(DYING, "run", "test.yaml", SEQUENTIAL, nth).returncode == 9
    assert not (project.out / "_SUCCESS").exists()
    project.run(SEQUENTIAL).ends()
    assert tree(project.out) == ["k=b", "k=b/mr-out-0.jsonl", "k=c", "k=c/mr-out-0.jsonl"]
    assert rows(project) == numbered("b", "c")


def test_ten_thousand_values_fit_a_small_worker_and_make_a_part_each(project):
    project.inputs(*"0123")
    code = """
    import gc
    gc.disable()  # Each part's buffers must go at once, and not whenever cycles are collected.

    def mapper(path, line): return [(n, line * 500) for n in range(10_000)]
    """
    output = {"format": "parquet", "partitionBy": ["key"]}
    command = run(project, code, options=("--memory", "256Mi"), output=output).ends()
    assert "failure" not in command.stderr
    parts = project.report()["parts"]
    assert (len(parts), {part["pairs"] for part in parts}) == (10_000, {4})
    assert pq.read_table(project.out / "key=9999")["value"].to_pylist() == [d * 500 for d in "0123"]


def test_a_dominant_value_is_shared_by_the_reduces_and_the_bytes_are_always_the_same(project):
    project.inputs("0\n", "1\n")
    code = """
    def mapper(path, line):
        for n in range(50_000):
            yield None, {"k": "most" if n % 100 else f"rare{n % 1000}", "text": f"{n:01000}"}
    """
    output = {"partitionBy": ["k"], "compression": "zstd"}
    run(project, code, options=("--workers", 2, "--memory", "256Mi"), output=output).ends()
    parts = project.report()["parts"]
    folders = Counter(part["name"].partition("/")[0] for part in parts)
    assert folders == {"k=most": 4} | {f"k=rare{n}": 1 for n in range(0, 1000, 100)}
    assert max(part["pairs"] for part in parts) < 40_000
    project.run(SEQUENTIAL, "-o", "again").ends()
    assert project.parts("again") == project.parts()


@pytest.mark.parametrize(("fields", "named"), [(["k"], "k=z/data_0.parquet"), ([], "k=z")])
def test_another_programs_rows_in_the_folder_stay_and_are_pointed_out(project, fields, named):
    foreign = project.write("out/k=z/data_0.parquet", "theirs")
    said = run_on_rows(project, [{"k": "a", "n": 1}], format="parquet", partitionBy=fields)
    assert f"out also has {named}, which" in said.ends().stderr and foreign.exists()


def test_strings_that_would_be_read_as_one_float_are_pointed_out(project):
    given = [{"k": "1.10", "n": 1}, {"k": "1.1", "n": 2}]
    said = run_on_rows(project, given, format="parquet", partitionBy=["k"]).ends().stderr
    assert "would read k=1.10 as the number 1.1" in said
