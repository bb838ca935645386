"""Trying a job on a little data, looking at its steps, and asking where its time goes."""

import gzip
import json
import shutil
from random import Random

import pyarrow
import pyarrow.parquet
import pytest

import mrkube
from mrkube.formats.reading import Reader
from mrkube.kernel import Gauge
from mrkube.model.advice import timing_of
from mrkube.model.attempt import LiveProgress
from mrkube.model.job import Input, Piece, Step
from mrkube.model.measures import Clock, Measures
from mrkube.model.messages import Estimate
from tests.project import wait_for
from tests.scheduler.story import Story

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


def test_a_unit_test_sees_what_was_counted():
    with mrkube.counted({"first": {"rows": 4}}, round=3) as counts:
        mrkube.count("share", mrkube.round() / mrkube.counters("first")["rows"])
    mrkube.count("share")
    assert (counts, mrkube.round(), mrkube.counters()) == ({"share": 0.75}, 1, {})


def test_a_profile_names_the_line(project):
    code = """
    import time

    def mapper(path, line):
        words = line.split()
        time.sleep(0.3)
        yield line, len(words)
    """
    project.inputs("a")
    project.job(code)
    said = project.run("--profile").ends().stderr
    assert (
        said.partition("in your code:\n")[2].splitlines()[0].endswith("job.py:6  time.sleep(0.3)")
    )
    timing = project.report()["steps"][0]["timing"]
    assert sum(timing["slotSeconds"].values()) >= 0.3 and timing["slotSeconds"]["mapper job:mapper"]


@pytest.mark.parametrize("format", ["list", "arrow"])
def test_the_record_that_fails_a_batch_is_found(project, format):
    code = """
    def mapper(path, rows):
        for at, row in enumerate(rows if isinstance(rows, list) else rows.to_pylist()):
            assert row["n"] != 77, f"row {at} is wrong"
            yield row["n"], 1
    """
    project.inputs("".join(f'{{"n": {n}}}\n' for n in range(100)))
    input = {"format": "jsonl", "batchSize": 100, "batchFormat": format, "splitSize": "1Mi"}
    project.job(code, input=input)
    assert "on in/0.txt, line 78 ([{'n': 77}]): Ass" in project.run("--sequential").fails(1)


BUSY = Measures({"shuffle": 1, "reducer job:r": 1}, busy=4, values=100_000, keys=1000)


@pytest.mark.parametrize(
    ("step", "measures", "clock", "said"),
    [
        (Step(reducer="job:r"), BUSY, Clock(), "a combiner would shrink"),
        (Step(reducer="job:r", sort_values=True), BUSY, Clock(), None),
        (Step(reducer="sum"), Measures(spilled=10**9), Clock(), "1,000 MB of buckets did not fit"),
        (
            Step(reducer="sum"),
            Measures(),
            Clock(9000, 80, 60),
            "idle for 75% of the time of its reduces",
        ),
        (Step(reducer="sum"), Measures(), Clock(900, 8, 6), None),
    ],
)
def test_advice_is_given_only_where_it_would_help(step, measures, clock, said):
    advice = timing_of(step, measures, {"reduce": clock}).advice
    assert [said in sentence for sentence in advice] == [True] * bool(said)


@pytest.mark.parametrize("name", ["a.txt", "a.txt.gz", "a.parquet"])
def test_a_reader_knows_how_far_it_is(tmp_path, name):
    rows, path = [f"{n * 7919 % 1_000_003:0100}" for n in range(40_000)], tmp_path / name
    text = "".join(f"{row}\n" for row in rows).encode()
    path.write_bytes(gzip.compress(text) if name.endswith(".gz") else text)
    if is_parquet := name.endswith(".parquet"):
        pyarrow.parquet.write_table(pyarrow.table({"row": rows}), path)
    size = path.stat().st_size
    expansion = 100 if is_parquet else 100 * len(text) // size
    piece = Piece(0, name, str(path), size, "", 0, size // 2, expansion=expansion)
    reader, gauge, shares = Reader([piece], tmp_path), Gauge(), []
    for block in reader.read(piece, Input("parquet" if is_parquet else "lines")):
        for number in range(block.first, block.first + len(block.records)):
            gauge.set_place(0, number)
            shares.append(reader.share_at(gauge))
    assert shares == pytest.approx([at / len(shares) for at in range(len(shares))], abs=0.05)


@pytest.mark.parametrize(("format", "files"), [("lines", 1), ("lines", 50), ("path", 50)])
@pytest.mark.parametrize("packing", ["zip", "tar", "gztar", None])
def test_a_reader_knows_how_far_it_is_in_an_archive_or_among_files(
    tmp_path, packing, format, files
):
    random, folder = Random(0), tmp_path / "in"
    folder.mkdir()
    for file in range(files):
        lines = (f"{random.randbytes(500).hex()}\n" for _ in range(20_000 // files))
        (folder / f"{file}.txt").write_text("".join(lines))
    paths = sorted(folder.iterdir())
    if packing:
        paths = [tmp_path / shutil.make_archive(str(tmp_path / "all"), packing, folder)]
    sizes = {path: path.stat().st_size for path in paths}
    split = [Piece(0, path.name, str(path), size, "", 0, size) for path, size in sizes.items()]
    reader, gauge, input, shares = Reader(split, tmp_path), Gauge(), Input(format), []
    for file in (file for piece in split for file in reader.files(piece, input)):
        for block in reader.read(file, input):
            for number in range(block.first, block.first + len(block.records)):
                gauge.set_place(0, number)
                shares.append(reader.share_at(gauge))
    assert shares == pytest.approx([at / len(shares) for at in range(len(shares))], abs=0.1)


def test_the_estimate_waits_for_a_task_that_outlasts_the_others():
    story = Story()
    story.submit(maps=4)
    story.join("slow", "quick")
    story.finish("quick", "quick", "quick")
    story.wait(10)
    story.beat("slow", live_progress=(LiveProgress(story.assignments["slow"].attempt.id, 0.2),))
    assert story.scheduler.statuses.of("job").estimate == Estimate(80, 40)
