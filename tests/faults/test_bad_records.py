import pytest

CODE = """
import mrkube, os, probe
def mapper(path, line):
    mrkube.count("lines")
    yield "seen", 1
    if line == "flood":
        yield from [("seen", 1)] * 300_000
    if line == "crash" or (line == "fluke" and probe.first_time("fluke")):
        os._exit(3)
    if line == "kill":
        os.kill(os.getpid(), 9)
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
    [("kill", "signal 9"), ("memory", "MemoryError")],
)
def test_what_is_not_the_records_fault_never_skips(project, line, cause):
    project.inputs(f"{line}\n")
    project.job(CODE, SUM, tasks={"maxBadRecords": 2})
    assert cause in project.run().fails(1)
