"""Files in storage that appear in the working folder, and advice for code that expects others."""

import json

import pytest

from tests.pipelines.jobs import SEQUENTIAL, pairs, run
from tests.project import wait_for

LOOK_UP = """
import os, probe

def mapper(path, line):
    probe.note("copies", os.path.realpath("table.txt"))
    yield line, [open(name).read() for name in ("table.txt", "deep/model/_v/.a", "deep/model/b")]
"""
SIDE = {"table.txt": "lists/${day}.txt", "deep/model": "models/m"}


@pytest.fixture
def project(project):
    project.inputs(*"abcd")
    for name in "lists/monday.txt", "models/m/_v/.a", "models/m/b":
        project.write(name, name[-1])
    return project


def test_files_and_folders_appear_whole_and_each_worker_has_one_copy(project):
    options = "--workers", 1, "--arg", "day=monday"
    run(project, LOOK_UP, sideInputs=SIDE, options=options).ends()
    assert pairs(project) == [(line, ["t", "a", "b"]) for line in "abcd"]
    [copy] = set(project.noted("copies"))
    assert copy.startswith(str(project.scratch.resolve())) and copy.endswith("/table.txt")
    assert project.report()["warnings"] == []


def test_a_command_has_them_too(project):
    step = {"streaming": {"mapper": "cat table.txt; echo"}}
    project.job("", step, sideInputs={"table.txt": "lists/monday.txt"})
    project.run().ends()
    assert project.lines() == ["t"] * 4


@pytest.mark.parametrize(
    "deed", ["os.chmod('t', 0o644); open('t', 'a').write('!')", "os.remove('t')"]
)
def test_a_task_that_changes_one_fails_and_the_original_stays(project, deed):
    code = f"import os\ndef mapper(path, line):\n {deed}\n yield line, 1"
    said = run(project, code, sideInputs={"t": "lists/monday.txt"}).fails(1)
    assert "the side input t is read-only" in said
    assert (project.folder / "lists/monday.txt").read_text() == "t"


def test_a_change_in_mid_run_fails_the_job_before_two_versions_mix(project):
    code = "import probe\ndef mapper(_, line):\n probe.wait('go')\n yield line, open('t').read()"
    command = run(project, code, sideInputs={"t": "lists/monday.txt"}, options=("--workers", 1))
    wait_for(lambda: project.notes("at-go"))
    project.write("lists/monday.txt", "newer")
    project.processes("worker")[0].kill()
    assert "lists/monday.txt changed or went away while the job ran" in command.fails(1)


@pytest.mark.parametrize(
    ("side", "said"),
    [
        ({"t": "nowhere"}, "the side input nowhere is missing or empty"),
        ({"t": "."}, "the side input . overlaps the output out"),
        ({"../t": "lists"}, "must be a relative name"),
        ({"job.py": "lists"}, "would be called 'job.py'"),
        ({"t": "lists", "t/u": "lists"}, "'t/u' is inside another"),
    ],
    ids=json.dumps,
)
def test_a_mistake_is_refused_before_any_work(project, side, said):
    assert said in run(project, LOOK_UP, sideInputs=side).fails(2)


HINT = "give it to them with sideInputs: {lists/monday.txt: lists/monday.txt}"


@pytest.mark.parametrize(
    "deed",
    [
        "open('lists/monday.txt')",
        "__import__('pyarrow').memory_map('lists/monday.txt')",
        "__import__('sqlite3').connect('lists/monday.txt')",
    ],
)
def test_a_task_that_fails_for_a_file_where_the_command_was_called_is_told(project, deed):
    assert HINT in run(project, f"def mapper(path, line):\n yield {deed}").fails(1)


def test_so_is_a_command(project):
    assert HINT in run(project, "", {"streaming": {"mapper": "cat lists/monday.txt"}}).fails(1)


def test_so_is_a_task_that_goes_on_without_the_file(project):
    code = "import os\ndef mapper(path, line):\n yield line, os.path.exists('lists/monday.txt')"
    assert run(project, code).ends().stderr.count(HINT) == 1


def test_a_file_that_is_nowhere_or_an_input_gets_no_such_advice(project):
    assert "sideInputs" not in run(project, "def mapper(p, line):\n open('no.txt')").fails(1)
    assert "set format: path" in run(project, "def mapper(path, line):\n open(path)").fails(1)


@pytest.mark.parametrize(
    "step", [{"mapper": "job:mapper"}, {"streaming": {"mapper": "tee rejects-$$"}}], ids=str
)
def test_a_task_that_leaves_files_is_told_of_side_outputs(project, step):
    project.job("def mapper(path, line):\n open(f'rejects-{line}', 'w').close()", step)
    project.run(SEQUENTIAL).ends()
    [warning] = project.report()["warnings"]
    assert warning.startswith("step 1 left files such as rejects-") and "sideOutputs" in warning


@pytest.mark.parametrize(
    ("deed", "said"),
    [
        ("[*pathlib.Path('lists').glob('*')]", "with sideInputs: {lists: lists}"),
        ("open('own/rejects', 'w').close()", "left files such as own/rejects"),
        ("open('model/_v/new', 'w').close()", "left files such as model/_v/new"),
        ("open('models/rejects', 'w')", "has no models. They read other files through sideInputs"),
    ],
)
def test_the_same_goes_for_folders(project, deed, said):
    files = {"job.py": f"import pathlib\ndef mapper(path, line):\n {deed}", "own/a": ""}
    project.job("", {"mapper": "job:mapper"}, files=files, sideInputs={"model": "models/m"})
    (command := project.run(SEQUENTIAL)).process.wait()
    assert said in command.stderr
