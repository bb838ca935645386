import random

import pytest

CODE = """
import mrkube, os, probe, resource
def mapper(path, line):
    mrkube.count("lines")
    yield "seen", 1
    if line == "flood":
        yield from [("seen", 1)] * 300_000
    if line == "crash" or (line == "fluke" and probe.first_time("fluke")):
        os._exit(3)
    if line == "kill":
        os.kill(os.getpid(), 9)
    if line == "counters":
        for number in range(1001):
            mrkube.count(str(number))
    if line == "disk":
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, resource.RLIM_INFINITY))
        yield from [("seen", 1)] * 1_000_000
    if line == "memory":
        raise MemoryError
    yield "total", 0 if line == "fluke" else int(line)
"""
SUM = {"mapper": "job:mapper", "reducer": "sum"}


def test_a_skipped_record_contributes_nothing_and_is_listed(project):
    project.inputs("1\nbad\n2\ncrash\nfluke\n", b"flood\n\xff\n4\ncrash\n")
    project.job(CODE, SUM, tasks={"maxBadRecords": 5})
    assert "warning: bad records skipped: 5" in project.run().ends().stderr
    assert project.lines() == ["seen\t4", "total\t7"]
    report = project.report()
    assert report["counters"]["lines"] == 4
    assert [(r["path"], r["position"], r["error"][:10]) for r in report["skipped"]] == [
        ("in/0.txt", "line 2", "ValueError"),
        ("in/0.txt", "line 4", "the mapper"),
        ("in/1.txt", "line 1", "ValueError"),
        ("in/1.txt", "line 2", "the bytes "),
        ("in/1.txt", "line 4", "the mapper"),
    ]


@pytest.mark.parametrize("inputs", [["bad\nbad\nbad\n"], ["bad\nbad\n", "crash\n"]])
def test_one_bad_record_too_many_fails_the_job(project, inputs):
    project.inputs(*inputs)
    project.job(CODE, SUM, tasks={"maxBadRecords": 2})
    assert "more records are bad than the 2 of tasks.maxBadRecords" in project.run().fails(1)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("kill", "signal 9"),
        ("memory", "MemoryError"),
        ("counters", "1000 counters"),
        ("disk", "File too large"),
    ],
)
def test_what_is_not_the_records_fault_never_skips(project, line, cause):
    project.inputs(f"{line}\n")
    project.job(CODE, SUM, tasks={"maxBadRecords": 2})
    assert cause in project.run().fails(1)


EVERY_KIND = """
import mrkube, pyarrow
def mapper(path, line):
    number, kind, fate = line.split()
    number, reused = int(number), [0]
    if "c" in kind:
        mrkube.count(kind if fate == "good" else "never")
    for reused[0] in range(60_000 if "f" in kind else 2):
        yield number, reused
    if "t" in kind:
        yield pyarrow.table({"key": [number], "value": [[7]]})
        yield "aside", pyarrow.table({"key": [number], "value": ["table"]})
    if "s" in kind:
        yield "aside", number, "pair"
    yield number, [-1]
    if fate == "bad":
        yield "unused", number, None
        raise ValueError(number)
def reducer(number, values):
    yield number, hash(tuple(value for [value] in values))
"""


def test_the_result_is_that_of_the_good_records_alone(project):
    chance = random.Random(0)
    kinds = chance.choices(["-", "c", "s", "t", "cst"], [20, 3, 3, 1, 1], k=1500)
    fates = chance.choices(["good", "bad"], [4, 1], k=1500)
    kinds[700:704], fates[700:704] = ["ft", "f", "fs", "-"], ["bad", "good", "bad", "good"]
    fates[0] = fates[-1] = "bad"
    lines = [f"{n} {kind} {fate}" for n, (kind, fate) in enumerate(zip(kinds, fates, strict=True))]

    def result(lines, allowed):
        project.inputs("\n".join(lines))
        project.job(
            EVERY_KIND,
            {"mapper": "job:mapper", "reducer": "job:reducer", "sideOutputs": ["aside", "unused"]},
            input={"splitSize": "1Mi"},
            tasks={"maxBadRecords": allowed},
            moreOutputs=[{"from": name, "path": name} for name in ("aside", "unused")],
        )
        project.run("--overwrite").ends()
        assert project.lines("unused") == []
        counters = project.report()["counters"]
        own = {name: n for name, n in counters.items() if not name.startswith("mrkube.")}
        return project.lines(), project.lines("aside"), own

    clean = result([line for line in lines if line.endswith("good")], 0)
    assert all(clean) and result(lines, 1500) == clean
    skipped = [record["position"] for record in project.report()["skipped"]]
    assert skipped == [f"line {n}" for n, fate in enumerate(fates, 1) if fate == "bad"]


def test_a_pair_that_the_shuffle_refuses_names_its_record_and_skips_nothing(project):
    project.inputs("1\n2\nodd\n3\n")
    code = "def mapper(path, line):\n yield {line: 1} if line == 'odd' else line, 1"
    project.job(code, SUM, input={"splitSize": "1Mi"}, tasks={"maxBadRecords": 2})
    assert "the mapper failed on in/0.txt, line 3 ('odd')" in project.run().fails(1)
