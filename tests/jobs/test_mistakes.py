"""Each mistake gives one message that names it, and leaves nothing behind."""

import json

import pytest

GOOD = "def mapper(path, line): yield line, 1\n"
SUM = {"mapper": "job:mapper", "reducer": "sum"}

MISTAKES = {
    "invalid manifest": (
        2,
        GOOD,
        {"mapper": "job:mapper", "reduce": "sum"},
        ["did you mean reducer"],
    ),
    "missing module": (
        2,
        GOOD,
        {"mapper": "jobs:mapper"},
        ["no module jobs; add the file or folder of jobs to include"],
    ),
    "missing function": (
        2,
        GOOD,
        SUM | {"reducer": "job:maper"},
        ["defines no maper", "mean mapper"],
    ),
    "wrong parameters": (2, "def mapper(line): ...", SUM, ["must be a function of (path, record)"]),
    "syntax error": (2, "\ndef mapper(", SUM, ['"job.py", line 2', "SyntaxError"]),
    "failed import": (
        2,
        "import absent",
        SUM,
        ["importing job failed", "No module named 'absent'"],
    ),
    "mapper raises": (
        1,
        "def parse(line):\n  return int(line)\ndef mapper(path, line):\n  yield parse(line), 1",
        SUM,
        [
            "step 1, map 1: the mapper failed on in/1.txt, line 2 ('oops'): ValueError",
            'last):\n  File "job.py", line 4, in mapper',
            'File "job.py", line 2, in parse',
            "The task failed 4 times.",
        ],
    ),
    "mapper exits": (1, "def mapper(p, line): raise SystemExit(0)", SUM, ["SystemExit: 0"]),
    "mapper crashes": (
        1,
        "import ctypes\ndef mapper(path, line):\n  if line == 'oops': ctypes.string_at(0)",
        SUM,
        ["at in/1.txt, line 2: the task's process was killed by signal 11"],
    ),
    "return for yield": (1, "def mapper(p, line): return 'US', 'CA'", SUM, ["`yield key, value`"]),
    "a generator returns": (
        1,
        GOOD + "def reducer(key, values):\n  if key == 'oops': return [(key, 1)]\n  yield key, 2",
        SUM | {"reducer": "job:reducer", "partitions": 1},
        ["the reducer failed on the key 'oops'", "returned the value [('oops', 1)]"],
    ),
    "unsupported type": (
        1,
        "def mapper(p, line): yield 1, object()",
        SUM,
        ["object is not a type"],
    ),
    "reducer raises": (
        1,
        GOOD + "def reducer(key, values): yield key, int(key)",
        SUM | {"reducer": "job:reducer", "partitions": 1},
        ["step 1, reduce 0: the reducer failed on the key 'oops'", "line 2, in reducer"],
    ),
    "combiner raises": (
        1,
        GOOD + "def combiner(key, values): yield key, int(key)",
        SUM | {"reducer": "identity", "combiner": "job:combiner"},
        ["map 1: the combiner failed on the key 'oops'"],
    ),
    "partition out of range": (
        1,
        GOOD + "def side(key, partitions): return partitions",
        SUM | {"partitioner": "job:side", "partitions": 2},
        ["the partitioner failed on the key", "returned 2, not one of 0 to 1"],
    ),
    "escape codes": (1, "def mapper(p, line): raise OSError('\\x1b[2J\\udcff')", SUM, ["\\x1b[2J"]),
}


@pytest.mark.parametrize(("status", "code", "step", "phrases"), MISTAKES.values(), ids=MISTAKES)
def test_a_mistake_in_the_job(project, status, code, step, phrases):
    project.inputs("1\n2\n", "3\noops\n")
    project.job(code, step)
    error = project.run().fails(status)
    assert [phrase for phrase in phrases if phrase not in error] == [], error
    assert list(project.out.glob("**/*")) == ([project.out / "_report.html"] if status == 1 else [])


def test_a_pattern_that_matches_nothing(project):
    project.inputs("a\n")
    project.job(GOOD, SUM)
    assert "the input in/*.csv matches no file" in project.run("in", "in/*.csv").fails(2)
    assert not project.out.exists()


def test_undecodable_bytes(project):
    project.inputs("a\n", b"a\n" * 99 + b"caf\xe9\n")
    project.job(GOOD, SUM, input={"splitSize": 50})
    assert "in/1.txt, line 100: the bytes e9 after 'caf'" in project.run().fails(1)
    assert list(project.out.glob("**/*")) == [project.out / "_report.html"]


def test_an_existing_result_stays_until_a_new_one_is_complete(project):
    project.inputs("a\nb\n")
    project.write("out/notes.txt", "mine")
    project.job(GOOD, SUM | {"partitions": 3})
    project.run().ends()
    page = project.out / "_report.html"
    before = project.parts(), project.report(), page.read_bytes()
    assert "--overwrite" in project.run().fails(2)
    project.job("def mapper(path, line): yield 1 / 0", SUM)
    (failed := project.run("--overwrite")).fails(1)
    assert f"status page: {project.out}/_report-failed.html\n" in failed.stderr
    assert (project.parts(), project.report(), page.read_bytes()) == before
    project.job(GOOD, SUM)
    project.run("--overwrite").ends()
    assert sorted(path.name for path in project.out.iterdir()) == [
        "_SUCCESS",
        "_report.html",
        "mr-out-0",
        "notes.txt",
    ]


def test_an_output_that_is_a_file(project):
    project.inputs("a\n")
    project.write("out", "mine")
    project.job(GOOD, SUM)
    assert "cannot write to out" in project.run().fails(1)
    assert project.out.read_text() == "mine"


def test_a_report_with_a_damaged_time_is_refused_like_any_other_damage(project):
    project.inputs("a")
    project.job("def mapper(path, line):\n yield line, 1", cache="cache")
    project.run().ends()
    report = project.report()
    report["timings"]["finished"] = "1970-01-01T00:[]"
    project.write("out/_SUCCESS", json.dumps(report))
    assert "has a _SUCCESS that this version of mrkube did not write" in project.run().fails(2)
