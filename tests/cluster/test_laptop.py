"""Files go in and a result comes out, for someone who has only the `edit` role."""

import json
import random
import shutil

import pytest

from tests.cluster.kind import until
from tests.page.asking import get
from tests.project import wait_for

CODE = """
def mapper(path, line):
    yield int(line), 1
reducer = "sum"
"""


@pytest.fixture
def editor(kind, project, account):
    """Starts the command as that user."""
    shutil.rmtree(kind.data / "laptop", ignore_errors=True)
    config = str(account("editor"))
    yield lambda *words: project.start(*words, KUBECONFIG=config)
    kind.delete_jobs("laptop")


def helpers(kind):
    return kind.kubectl(
        "get", "jobs,pods", "--selector=app.kubernetes.io/component=helper", "-oname"
    )


def page_of(ui):
    address = wait_for(lambda: ui.stdout, 60).strip()
    snapshot = json.loads(get(f"{address}snapshot.json").body)
    ui.process.terminate()
    ui.ends(130)
    return snapshot


def test_a_job_from_start_to_result(kind, project, editor):
    project.write("laptop.py", CODE)
    project.write("in/a $(b)", "7\nseven\n")
    submit = "submit", "laptop.py", "laptop/in", "-o", "laptop/out", "--claim", "data", "--wait"
    editor("cp", "in", "data:laptop/").ends()
    assert "ValueError" in editor(*submit).fails(1)
    ui = editor("ui", "laptop")
    assert "it is Failed" in editor("cat", "--job", "laptop").fails(2)
    assert "ValueError" in page_of(ui)["failure"]["message"]

    project.write("mended", "7\n7\n")
    editor("cp", "mended", "data:laptop/in/a $(b)").ends()
    assert "--claim" in editor(*submit[:5], "--replace").fails(2)
    assert kind.get("mrj", "laptop")["status"]["phase"] == "Failed"
    editor(*submit, "--replace").ends()
    kind.kubectl("wait", "mrj/laptop", "--for=jsonpath={.status.completionTime}")
    cat, fetch = editor("cat", "--job", "laptop"), editor("cp", "data:laptop/out/mr-*", "got")
    assert cat.ends().stdout == "7\t2\n"
    fetch.ends()
    assert (project.folder / "got/mr-out-0").read_text() == "7\t2\n"
    assert helpers(kind) == ""


def test_bytes_arrive_whole_and_mistakes_are_explained(kind, project, editor):
    data = random.Random(0).randbytes(30 << 20)
    (project.folder / "big").write_bytes(data)
    editor("cp", "big", "data:laptop/big").ends()
    back = editor("cp", "data:laptop/big", "back")
    mistakes = {
        "no file or folder laptop/absent": (editor("cp", "data:laptop/absent", "."), 1),
        "laptop/big": (editor("cp", "big", "data:laptop/big/inside"), 1),
        "no claim absent": (editor("cp", "big", "absent:"), 2),
    }
    for words, (command, status) in mistakes.items():
        assert words in command.fails(status)
    back.ends()
    assert (project.folder / "back").read_bytes() == data
    assert helpers(kind) == ""


def test_an_interrupted_copy_leaves_nothing(kind, project, editor):
    with (project.folder / "huge").open("wb") as file:
        file.truncate(20 << 30)
    copy = editor("cp", "huge", "data:laptop/huge")
    until("the copy to begin", lambda: list(kind.data.glob("laptop/*")))
    copy.process.terminate()
    copy.ends(130)
    assert (helpers(kind), list(kind.data.glob("laptop/*"))) == ("", [])


def test_a_namespace_that_no_operator_serves_is_named(kind, project, mrkube):
    project.write("laptop.py", CODE)
    there = "--namespace", "kube-node-lease"
    try:
        submitted = mrkube(
            "submit", "laptop.py", "in", "-o", "out", "--claim", "data", *there
        ).ends()
        for said in submitted.stderr, mrkube("status", "laptop", *there).ends().stdout:
            assert "no operator serves the namespace kube-node-lease" in said
    finally:
        kind.delete_jobs("laptop", *there)
