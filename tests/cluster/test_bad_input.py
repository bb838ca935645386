"""Each mistake gets one clear message, from kubectl or in the job's status, and leaves no part."""

import pytest

from tests.cluster.jobs import parts_in
from tests.cluster.kind import CommandFailed, until


def failure_of(job):
    job.apply()
    condition = job.wait()
    assert (condition["type"], job.status()["phase"]) == ("Failed", "Failed")
    assert not parts_in(job.output)
    until("the job's pods and all else to go", lambda: not job.children(), 40)
    return condition["reason"], condition["message"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"worker": 2}, 'unknown field "spec.worker"'),
        ({"workers": 0}, "spec.workers"),
        ({"steps": []}, "spec.steps"),
        ({"output": None}, "spec.output: Required"),
        ({"input": {"paths": ["a"], "format": "xml"}}, "spec.input.format"),
        ({"resources": {"limits": {"memory": "1GB"}}}, "spec.resources.limits.memory"),
    ],
    ids=["unknown", "range", "empty", "missing", "choice", "quantity"],
)
def test_the_schema_refuses(job, change, message):
    job.spec |= change
    with pytest.raises(CommandFailed, match=message):
        job.apply()


def test_the_schema_refuses_a_long_name(new_job):
    with pytest.raises(CommandFailed, match=r"metadata\.name: Too long"):
        new_job("x" * 64).apply()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"steps": [{"mapper": "words"}]}, "spec.steps[0].mapper: 'words' must be module:function"),
        ({"claimName": None}, "spec.claimName is required"),
        ({"resources": {"limits": {"memory": "64Mi"}}}, "at least 128Mi"),
        ({"resources": {"limits": {"cpus": 1}}}, "resources.limits[cpus]"),
        ({"envFrom": [{"secret": {"name": "keys"}}]}, "envFrom[0].secret"),
    ],
    ids=["function", "claim", "memory", "resource", "env"],
)
def test_the_operator_refuses(job, change, message):
    job.spec |= change
    reason, text = failure_of(job)
    assert reason == "InvalidJob"
    assert message in text
    assert not job.output.exists()


def test_a_pattern_that_matches_nothing(job):
    job.spec["input"]["paths"].append("nowhere/*.txt")
    reason, message = failure_of(job)
    assert reason == "InputNotFound"
    assert "nowhere/*.txt" in message


def test_a_missing_function(job):
    job.spec["steps"][0]["mapper"] = "mit:absent"
    reason, message = failure_of(job)
    assert reason == "FunctionNotFound"
    assert "absent" in message


def test_undecodable_bytes(job):
    (job.folder / "books/latin.txt").write_bytes("café au lait".encode("latin-1"))
    reason, message = failure_of(job)
    assert reason == "BadRecord"
    assert "latin.txt" in message
    assert "encoding" in message


def test_an_exception_in_one_reduce(job):
    job.spec["files"]["job.py"] = (
        "def mapper(path, text):\n"
        "    yield from ((number, 1) for number in range(100))\n"
        "def reducer(key, values):\n"
        "    yield key, 1 / (key - 99)\n"
    )
    job.spec["steps"][0] |= {"mapper": "job:mapper", "reducer": "job:reducer"}
    reason, message = failure_of(job)
    assert reason == "UserCodeError"
    assert "ZeroDivisionError" in message
    assert "yield key, 1 / (key - 99)" in message


def test_an_existing_result_is_kept(job, expected):
    job.apply()
    job.result()
    report = job.report()
    job.delete()
    job.apply()

    condition = job.wait()
    assert (condition["type"], condition["reason"]) == ("Failed", "OutputExists")
    assert "overwrite" in condition["message"]
    assert (parts_in(job.output), job.report()) == (expected, report)


def test_a_coordinator_that_cannot_start(job):
    job.spec["env"] = [{"name": "PYTHONHOME", "value": "/nowhere"}]
    job.spec["workers"] = 1
    reason, message = failure_of(job)
    assert reason == "KeepsRestarting"
    assert "Fatal Python error" in message
