from pathlib import Path

import pytest

from mrkube import manifest, spec
from mrkube.manifest import Overrides, yaml
from mrkube.model import JobError
from mrkube.plan.job import compile_job

EXAMPLE = (Path(__file__).parents[2] / "examples/wordcount.yaml").read_text()


@pytest.fixture
def load(tmp_path):
    def load(content, name="job.yaml", **overrides):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        loaded = manifest.load(tmp_path / name, Overrides(**overrides))
        return spec.validate_json(manifest.submission(loaded).manifest)

    return load


@pytest.mark.parametrize(
    ("text", "value"),
    [
        *[("2024-01-02", "2024-01-02"), ("12:30", "12:30"), ("=", "="), ("'1'", "1"), ("~", None)],
        *[("yes", True), ("n", False), ("Off", False), ("010", 8), ("0o10", 8), ("0x10", 16)],
        *[("1_000", 1000), ("1e3", 1000), ("2.0", 2), (".5", 0.5), ("09", 9), ("1.2.3", "1.2.3")],
        ("{1: a, on: b}", {"1": "a", "true": "b"}),
        ("{<<: {a: 1, b: 1}, b: 2}", {"a": 1, "b": 2}),
    ],
)
def test_yaml_means_what_it_means_to_kubectl(text, value):
    assert repr(yaml.load_documents(f"x: {text}".encode())) == repr([{"x": value}])


@pytest.mark.parametrize(
    "saved",
    [
        EXAMPLE.replace("\n", "\r\n"),
        EXAMPLE.encode("utf-8-sig"),
        EXAMPLE.encode("utf-16"),
        f"---\nkind: Secret\n---\n{EXAMPLE}---\n",
        f"{EXAMPLE}  tasks:\nstatus: {{}}\n",
    ],
    ids=["crlf", "bom", "utf-16", "with other objects", "empty sections"],
)
def test_a_manifest_as_people_save_it_is_the_same_job(load, saved):
    assert load(saved).spec == load(EXAMPLE).spec


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("reducer:", "reduce:", r"spec.steps\[0\]: unknown field 'reduce'; did you mean reducer"),
        ("claimName", "claim_name", "did you mean claimName"),
        ("job:words", "words", r"mapper: 'words' must be module:function"),
        ("sum", "average", "or sum or min"),
        ("sum", "sum\n      combiner: job:words", "sum combines by itself"),
        ("reducer: sum", "partitions: 3", "partitions needs a reducer"),
        ("sum", "sum\n      partitions: 0", "partitions should be greater than or equal to 1"),
        ("sum", "sum\n      partitions: '3'", "partitions should be a valid integer"),
        ("sum", "sum\n      reducer: max", "(?s)reducer is given twice.*line 17"),
        ("path: out/wordcount", "path: 2024", "put it in quotes"),
        ("path: out/wordcount", "separator: ' '", "spec.output.path is required"),
        ("name: wordcount", "name: Word_Count", "metadata.name may have only lower-case"),
        ("job.py: |", "../job.py: |", "must be a relative name"),
        ("  paths:", "  encoding: utf-9\n    paths:", "'utf-9' is no text encoding"),
        ("  paths:", "  encoding: hex\n    paths:", "'hex' is no text encoding"),
        ("  paths:", "  encodingErrors: skip\n    paths:", "'skip' is no handler"),
        ("  paths:", "  splitSize: 64MB\n    paths:", "'64MB' is not a quantity"),
        ("  steps:", "\tsteps:", "(?s)not valid YAML.*line 14"),
        ("v1alpha1", "v1", "apiVersion should be 'mrkube.io/v1alpha1'"),
        (EXAMPLE, "", "must hold one MapReduceJob, and holds 0"),
    ],
    ids=range(20),
)
def test_a_mistake_is_named(load, old, new, complaint):
    with pytest.raises(JobError, match=complaint):
        load(EXAMPLE.replace(old, new))


def test_the_command_line_overrides_the_manifest(load, tmp_path):
    (tmp_path / "stop.txt").write_text("the\n")
    options = {"inputs": ["a"], "output": "b", "partitions": 7, "overwrite": True}
    job = load(EXAMPLE, files=[tmp_path / "stop.txt"], **options).spec
    assert (job.input.paths, job.output.path, job.output.overwrite) == (["a"], "b", True)
    assert (job.steps[0].partitions, job.files["stop.txt"]) == (7, "the\n")


def test_a_file_that_is_no_text_is_added_as_it_is(load, tmp_path):
    (tmp_path / "model").write_bytes(b"\xff\0")
    assert load(EXAMPLE, files=[tmp_path / "model"]).spec.binary_files == {"model": "/wA="}


def test_env_is_expanded_as_in_a_pod(load):
    env = """  env:
    - {name: A, value: a}
    - {name: SECRET, valueFrom: {secretKeyRef: {name: s, key: k}}}
    - {name: B, value: "$(A) $$(A) $(C)"}
"""
    assert compile_job(load(EXAMPLE + env), "id", "/").env == {"A": "a", "B": "a $(A) $(C)"}


@pytest.mark.parametrize(("name", "resumes"), [("TAG", False), ("AWS_SESSION_TOKEN", True)])
def test_a_changed_variable_is_other_work_unless_it_is_a_credential(load, name, resumes):
    jobs = [load(f"{EXAMPLE}  env: [{{name: {name}, value: {value}}}]") for value in "ab"]
    old, new = (compile_job(job, "id", "/").environment for job in jobs)
    assert (old == new) == resumes


def test_aliases_that_stand_for_gigabytes_are_refused(load):
    levels = [f"    a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]" for n in range(12)]
    with pytest.raises(JobError, match="larger than the limit"):
        load("\n".join([f"{EXAMPLE}  args:", f"    a0: &a0 {'x' * 1000}", *levels]))


def test_a_script_is_one_step_and_is_not_run_to_find_out(load):
    code = "raise SystemExit\nfrom x import combiner\ndef mapper(p, r): ...\nreducer = make()\n"
    job = load(code, "My job.v2.py", inputs=["a"], output="b")
    (step,) = job.spec.steps
    assert (job.metadata.name, list(job.spec.files)) == ("my-job-v2", ["My_job_v2.py"])
    assert [step.mapper, step.combiner, step.reducer] == [
        f"My_job_v2:{role}" for role in ("mapper", "combiner", "reducer")
    ]


@pytest.mark.parametrize("line", ["reducer = 'sum'\ncombiner = None", "reducer = sum"])
def test_a_script_may_name_a_built_in_reducer(load, line):
    job = load(f"def mapper(p, r): ...\n{line}", "a.py", inputs=["a"], output="b")
    assert job.spec.steps[0].reducer == "sum"


def test_a_script_keeps_its_text_whatever_its_encoding(load):
    code = "#!/bin/python\n# coding: latin-1\nmapper = str('é')\n"
    job = load(code.encode("latin-1"), "a.py", inputs=["a"], output="b")
    exec(job.spec.files["a.py"].encode(), names := {})
    assert names["mapper"] == "é"


@pytest.mark.parametrize(
    ("code", "complaint"),
    [
        ("def map(p, r): ...", "has no mapper"),
        ("from lib import *\ndef mapper(p, r): ...", "may hide a reducer"),
        ("def mapper(p, r): ...\ndef reduce(k, v): ...", "has reduce but no reducer"),
        ("\ndef mapper(p, r)", "not valid Python.*line 2"),
    ],
)
def test_a_mistake_in_a_script_is_named(load, code, complaint):
    with pytest.raises(JobError, match=complaint):
        load(code, "a.py", inputs=["a"], output="b")
