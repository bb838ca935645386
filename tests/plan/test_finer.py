"""What a node reads is cut so that all slots are busy, by its size alone."""

import gzip

import pytest

from mrkube.model.attempt import Part
from mrkube.model.execution import Execution
from mrkube.model.job import Input, Job, Output, Piece, Plan
from mrkube.model.ledger import PartWritten
from tests.graphs import compiled
from tests.project import wait_for

MIB = 1 << 20
MAP, SUM = {"mapper": "job:mapper"}, {"mapper": "job:mapper", "reducer": "sum"}


def start(sizes, *steps):
    job = Job("job", "job", "", (Input(),), compiled(*steps).nodes, Output("out", "out"))
    splits = tuple((Piece(0, "in", "in", size, "", 0, size, can_be_cut=True),) for size in sizes)
    return Execution.start(job, Plan(splits, {s.name: int(s.shuffles) for s in job.steps}), "", 0)


def tasks(execution):
    return execution.map_count(node := execution.current()), execution.partitions(node)


@pytest.mark.parametrize(
    ("sizes", "step", "expected"),
    [
        ([1000], MAP, (1, 0)),
        ([5000], MAP, (9, 1)),
        ([MIB], MAP, (32, 1)),
        ([MIB] * 2, MAP, (32, 2)),
        ([MIB] * 16, MAP, (16, 0)),
        ([MIB, *[10] * 20], SUM, (52, 1)),
        ([64 * MIB] * 3, MAP, (48, 0)),
        ([MIB], {"reducer": "sum"}, (1, 1)),
        ([MIB], {"streaming": {"mapper": "cat"}}, (1, 0)),
    ],
)
def test_maps_and_reduces_of_an_input(sizes, step, expected):
    assert tasks(start(sizes, step)) == expected


@pytest.mark.parametrize(
    ("size", "expected"),
    [(100, (1, 1)), (MIB, (32, 1)), (20 * MIB, (32, 4)), (6400 * MIB, (100, 256))],
)
def test_a_later_step_goes_by_what_it_really_gets(size, expected):
    execution = start([10], MAP, SUM)
    execution.ledger.apply(PartWritten("step1", 0, Part("part", size, "")))
    execution.unroll()
    assert tasks(execution) == expected


NUMBERS = "".join(f"{n}\n" for n in range(5000))
CODE = """
    import mrkube

    def mapper(path, line):
        n = int(line["n"] if isinstance(line, dict) else line)
        mrkube.count("seen")
        if not n % 100:
            yield "round", None, {"n": n}
        yield (n, None) if n % 2 else (None, n)

    def later(key, value):
        yield key, value
"""


@pytest.mark.parametrize(
    ("name", "content", "output"),
    [
        ("a.txt", NUMBERS, {}),
        ("a.txt.gz", gzip.compress(NUMBERS.encode()), {"format": "jsonl", "compression": "gzip"}),
        ("a.csv", f"n\n{NUMBERS}", {"format": "csv"}),
        ("a.txt", NUMBERS, {"format": "parquet"}),
    ],
    ids=["text", "gzip", "csv", "parquet"],
)
def test_a_small_file_is_many_tasks_and_gives_the_parts_and_counters_of_one(
    project, name, content, output
):
    project.write(f"in/{name}", content)
    steps = MAP | {"sideOutputs": ["round"]}, {"mapper": "job:later"}
    format = {"format": "csv" if name == "a.csv" else "lines"}
    for path, input in ("whole", {"splitSize": "1Gi"}), ("cut", {}):
        more = [{"from": "round", "path": f"{path}-round", "format": "jsonl"}]
        settings = {"input": input | format, "output": output | {"path": path}, "moreOutputs": more}
        project.job(CODE, *steps, **settings)
        project.run().ends()
    whole, cut = project.report("whole"), project.report("cut")
    assert whole["steps"][0]["maps"] == 1
    assert [step["maps"] for step in cut["steps"][:2]] == [32, 32]
    assert [part["pairs"] for part in cut["parts"]] == [5000]
    assert cut["parts"] == whole["parts"]
    assert project.parts("cut-round") == project.parts("whole-round")
    assert len(project.parts("cut-round")) == 1
    for counter in "seen", "mrkube.step1.map.input_records", "mrkube.step2.map.output_pairs":
        assert cut["counters"][counter] == 5000


def test_a_bad_record_is_named_by_its_place_in_the_whole(project):
    project.write("in/a.gz", gzip.compress(NUMBERS.encode()))
    code = "def mapper(path, line): yield line, 1 / (int(line) - {})".format
    project.job(code(4000))
    assert "in/a.gz, line 4001 ('4000')" in project.run().fails(1)
    project.job(
        code(-1) + "\ndef later(key, value): assert key != '4000'", MAP, {"mapper": "job:later"}
    )
    assert "step 1's part 0, pair 4001" in project.run().fails(1)


def test_the_slow_maps_of_a_step_without_a_reducer_outlast_a_killed_run(project):
    project.inputs("".join(f"{n:0599}\n" for n in range(2)))
    code = """
        import probe, time
        from mrkube.worker.slot import WORTH_STORING_SECONDS
        def mapper(path, line):
            probe.wait("last") if int(line) else time.sleep(WORTH_STORING_SECONDS)
            probe.note("mapped", int(line))
            yield int(line), None
    """
    project.job(code)
    run = project.run()
    wait_for(lambda: list(project.out.glob("_mrkube/work/*-buckets/*.json")))
    run.process.kill()
    wait_for(lambda: not project.processes())
    project.allow("last")
    assert "which had finished 1 map" in project.run().ends().stderr
    assert (project.noted("mapped"), project.lines()) == ([0, 1], ["0", "1"])
