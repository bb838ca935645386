"""Jobs with several outputs."""

import json

import pytest

from tests.pipelines.jobs import SEQUENTIAL, SIDE_STEP, SIDES, pairs, run

# The run dies just before its nth move of a file, which is how every output is published.
DYING = """
import os, sys
from mrkube.cli import main
from mrkube.storage.local import LocalFolder

def move(*arguments, left=[int(sys.argv.pop())], move=LocalFolder.move):
    left[0] -= not arguments[-1].startswith("_mrkube/")
    return move(*arguments) if left[0] else os._exit(9)

LocalFolder.move = move
main()
"""


@pytest.mark.parametrize("nth", range(1, 7))  # Each of three outputs has a part and a _SUCCESS.
def test_a_run_that_dies_while_it_publishes_its_outputs_is_completed_by_the_next(project, nth):
    project.inputs("a\n")
    more = [{"from": "seen", "path": "seen", "format": "jsonl"}, {"from": "none", "path": "none"}]
    project.job(SIDES, SIDE_STEP, moreOutputs=more)
    assert project.python(DYING, "run", "test.yaml", SEQUENTIAL, nth).returncode == 9
    assert not (project.out / "_SUCCESS").exists()
    project.run(SEQUENTIAL).ends()
    assert [json.loads(line)["line"] for line in project.lines("seen")] == ["a", "A"]
    assert (project.lines(), pairs(project, "none")) == (["a\t1"], [])
    assert not list(project.folder.glob("*/_mrkube"))


def test_a_commit_that_was_cut_short_is_not_taken_for_a_job_with_another_further_output(project):
    project.inputs("a\n")
    project.job("", {}, moreOutputs=[{"from": "step1", "path": "old"}])
    assert project.python(DYING, "run", "test.yaml", SEQUENTIAL, 3).returncode == 9
    project.job("", {}, moreOutputs=[{"from": "step1", "path": "new"}])
    project.run(SEQUENTIAL, "--overwrite").ends()
    assert project.lines("new") == project.lines() != []


def test_no_output_is_touched_unless_all_may_be_and_all_tasks_are_done(project):
    project.inputs("a\n")
    more = [{"from": "seen", "path": "seen"}, {"from": "none", "path": "none"}]
    run(project, SIDES, SIDE_STEP, moreOutputs=more).ends()
    before = project.parts("seen")
    project.inputs("b\n")
    error = project.run(SEQUENTIAL, "--set", "output.path=other").fails(2)
    assert "seen already holds the result of the job test" in error
    assert not (project.folder / "other").exists()
    project.inputs("b\n", "bad\n")
    project.run(SEQUENTIAL, "--overwrite").fails(1)
    assert project.parts("seen") == before
    project.inputs("b\n", "c\n")
    project.run(SEQUENTIAL, "--overwrite").ends()
    assert len(project.lines("seen")) == 4


@pytest.mark.parametrize(
    ("file", "words"),
    [("more", "cannot write to more:"), ("more/_mrkube/epoch-1/owner", "more/_mrkube is damaged")],
)
def test_a_fault_in_a_further_outputs_storage_names_that_output(project, file, words):
    project.inputs("a\n")
    project.write(file, "text")
    assert words in run(project, "", {}, moreOutputs=[{"from": "step1", "path": "more"}]).fails(1)


@pytest.mark.parametrize(
    ("path", "words"), [("out/in", "overlap;"), ("in/x", "overlaps the input")]
)
def test_each_output_needs_a_folder_of_its_own(project, path, words):
    project.inputs("a\n")
    assert words in run(project, "", {}, moreOutputs=[{"from": "step1", "path": path}]).fails(2)
