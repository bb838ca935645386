"""How a project's code reaches the tasks."""

import json
from textwrap import dedent

import pytest
import yaml

import mrkube
from mrkube.model import JobError, Reason
from tests.pipelines.jobs import SEQUENTIAL, pairs

QUALITY = """
from importlib.resources import files
from . import text

def check(path, line):
    yield text.loud(line), files("corpus").joinpath("data/tag.txt").read_text()
"""
LISTING = """
import os

def mapper(path, line):
    for folder, folders, names in os.walk("corpus"):
        yield from ((f"{folder}/{name}", 1) for name in names if "__pycache__" not in folder)
"""
STEP = {"mapper": "corpus.quality:check"}
JSONL = {"format": "jsonl"}


@pytest.fixture
def project(project):
    project.inputs("a")
    project.write("src/corpus/__init__.py", "")
    project.write("src/corpus/quality.py", QUALITY)
    project.write("src/corpus/text.py", "loud = str.upper")
    project.write("src/corpus/data/tag.txt", "\ufefftag")
    return project


def sent(command):
    return yaml.safe_load(command.ends().stdout)["spec"]


def test_an_included_package_is_imported_under_its_last_name(project):
    project.job("", STEP, include=["src/corpus/"], output=JSONL)
    project.run().ends()
    assert pairs(project) == [("A", "tag")]


@pytest.mark.parametrize("way", ["include", "--file"])
def test_submit_packs_a_folder_without_caches_and_hidden_files(project, way):
    for clutter in ".env", ".git/HEAD", "__pycache__/text.cpython-311.pyc", "old.pyc":
        project.write(f"src/corpus/{clutter}", "secret")
    project.write("src/corpus/_table.bin", b"\xff\0")
    project.job("", STEP, files={}, include=["src/corpus"] if way == "include" else None)
    options = ["--file", "src/corpus"] if way == "--file" else []
    spec = sent(project.start("submit", "test.yaml", "--dry-run", *options))
    assert not spec.get("include")
    names = "__init__.py", "data/tag.txt", "quality.py", "text.py"
    assert sorted(spec["files"]) == [f"corpus/{name}" for name in names]
    assert spec["binaryFiles"] == {"corpus/_table.bin": "/wA="}


def test_unpacked_code_is_read_from_where_the_inputs_start(project):
    """The coordinator gets the manifest as it does after `kubectl apply`."""
    project.write("src/corpus/.env", "secret")
    steps = {"mapper": "job:mapper", "name": "names"}, STEP | {"from": ["again"]}
    more = [{"name": "again", "paths": ["in"]}]
    outputs = [{"from": "names", "path": "names", **JSONL}]
    project.job(
        LISTING, *steps, include=["src/corpus"], output=JSONL, moreInputs=more, moreOutputs=outputs
    )
    code = """if True:
        import json
        from mrkube.local.sequential import run_sequentially
        run_sequentially(json.load(open("test.yaml")), lambda status: None).raise_if_failed()
    """
    assert project.python(code).returncode == 0
    assert pairs(project) == [("A", "tag")]
    names = "__init__.py", "data/tag.txt", "quality.py", "text.py"
    assert sorted(pairs(project, "names")) == [(f"corpus/{name}", 1) for name in names]


@pytest.mark.parametrize(
    ("spec", "said"),
    [
        ({}, "there is no module corpus.quality; add src/corpus to include"),
        ({"include": ["corpus"]}, "corpus, which the job is to bring along, is not in"),
        ({"include": ["."]}, ". has no last name"),
        ({"include": ["src/corpus"], "files": {"corpus": ""}}, "would be called 'corpus'"),
        ({"include": ["src/corpus", "other/corpus"]}, "would be called 'corpus'"),
        ({"include": ["src/corpus", "big"]}, "above the limit of 16 MiB; move large data out of"),
    ],
    ids=json.dumps,
)
def test_a_mistake_in_include_is_explained(project, spec, said):
    project.write("other/corpus/extra.py", "")
    project.write("big/model", bytes(17 << 20))
    project.job("", STEP, **spec)
    assert said in project.run(SEQUENTIAL).fails(2)


def test_a_script_brings_the_modules_beside_it_that_it_imports(project):
    project.write("src/unused.py", "raise SystemExit")
    project.write("src/helper.py", "from corpus.text import loud")
    project.write("src/job.py", "def mapper(_, line):\n import helper\n yield helper.loud(line), 1")
    project.run("in", "-o", "out", job="src/job.py").ends()
    assert project.lines() == ["A\t1"]
    spec = sent(project.start("submit", "src/job.py", "in", "-o", "out", "--dry-run"))
    assert {"job.py", "helper.py", "corpus/text.py"} <= spec["files"].keys()
    assert "unused.py" not in spec["files"]


@pytest.mark.parametrize(
    ("code", "step", "files", "module"),
    [
        ("", STEP, {}, "corpus.quality"),
        ("def mapper(path, line):\n from corpus import text", None, {}, "corpus"),
        ("", STEP, {"corpus/__init__.py": "", "corpus/quality.py": QUALITY}, "corpus.text"),
    ],
)
def test_submit_refuses_a_job_that_needs_a_module_it_would_not_send(
    project, code, step, files, module
):
    project.job("", step or {"mapper": "job:mapper"}, files={"job.py": code, **files})
    said = project.start("submit", "test.yaml", "--dry-run").fails(2)
    assert f"needs the module {module}," in said and "add src/corpus to include" in said


def test_submit_sees_a_module_on_the_import_path_too(project):
    project.write("elsewhere/helper.py", "")
    project.job("import helper\ndef mapper(path, line): pass")
    said = project.start("submit", "test.yaml", "--dry-run", PYTHONPATH="elsewhere").fails(2)
    assert "add elsewhere/helper.py to include" in said


@pytest.mark.parametrize("spec", [{"image": "ours:1"}, {"requirements": ["Corpus==1"]}], ids=str)
def test_submit_lets_a_job_go_that_may_have_the_module_in_another_way(project, spec):
    project.write("yaml/notes.py", "")
    project.job("import yaml, json, mrkube, unheard_of, corpus\ndef mapper(a, b): pass", **spec)
    command = project.start("submit", "test.yaml", "--dry-run").ends()
    assert ("unless the workers have it" in command.stderr) == ("image" in spec)


DRIVER = """
import mrkube
from corpus.quality import check

def lengths(key, value, *, extra):
    yield key, len(value) + extra

job = {
    "apiVersion": "mrkube.io/v1alpha1",
    "kind": "MapReduceJob",
    "metadata": {"name": "driven"},
    "spec": {"steps": [{"mapper": check}, {"mapper": lengths, "reducer": sum}]},
}
"""


@pytest.mark.parametrize("how", ["memory='512Mi'", "sequential=True"])
def test_run_takes_functions_and_the_commands_options(project, how):
    options = "inputs='in', output='out', output_format='jsonl', args={'extra': 1}"
    call = f"assert mrkube.run(job, {options}, {how})['name'] == 'driven'"
    project.write("src/driver.py", f"{DRIVER}if __name__ == '__main__':\n {call}")
    assert project.script("src/driver.py").returncode == 0
    assert pairs(project) == [("A", 4)]


def test_a_driver_that_a_worker_would_run_again_is_refused(project, capfd):
    project.write("src/driver.py", DRIVER + "mrkube.run(job, inputs='in', output='out')")
    assert project.script("src/driver.py").returncode == 1
    assert 'put that call under `if __name__ == "__main__":`' in capfd.readouterr().err


def test_submit_from_python_gives_what_the_command_does(project, monkeypatch):
    monkeypatch.chdir(project.folder)
    job = project.job("", STEP, include=["src/corpus"])
    options = "--name", "other", "--claim", "data", "--workers", 3, "--memory", "1Gi", "-n", "team"
    command = project.start("submit", job, "more", "-o", "there", "--dry-run", *options)
    text = mrkube.submit(
        job,
        inputs=["more"],
        output="there",
        name="other",
        claim="data",
        workers=3,
        memory="1Gi",
        namespace="team",
        dry_run=True,
    )
    assert text == command.ends().stdout and "corpus/quality.py" in text


def test_a_function_that_workers_cannot_import_is_refused():
    def inner(path, line):
        yield line, 1

    for function in inner, lambda path, line: ():
        with pytest.raises(JobError, match="define it with def at the top level") as refusal:
            mrkube.run({"spec": {"steps": [{"mapper": function}]}})
        assert refusal.value.reason is Reason.INVALID_JOB
    with pytest.raises(TypeError, match="'ouput'"):
        mrkube.run({}, ouput="out")


def test_a_scripts_module_with_the_name_of_one_of_pythons_comes_too(project):
    project.write("statistics.py", "def mean(numbers): return 'mine'")
    project.write("json/notes.py", "")
    code = "import json, statistics\ndef mapper(_, line): yield line, statistics.mean([1])"
    project.run("in", "-o", "out", job=project.write("job.py", code)).ends()
    assert project.lines() == ["a\tmine"]


def test_submit_takes_no_module_for_needed_that_tasks_would_not_miss(project):
    project.write("dev.py", "")
    project.write("redis/setup_keys.py", "")
    code = (
        "import redis, corpus.text\ndef mapper(a, b): pass\nif __name__ == '__main__': import dev"
    )
    project.job(code)
    assert not project.start("submit", "test.yaml", "--dry-run", "--file", "src").ends().stderr


def test_an_index_among_the_requirements_does_not_excuse_an_unsent_module(project):
    project.job("", STEP, requirements=["--extra-index-url https://example.com/simple", "torch"])
    assert "needs the module corpus" in project.start("submit", "test.yaml", "--dry-run").fails(2)


def test_two_folders_of_one_name_are_not_merged(project):
    project.write("v2/corpus/more.py", "")
    project.job("", STEP)
    said = project.run("--file", "src/corpus", "--file", "v2/corpus").fails(2)
    assert "would both be called corpus" in said


@pytest.mark.parametrize(
    ("top", "guarded"), [("LEAST = 0", "LEAST = 5"), ("LEAST = len(sys.argv)", "pass")]
)
def test_a_global_that_a_worker_would_see_differently_is_refused(project, capfd, top, guarded):
    code = f"""
        import mrkube, sys
        {top}
        def least(): return LEAST
        def mapper(path, line): yield line, least()
        if __name__ == "__main__":
            {guarded}
            mrkube.run({{"spec": {{"steps": [{{"mapper": mapper}}]}}}})
    """
    assert project.script(project.write("driver.py", dedent(code))).returncode == 1
    assert "mapper uses the global LEAST" in capfd.readouterr().err


@pytest.mark.parametrize(
    ("keywords", "said"),
    [
        ({"workers": -1}, "workers must be 1 or more"),
        ({"inputs": []}, "inputs is empty"),
        ({"args": {"tags": {1}}}, "it holds {1}, which is not JSON"),
    ],
)
def test_a_keyword_that_makes_no_sense_is_refused(project, keywords, said):
    with pytest.raises(JobError) as refusal:
        mrkube.run(project.job("", STEP), **keywords)
    assert said in refusal.value.message
