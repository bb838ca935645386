"""Trying a job on a little data, looking at its steps, and asking where its time goes."""

import gzip
import json
import re
import shutil
import zipfile
from random import Random

import pyarrow
import pyarrow.parquet
import pytest

import mrkube
from mrkube.formats.reading import Reader
from mrkube.kernel import Gauge
from mrkube.model.advice import timing_of
from mrkube.model.attempt import LiveProgress
from mrkube.model.job import SPARE_FILES, Input, Piece, Step
from mrkube.model.measures import Clock, HeavyKey, Measures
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


@pytest.mark.parametrize("name", ["a.jsonl", "a.jsonl.gz", "a.zip"])
@pytest.mark.parametrize(
    ("batch", "body"),
    [
        (100, "for row in rows: yield row.pop('u'), row"),
        (100, "rows.reverse(); yield from ((row['u'], 1) for row in rows)"),
        (100, "while rows: yield rows.pop()['u'], 1"),
        (None, "yield rows.pop('v'), rows['u']"),
    ],
)
def test_a_record_is_blamed_as_it_was_before_the_mapper_changed_it(project, name, batch, body):
    rows = [{"v": n} if n == 70 else {"u": n, "v": n} for n in range(1, 101)]
    text = "".join(f"{json.dumps(row)}\n" for row in rows).encode()
    path = project.write(f"in/{name}", gzip.compress(text) if name.endswith(".gz") else text)
    if name.endswith(".zip"):
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("first.jsonl", '{"u": 0, "v": 0}\n' * 100)
            archive.writestr("second.jsonl", text)
    input = {"format": "jsonl", "batchSize": batch, "splitSize": "1Mi"}
    project.job(f"def mapper(path, rows):\n {body}", input=input)
    assert re.search(r"line 70 \(\[?{'v': 70}\]?\): KeyError", project.run("--sequential").fails(1))


@pytest.mark.parametrize("allowed", [0, 1])
@pytest.mark.parametrize("ending", ["yield 1, row", "raise TimeoutError"])
def test_a_record_that_the_mapper_has_made_a_cycle_of_is_shown_as_it_was(project, ending, allowed):
    project.inputs(json.dumps(record := {"items": [{"n": 1}, {"n": 2}]}))
    code = f"def mapper(path, row):\n for item in row['items']: item['order'] = row\n {ending}"
    project.job(code, input={"format": "jsonl"}, tasks={"maxBadRecords": allowed})
    assert f"line 1 ({record})" in project.run("--sequential").fails(1)


@pytest.mark.parametrize("size", [1, 2])
def test_a_batch_that_may_not_be_skipped_is_shown_as_it_was(project, size):
    project.inputs('{"id": 1, "v": "x"}\n{"id": 2, "v": "y"}')
    code = "def mapper(path, rows):\n yield rows[0].pop('v'), object()"
    project.job(code, input={"format": "jsonl", "batchSize": size}, tasks={"maxBadRecords": 1})
    assert "{'id': 1, 'v': 'x'}" in project.run("--sequential").fails(1)


def test_a_long_or_deep_record_is_shown_whole(project):
    record = {"deep": [[[[[[[["end"]]]]]]]], "vec": [*[0] * 1200, "odd", 0]}
    project.inputs(json.dumps(record))
    project.job("def mapper(path, row):\n yield 1, sum(row['vec'])", input={"format": "jsonl"})
    assert f"The whole record: {record}" in project.run("--sequential").fails(1)


SLOW_TO_BUFFER = """
import pyarrow
from mrkube.kernel import Activity, seconds_by_activity
class Table:
    def __arrow_c_stream__(self, schema=None):
        before = seconds_by_activity()[Activity.BUFFERING]
        while seconds_by_activity()[Activity.BUFFERING] < before + 0.1:
            pass
        return pyarrow.table({"key": ["a"], "value": [1]}).__arrow_c_stream__(schema)
def mapper(path, line):
    yield Table()
"""


def test_what_guarding_each_record_costs_is_not_taken_for_reading(project):
    project.inputs("a")
    step = {"mapper": "job:mapper", "reducer": "sum"}
    project.job(SLOW_TO_BUFFER, step, tasks={"maxBadRecords": 1})
    project.run("--sequential").ends()
    assert project.report()["steps"][0]["timing"]["slotSeconds"]["buffering for maxBadRecords"]


def test_an_earlier_run_is_not_passed_off_as_the_profile(project):
    project.inputs("a")
    project.job("import time\ndef mapper(path, line):\n time.sleep(0.2)", cache="cache")
    project.run().ends()
    said = project.run("--profile", "--overwrite").ends().stderr
    assert "took" not in said and "no profile; for one, run it with --set cache=null" in said
    assert "took" in project.run("--profile", "--overwrite", "--set", "cache=null").ends().stderr


BUSY = Measures({"shuffle": 1, "reducer job:r": 1}, busy=4, values=100_000, keys=1000)
HEAVY = Measures(values=10_000, heavy_keys=(HeavyKey("0", 8000),), reduced_keys=100)
IDLE = Clock(9000, 80, 60, peak_slots=4)


@pytest.mark.parametrize(
    ("step", "partitions", "measures", "clock", "said"),
    [
        (Step(reducer="job:r"), 1, BUSY, Clock(), "a combiner would shrink"),
        (Step(reducer="job:r", sort_values=True), 1, BUSY, Clock(), None),
        (Step(reducer="job:r"), 1, HEAVY, IDLE, "80% of the values.*add a combiner$"),
        (Step(reducer="job:r", join=True), 1, HEAVY, IDLE, "80% of the values.*in the mapper$"),
        (Step(reducer="sum"), 1, Measures(spilled=10**9), Clock(), "1,000 MB of buckets did not"),
        (Step(reducer="sum"), 1, Measures(reduced_keys=100), IDLE, "idle for 75%.*from 1 to 16"),
        (Step(reducer="job:r"), 16, Measures(reduced_keys=100), IDLE, "look for a slow key"),
        (Step(reducer="job:r"), 8, Measures(reduced_keys=5), IDLE, "look for a slow key"),
        (Step(reducer="job:r"), 4, Measures(reduced_keys=1), IDLE, "too few keys to keep 4 slots"),
        (Step(reducer="sum"), 1, Measures(reduced_keys=100), Clock(900, 8, 6, 4), None),
    ],
)
def test_advice_is_given_only_where_it_would_help(step, partitions, measures, clock, said):
    advice = timing_of(step, True, partitions, measures, {"reduce": clock}).advice
    assert [bool(re.search(said, sentence)) for sentence in advice] == [True] * bool(said)


@pytest.mark.parametrize(
    ("reads_input", "said"), [(True, "cannot be cut"), (False, "that it reads")]
)
def test_advice_on_idle_maps_suits_what_they_read(reads_input, said):
    [advice] = timing_of(Step(), reads_input, 1, Measures(), {"map": IDLE}).advice
    assert said in advice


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


def test_a_member_that_is_copied_counts_only_once_it_is_done(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "all.zip", "w") as archive:
        for number in range(4):
            with archive.open(f"{number}.parquet", "w") as member:
                pyarrow.parquet.write_table(pyarrow.table({"n": range(5000)}), member)
    piece = Piece(0, path.name, str(path), size := path.stat().st_size, "", 0, size)
    reader, input = Reader([piece], tmp_path), Input("parquet")
    shares = [
        max(reader.share_at(Gauge()) for _ in reader.read(file, input))
        for file in reader.files(piece, input)
    ]
    assert shares == pytest.approx([0, 0.25, 0.5, 0.75], abs=0.01)


def test_the_estimate_waits_for_a_task_that_outlasts_the_others():
    story = Story()
    story.submit(maps=4)
    story.join("slow", "quick")
    story.finish("quick", "quick", "quick")
    story.wait(10)
    story.beat("slow", live_progress=(LiveProgress(story.assignments["slow"].attempt.id, 0.2),))
    assert story.scheduler.statuses.of("job").estimate == Estimate(80, 40)


@pytest.mark.parametrize("estimate", [Estimate(5), Estimate(85, 120), Estimate(85, 3, "sampling")])
def test_an_estimate_is_read_back_from_its_text(estimate):
    assert Estimate.parse(str(estimate)) == estimate


def test_the_estimate_of_a_sampling_says_so(project):
    code = (
        "import probe\ndef mapper(path, line):\n if line == 'b': probe.wait('end')\n yield line, 1"
    )
    project.inputs("a", "b")
    project.job(
        code, {"mapper": "job:mapper", "reducer": "sum", "partitioner": "range", "partitions": 2}
    )
    run = project.run()
    wait_for(lambda: "reduces 0/2, sampling 50%" in run.stderr)
    project.allow("end")
    run.ends()
