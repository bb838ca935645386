"""The seven checks of MIT's 6.824 MapReduce lab, on its eight books."""

import csv
import hashlib

import pytest

from tests.project import APPS, wait_for

MIT = (APPS / "mit.py").read_text()


@pytest.fixture
def lab(project, reference):
    def lab(mapper, reducer, code="", **spec):
        project.job(
            f"{MIT}\nimport os, random, time, probe\n{code}",
            {"mapper": f"job:{mapper}", "reducer": reducer, "partitions": 10},
            input={"paths": [f"{reference}/mit/books/*.txt"], "format": "file"},
            output={"separator": " "},
            **spec,
        )
        return project.run("--workers", 2)

    return lab


@pytest.fixture
def expect(project, reference):
    def expect(app):
        lines = sorted(f"{line}\n".encode() for line in project.lines())
        assert b"".join(lines) == (reference / f"mit/expected/{app}.txt").read_bytes()
        with (reference / "mit/expected/partitions-r10.tsv").open() as file:
            rows = [row for row in csv.DictReader(file, delimiter="\t") if row["app"] == app]
        checksums = {
            name: hashlib.sha256(data).hexdigest() for name, data in project.parts().items()
        }
        assert checksums == {row["file"]: row["sha256"] for row in rows}

    return expect


@pytest.mark.parametrize(
    ("app", "reducer"), [("wc", "sum"), ("wc", "job:wc_reduce"), ("indexer", "job:indexer_reduce")]
)
def test_the_output_is_the_sequential_programs(lab, expect, app, reducer):
    lab(f"{app}_map", reducer).ends()
    expect(app)


def test_two_maps_and_two_reduces_run_at_once(lab, project):
    code = """
def meet(name):
    probe.note(name)
    probe.until(lambda: probe.count(name) >= 2)
def mapper(path, text):
    meet("map")
    yield from nocrash_map(path, text)
def reducer(key, values):
    meet("reduce")
    yield from nocrash_reduce(key, values)
"""
    lab("mapper", "job:reducer", code).ends()
    for phase in "map", "reduce":
        assert len({slot for _, slot, _ in project.notes(phase)[:2]}) == 2


def test_slow_maps_run_once_each(lab, project):
    code = """
def mapper(path, text):
    probe.note("map", path)
    time.sleep(2 + len(text) % 3)
    yield "a", 1
"""
    lab("mapper", "count", code).ends()
    assert len(project.noted("map")) == len(set(project.noted("map"))) == 8


def test_the_output_is_complete_when_the_first_process_exits(lab, project, expect):
    code = """
def reducer(key, values):
    if key == "c":
        probe.wait("reduce")
    yield from nocrash_reduce(key, values)
"""
    run = lab("nocrash_map", "job:reducer", code)
    wait_for(lambda: project.notes("at-reduce"))
    assert project.parts() == {}
    servers = project.processes("coordinator") + project.processes("worker")
    project.allow("reduce")
    wait_for(lambda: not all(server.is_running() for server in servers))
    expect("nocrash")
    run.ends()


def test_tasks_that_crash_and_stall_at_random(lab, project, expect):
    code = """
def misbehave(name):
    probe.note(name)
    luck = random.Random(f"{name} {probe.count(name)}").randrange(3)
    if luck == 0:
        probe.note("crash")
        os._exit(1)
    time.sleep(2 * (luck - 1))
def mapper(path, text):
    misbehave(os.path.basename(path))
    yield from nocrash_map(path, text)
def reducer(key, values):
    misbehave(key)
    yield from nocrash_reduce(key, values)
"""
    lab("mapper", "job:reducer", code, tasks={"maxAttempts": 20}).ends()
    expect("nocrash")
    assert project.notes("crash")
