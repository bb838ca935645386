import os
import shutil

import pytest

from tests.cache.jobs import files_in, result, run, write_manifest, write_pipeline

INPUTS = {"in/0.txt", "in/1.txt", "in/2.txt"}
NOTING = """
import probe

def mapper(path, line):
    probe.note("ran", path)
    yield line, 1
"""


@pytest.fixture
def filled(project):
    write_pipeline(project)
    assert run(project) == {*INPUTS, "scale", "lengths"}
    return project


def why(project):
    (project.probes / "ran").unlink(missing_ok=True)
    said = project.start("cache", "why", "test.yaml").ends().stdout.splitlines()
    assert not project.noted("ran")
    return said


def append(project, name, text):
    project.write(name, (project.folder / name).read_text() + text)


def test_with_nothing_changed_the_output_is_left_alone(project):
    project.inputs("a\n")
    project.job(NOTING, cache="cache")
    run(project)
    before = {path: path.stat().st_ctime_ns for path in [project.out, *project.out.iterdir()]}
    assert why(project) == ["step 1 is reused from the cache"]
    assert not run(project)
    assert "nothing has changed" in project.commands[-1].stderr
    assert {path: path.stat().st_ctime_ns for path in before} == before

    project.inputs("b\n")
    assert "already holds the result" in project.run().fails(2)


def test_an_output_that_has_lost_a_part_is_written_again(filled):
    expected = result(filled)
    next((filled.folder / "out-more").glob("mr-out-*")).unlink()
    assert not run(filled)
    assert result(filled) == expected


def test_an_output_that_has_been_edited_is_written_again(filled):
    expected = result(filled)
    (part := filled.out / "mr-out-0").write_bytes(part.read_bytes()[::-1])
    assert not run(filled)
    assert result(filled) == expected


@pytest.mark.parametrize(
    ("looks", "name", "text"),
    [
        ("open(ROOT + 'in/0.txt').read()", "in/0.txt", "other"),
        ("os.path.exists(ROOT + 'flag')", "flag", ""),
        ("os.path.getsize(ROOT + 'sized')", "sized", "more"),
        ("os.path.getsize(filename=ROOT + 'sized')", "sized", "more"),
        ("os.stat(ROOT + 'sized').st_size", "sized", "more"),
        ("pathlib.Path(ROOT, 'sized').stat().st_size", "sized", "more"),
        ("os.lstat(ROOT + 'sized').st_size", "sized", "more"),
        ("pathlib.Path(ROOT, 'sized').lstat().st_size", "sized", "more"),
        ("[file.stat().st_size for file in os.scandir(ROOT + 'sizes')]", "sizes/a", "more"),
    ],
)
def test_what_one_map_has_looked_at_and_kept_counts_for_all(project, looks, name, text):
    code = f"""
    import functools, os, pathlib
    ROOT = "{project.folder}/"
    look = functools.cache(lambda: {looks})
    def mapper(path, line):
        yield path, look()
    """
    project.inputs("a", "b")
    project.write("sized", "x")
    project.write("sizes/a", "x")
    project.job(code, cache="cache", output={"overwrite": True})
    run(project, "--sequential")
    before = project.lines()[-1]
    project.write(name, text)
    run(project, "--sequential")
    assert project.lines()[-1] != before


def test_the_step_after_a_loop_is_reused_if_other_rounds_give_the_same(project):
    code = """
    import mrkube
    def mapper(path, line):
        yield "n", int(line)
    def down(key, n):
        mrkube.count("left", n - 1)
        yield key, n - 1
    """
    project.write("last.py", NOTING)
    loop = {"mapper": "job:down", "repeat": {"while": "left", "atMost": 9}}
    steps = {"mapper": "job:mapper"}, loop, {"mapper": "last:mapper"}
    project.job(code, *steps, include=["last.py"], cache="cache", output={"overwrite": True})
    for start, ran in ("2", {"n"}), ("3", set()):
        project.inputs(start)
        assert run(project) == ran


def test_variants_whose_argument_is_also_in_the_output_keep_their_own(project):
    project.inputs("a\n")
    code = "def mapper(path, line, *, tag):\n yield line, tag"
    project.job(code, cache="cache", output={"path": "out/${tag}"})
    for tag in "aba":
        run(project, "--arg", f"tag={tag}")
    assert "nothing has changed" in project.commands[-1].stderr


def test_a_new_file_costs_its_own_map_and_all_say_so(filled):
    filled.write("in/00.txt", "e\n")
    sentence = (
        "step count reuses 3 of its maps from the cache, and the rest runs, since in/00.txt is new"
    )
    assert why(filled)[:2] == [
        sentence,
        "step scale is reused as far as the result of step count comes out the same",
    ]
    assert run(filled) == {"in/00.txt", "scale", "lengths"}
    assert sentence in filled.commands[-1].stderr
    assert sentence in (filled.out / "_report.html").read_text()
    assert filled.report()["steps"][0]["cached"] == {"maps": 3, "redoneBecause": "in/00.txt is new"}


def test_a_change_costs_the_steps_that_used_it_and_no_other(filled):
    append(filled, "scale.py", "# edited")
    assert why(filled)[:3] == [
        "step count is reused from the cache",
        "step scale runs, since scale.py has changed",
        "step lengths is reused from the cache",
    ]
    assert run(filled) == {"scale"}
    filled.write("offset.txt", "5")
    assert run(filled) == {"scale"}
    write_manifest(filled, factor=3)
    assert run(filled) == {"scale"}
    append(filled, "count.py", "# Its result is the same.")
    assert run(filled) == INPUTS


def test_a_package_counts_only_for_the_step_that_imports_it(project):
    write_pipeline(project)
    append(project, "lengths.py", "import extra")
    project.write("site-packages/extra.py", "")
    packages = {"PYTHONPATH": str(project.folder / "site-packages")}
    run(project, **packages)
    project.write("site-packages/extra.py", "VERSION = 2")
    assert run(project, **packages) == {"lengths"}


def test_a_file_that_keeps_its_size_and_time_is_still_seen_to_change(filled):
    before = (path := filled.folder / "in/2.txt").stat()
    path.write_text("z\n")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert run(filled) & INPUTS == {"in/2.txt"}


def test_a_small_dataset_is_compared_by_its_contents(project):
    code = f"""
    import pyarrow.dataset
    def mapper(path, line):
        yield pyarrow.dataset.dataset("{project.folder}/rates", format="csv").to_table()
    """
    project.inputs("a")
    before = (path := project.write("rates/a.csv", "value,key\n1,k\n")).stat()
    project.job(code, cache="cache", output={"overwrite": True})
    run(project)
    path.write_text("value,key\n2,k\n")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    run(project)
    assert project.lines() == ["k\t2"]


@pytest.mark.parametrize("lines", [1, 400], ids=["whole", "cut finer"])
def test_a_step_without_a_reducer_keeps_its_maps_when_their_parts_move(project, lines):
    project.inputs(*(f"file {number}\n" * lines for number in range(5)))
    project.job(NOTING, cache="cache", output={"overwrite": True})
    run(project)
    project.write("in/0.new", "first\n" * lines)
    assert run(project) == {"in/0.new"}
    project.job(NOTING, output={"path": "fresh"})
    run(project)
    assert project.parts() == project.parts("fresh")


def test_a_step_that_reads_counters_runs_again_when_they_change(project):
    first = "import mrkube\ndef mapper(path, line):\n mrkube.count('lines')\n yield 0, 0"
    last = "import mrkube\ndef mapper(k, v):\n yield 'lines', mrkube.counters()['lines']"
    project.write("last.py", last)
    steps = {"mapper": "job:mapper", "reducer": "max"}, {"mapper": "last:mapper"}
    project.job(first, *steps, include=["last.py"], cache="cache", output={"overwrite": True})
    for count in 1, 2:
        project.inputs("x\n" * count)
        run(project)
        assert project.lines() == [f"lines\t{count}"]


def test_skipped_records_are_reported_again_and_held_to_the_limit(project):
    code = NOTING.replace("yield line", "yield int(line)")
    project.inputs("1\nbad\n")
    project.job(code, cache="cache", output={"overwrite": True}, tasks={"maxBadRecords": 1})
    run(project)
    skipped = project.report()["skipped"]
    project.write("in/1.txt", "2\n")
    assert run(project) == {"in/1.txt"}
    assert project.report()["skipped"] == skipped != []
    project.job(code, cache="cache", output={"overwrite": True})
    assert "ValueError" in project.run().fails(1)


def test_a_loop_keeps_its_last_round_alone(project):
    code = NOTING + "\ndef double(key, value):\n probe.note('ran', 'round')\n yield key, 2 * value"

    def run_loop(rounds, edit=""):
        project.write("last.py", f"def mapper(key, value):\n yield key, value{edit}")
        loop = {"mapper": "job:double", "reducer": "sum", "repeat": {"atMost": rounds}}
        steps = {"mapper": "job:mapper"}, loop, {"mapper": "last:mapper"}
        project.job(code, *steps, include=["last.py"], cache="cache", output={"overwrite": True})
        run(project)
        return project.noted("ran"), project.lines()

    project.inputs("a\n")
    assert run_loop(4) == (["in/0.txt", *["round"] * 4], ["a\t16"])
    assert len(list(project.folder.glob("cache/*/step2.*.part.*"))) == 1
    assert run_loop(4, " + 1") == ([], ["a\t17"])
    assert run_loop(6) == (["round"] * 2, ["a\t64"])
    assert run_loop(2)[1] == ["a\t4"]


def test_a_resumed_run_knows_what_its_reused_maps_had_read(project):
    code = "import os\ndef mapper(path, line):\n yield line, os.environ['TAG']"
    steps = {"mapper": "job:mapper"}, {"mapper": "last:mapper"}
    project.inputs("a\n", "b\n")
    project.job(code, *steps, include=["last.py"], cache="cache", output={"overwrite": True})
    project.write("last.py", good := "def mapper(key, value):\n yield key, value")
    run(project, TAG="old")
    (project.folder / "in/1.txt").unlink()
    project.write("last.py", "def mapper(key, value):\n raise ValueError")
    project.run(TAG="old").fails(1)
    project.write("last.py", good)
    run(project, TAG="new")
    assert project.lines() == ["a\tnew"]


def test_a_failed_run_keeps_its_finished_steps_for_a_run_with_more_files(project):
    write_pipeline(project)
    good = (project.folder / "lengths.py").read_text()
    append(project, "lengths.py", "    raise ValueError")
    project.run().fails(1)
    project.write("lengths.py", good)
    project.write("in/3.txt", "e\n")
    assert run(project) == {"in/3.txt", "scale", "lengths"}


def test_each_damaged_copy_costs_time_alone_and_is_replaced(filled):
    expected = result(filled)
    for path in filled.folder.glob("cache/*/*"):
        if ".record." not in path.name and path.name != "index":
            path.write_bytes(path.read_bytes()[::-1])
    shutil.rmtree(filled.out)
    assert run(filled) >= INPUTS
    assert result(filled) == expected
    assert "were gone or damaged" in filled.commands[-1].stderr
    shutil.rmtree(filled.out)
    assert not run(filled)


def test_a_cache_that_is_full_or_cannot_be_written_only_warns(project, small_disk):
    project.inputs("".join(f"{number:0999}\n" for number in range(10_000)))
    code = "def mapper(path, line):\n yield line, 1"
    project.job(code, cache=str(small_disk), output={"overwrite": True})
    assert "No space left" in project.run().ends().stderr
    assert len(project.lines()) == 10_000
    assert "warning: cannot read the cache in2" in (
        project.run("--cache", project.write("in2", "").name).ends().stderr
    )


def test_it_does_not_grow_with_the_edits_and_the_outputs_of_one_job(filled):
    def copies():
        return [path for path in files_in(filled.folder / "cache") if path.name != "label"]

    before = len(copies())
    for day in range(2):
        filled.write("in/0.txt", f"day {day}\n")
        write_manifest(filled, out=f"out{day}", name=f"test-{day}")
        assert run(filled, job=f"test-{day}.yaml") & INPUTS == {"in/0.txt"}
    assert len(copies()) == before


def test_two_jobs_share_it_at_the_same_time_and_keep_their_own(filled):
    for name, factor in ("three", 3), ("four", 4):
        write_manifest(filled, factor, out=name, name=name)
    (filled.probes / "ran").unlink()
    for each in [filled.run(job=f"{name}.yaml") for name in ("three", "four")]:
        each.ends()
    assert set(filled.noted("ran")) == {"scale"}
    assert result(filled, "three") != result(filled, "four")
    for name in "three", "four", "test":
        assert not run(filled, job=f"{name}.yaml")


def test_ls_and_prune_touch_only_its_own_files(filled):
    (home,) = (filled.folder / "cache").iterdir()
    foreign = [filled.write("cache/notes.txt", "mine"), filled.write(home / "notes.txt", "mine")]
    newer = home.with_name("job-" + "0" * 12 + "-" + "0" * 12)
    foreign.append(filled.write(newer / "index", f"mrkube cache 2 {'0' * 64}\n"))
    foreign.append(filled.write(newer / f"count.0.map.{'0' * 64}", ""))

    def cache(*words):
        rows = filled.start("cache", *words, "cache").ends().stdout.splitlines()[1:]
        return [row.split()[2] for row in rows]

    assert cache("ls") == ["count", "scale", "lengths", "write-scale"]
    assert cache("prune", "--older-than", "1h") == cache("prune", "--max-size", "1Mi") == []
    assert cache("prune", "--step", "scale") == ["scale"]
    assert run(filled) == {"scale"}
    assert len(cache("prune", "--max-size", "0")) == 4
    assert files_in(filled.folder / "cache") == sorted(foreign)


@pytest.mark.parametrize(("cache", "other"), [("in/cache", "input in"), ("out/c", "output out")])
def test_it_needs_a_folder_of_its_own(project, cache, other):
    project.inputs("a\n")
    project.job(NOTING, cache=cache)
    assert f"the cache {cache} overlaps the {other}" in project.run().fails(2)
