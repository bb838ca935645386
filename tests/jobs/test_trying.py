"""Trying a job on a little data, and looking at its steps and its counters."""

import gzip
import json

import pyarrow
import pyarrow.parquet
import pytest

import mrkube
from mrkube.model.job import SPARE_FILES
from tests.project import wait_for

STEPS = (
    {"name": "words", "mapper": "job:words", "reducer": "sum", "sideOutputs": ["odd"]},
    {"name": "last", "from": ["words", "odd"], "mapper": "job:last"},
)
CODE = """
import mrkube, probe

def words(path, line):
    mrkube.count("lines")
    yield line, 1
    yield "odd", (line, b"\\n"), {1}

def last(key, value, *, factor):
    probe.note("last", 1)
    probe.wait("end")
    yield key, value
"""


def printed(project, *options):
    return project.run(*options).ends().stdout.splitlines()


def test_a_trial_up_to_a_step_prints_any_pair_and_leaves_all_alone(project):
    project.inputs("a\nb\n", "a\nc\n")
    project.job(CODE, *STEPS, args={"factor": 2}, cache="cache")
    assert printed(project, "--until", "words", "--limit", 3)[:3] == [
        "a\t2",
        "b\t1",
        "('a', b'\\n')\t{1}",
    ]
    assert "odd:\ncounter lines: 3\n" in project.commands[-1].stderr
    assert printed(project, "--until", 1)[:3] == ["a\t2", "b\t1", "c\t1"]
    assert printed(project, "--until", "odd", "--limit", 1) == ["('a', b'\\n')\t{1}"]
    assert not project.out.exists() and not (project.folder / "cache").exists()
    assert "no step nine; the job has words, last" in project.run("--until", "nine").fails(2)


@pytest.mark.parametrize(
    ("name", "input", "step"),
    [
        ("a.jsonl.gz", {"format": "jsonl"}, {"mapper": "job:mapper"}),
        ("a.jsonl", {"format": "jsonl", "batchFormat": "arrow"}, {}),
        ("a.parquet", {"format": "parquet"}, {"mapper": "job:mapper"}),
        ("a.jsonl", {}, {"streaming": {"mapper": "cat"}}),
    ],
)
def test_a_limit_takes_the_first_records_of_each_input(project, name, input, step):
    rows = [{"n": n} for n in range(50_000)]
    text = "".join(f"{json.dumps(row)}\n" for row in rows).encode()
    for folder in "in", "more":
        path = project.write(f"{folder}/{name}", gzip.compress(text) if ".gz" in name else text)
        if name.endswith(".parquet"):
            pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), path)
        project.write(f"{folder}/z{name}", "This is never read.")
    more = [{"paths": ["more"], **input}]
    project.job("def mapper(path, row):\n yield None, row", step, input=input, moreInputs=more)
    lines = printed(project, "--limit", 3, "--sequential")
    assert [line.replace('"', "'") for line in lines] == list(map(str, rows[:3])) * 2


def test_a_limit_looks_past_files_without_a_record_and_says_where_it_gave_up(project):
    for number in range(SPARE_FILES + 1):
        project.write(f"in/{number:05}.csv", "n\n")
    project.write("in/last.csv", "n\n1\n")
    input = {"format": "csv", "header": True}
    project.job("def mapper(path, row):\n yield None, row", input=input)
    assert printed(project, "--limit", 2) == ["{'n': '1'}"]
    assert printed(project, "--limit", 1) == []
    assert "looked for records in only 10,001 files" in project.commands[-1].stderr


def test_a_trial_is_not_failed_by_what_it_need_not_read(project):
    project.inputs('{"n": 1}\n{"n": 2}\nbad\n{"n": 3}\n')
    steps = {"name": "first"}, {"from": ["first", "later"]}
    more = [{"name": "later", "paths": ["missing"]}]
    project.job("", *steps, input={"format": "jsonl", "batchFormat": "arrow"}, moreInputs=more)
    assert printed(project, "--until", "first", "--limit", 2) == ["{'n': 1}", "{'n': 2}"]
    assert "line 3" in project.run("--until", "first", "--limit", 10**30).fails(1)


def test_a_trial_says_when_it_has_no_pairs(project):
    project.inputs("a")
    project.job("def mapper(path, line):\n return []")
    trial = project.run("--until", 1).ends()
    assert (trial.stdout, "(no pairs)" in trial.stderr) == ("", True)


def test_a_script_needs_no_manifest_and_no_output_for_a_trial(project):
    project.write("rows.txt", "2;x\n1;x\n")
    project.write("suffix.txt", "!")
    code = """
def mapper(path, row):
    yield row["k"] + open("suffix").read(), row["v"]

def reducer(key, values):
    yield key, list(values)
"""
    project.write("job.py", code)
    options = "--format", "csv", "--side-input", "suffix=suffix.txt", "--limit", 9
    settings = "input.columns=[v, k]", "input.delimiter=;", "steps[0].sortValues=true"
    run = project.run("rows.txt", *options, *(f"--set={each}" for each in settings), job="job.py")
    assert run.ends().stdout == "x!\t['1', '2']\n"
    run = project.run("rows.txt", "--limit", 1, "--set", "steps[1].join=true", job="job.py")
    assert "the job has no steps[1].join to set" in run.fails(2)


def test_cat_shows_a_finished_step_of_a_job_that_runs(project):
    project.inputs("a\na\n")
    project.job(CODE, *STEPS, args={"factor": 2})
    run = project.run()
    wait_for(lambda: project.notes("last"))

    def cat(step):
        return project.start("cat", "out", "--step", step)

    wait_for(lambda: (shown := cat("words")).process.wait() == 0 and shown.stdout == "a\t2\n")
    assert cat("odd").ends().stdout == "('a', b'\\n')\t{1}\n" * 2
    assert "no finished result last; it has words, odd" in cat("last").fails(2)
    project.allow("end")
    run.process.wait()
    for wrong in "nowhere", "test.yaml":
        assert "no job's output folder" in project.start("cat", wrong, "--step", "words").fails(2)


def test_cat_of_a_step_in_a_further_output_points_to_the_main_one(project):
    project.inputs("a\n")
    code = "def words(path, line): yield line, 1\ndef fail(word, count): raise ValueError"
    steps = {"name": "words", "mapper": "job:words", "reducer": "sum"}, {"mapper": "job:fail"}
    project.job(code, *steps, moreOutputs=[{"from": "words", "path": "more"}])
    project.run().fails(1)
    assert "name the job's output" in project.start("cat", "more", "--step", "words").fails(2)
    assert project.start("cat", "out", "--step", "words").ends().stdout == "a\t1\n"


def test_cat_shows_a_step_that_a_failed_run_took_from_the_cache(project):
    project.inputs("a\na\n")
    code = """
    def words(path, line):
        yield line, 1

    def share(word, count, *, total):
        yield word, count / total
    """
    steps = {"name": "words", "mapper": "job:words", "reducer": "sum"}, {"mapper": "job:share"}
    project.job(code, *steps, cache="cache", args={"total": 2})
    project.run().ends()
    project.job(code, *steps, cache="cache", args={"total": 0})
    assert "ZeroDivisionError" in project.run("--overwrite").fails(1)
    assert "reused" in project.commands[-1].stderr
    assert project.start("cat", "out", "--step", "words").ends().stdout == "a\t2\n"
    assert "nothing has changed" in project.run("--set", "args.total=2").ends().stderr


def test_a_unit_test_sees_what_was_counted():
    with mrkube.counted({"first": {"rows": 4}}, round=3) as counts:
        mrkube.count("share", mrkube.round() / mrkube.counters("first")["rows"])
    mrkube.count("share")
    assert (counts, mrkube.round(), mrkube.counters()) == ({"share": 0.75}, 1, {})
