"""Steps that repeat."""

from signal import SIGINT

import pytest

from tests.pipelines.jobs import SEQUENTIAL, pairs, run
from tests.project import wait_for

# Each round halves the numbers. Those that have come to 1 leave by the side, with their round.
HALVING = """
import mrkube, probe

def parse(path, line):
    yield int(line), int(line)

def halve(start, number):
    probe.note("rounds", [mrkube.round(), mrkube.counters("halve").get("left")])
    if mrkube.round() == 3 and probe.allowed("hold"):
        probe.wait("go")
    if number == 1:
        yield "done", start, mrkube.round()
    else:
        mrkube.count("left")
        yield start, number // 2
"""


def halving(project, at_most, options=(SEQUENTIAL,), **repeat):
    if not (project.folder / "in").exists():
        project.inputs("1\n4\n8\n")
    step = {"name": "halve", "mapper": "job:halve", "reducer": "identity", "sideOutputs": ["done"]}
    step["repeat"] = {"atMost": at_most, **repeat}
    steps = {"mapper": "job:parse"}, step
    return run(project, HALVING, *steps, options=options, output={"from": "done"})


def rounds_seen(project):
    return [tuple(note) for note in project.noted("rounds")]


ALL_ROUNDS = [(1, None)] * 3 + [(2, 2)] * 2 + [(3, 2)] * 2 + [(4, 1)]


def test_a_loop_ends_when_its_counter_is_zero_and_a_side_output_has_all_of_its_rounds(project):
    halving(project, 30, **{"while": "left"}).ends()
    assert pairs(project) == [(1, 1), (4, 3), (8, 4)]
    assert rounds_seen(project) == ALL_ROUNDS
    report = project.report()
    assert [(step["name"], step["rounds"]) for step in report["steps"][:2]] == [
        ("step1", 1),
        ("halve", 4),
    ]
    assert report["counters"]["left"] == 5


def test_a_loop_without_a_counter_has_exactly_its_rounds(project):
    halving(project, 3).ends()
    assert pairs(project) == [(1, 1), (4, 3)]


@pytest.mark.parametrize("counter", ["lefft", "mrkube.step1.map.input_records"])
def test_a_loop_on_a_counter_that_nothing_in_it_counts_gets_a_warning(project, counter):
    assert (
        f"nothing has counted {counter}" in halving(project, 9, **{"while": counter}).ends().stderr
    )


def test_a_loop_that_does_not_settle_fails_and_a_higher_limit_resumes_it(project):
    for limit in 3, 3, 2:
        error = halving(project, limit, **{"while": "left"}).fails(1)
        assert f"left is still above 0 after round {limit}, the last that step halve" in error
    assert "finished 1 step, 3 rounds" in halving(project, 4, **{"while": "left"}).ends().stderr
    assert pairs(project) == [(1, 1), (4, 3), (8, 4)]
    assert rounds_seen(project) == ALL_ROUNDS


def test_a_limit_below_the_rounds_of_a_finished_loop_fails_and_loses_nothing(project):
    project.inputs("1\n4\n8\n")
    code = (
        HALVING + "def last(start, round): yield start, round // (round < 4 or probe.allowed('4'))"
    )

    def with_limit(limit):
        loop = {"name": "halve", "mapper": "job:halve", "sideOutputs": ["done"]}
        loop["repeat"] = {"while": "left", "atMost": limit}
        return run(
            project, code, {"mapper": "job:parse"}, loop, {"from": ["done"], "mapper": "job:last"}
        )

    assert "ZeroDivisionError" in with_limit(9).fails(1)
    assert "still above 0 after round 2," in with_limit(2).fails(1)
    project.allow("4")
    with_limit(9).ends()
    assert (pairs(project), rounds_seen(project)) == ([(1, 1), (4, 3), (8, 4)], ALL_ROUNDS)


def test_a_loop_shows_its_round_keeps_only_what_it_needs_and_resumes(project):
    project.allow("hold")
    first = halving(project, 30, options=(), **{"while": "left"})
    wait_for(lambda: "step 2/3 halve, round 3, maps 0/1" in first.stderr)

    def kept():
        names = (folder.name.split("-") for folder in project.out.glob("_mrkube/work/*"))
        return sorted(
            " ".join([name[0], *name[3:]]) for name in names if "dependencies" not in name
        )

    wait_for(lambda: kept() == [".keep", "halve.1 done", "halve.2", "step1"])
    first.process.send_signal(SIGINT)
    first.ends(130)
    project.allow("go")
    assert "finished 1 step, 2 rounds" in project.run().ends().stderr
    assert pairs(project) == [(1, 1), (4, 3), (8, 4)]


def test_a_loop_that_failed_in_a_late_round_starts_again_and_the_steps_before_it_do_not(project):
    project.inputs("a\n")
    project.write("addends", "1 1")
    code = f"""
        import mrkube, probe

        def parse(path, line):
            probe.note("parsed", line)
            yield line, 0

        def add(key, total):
            addends = open({str(project.folder / "addends")!r}).read().split()
            yield key, total + int(addends[mrkube.round() - 1])
    """
    loop = {"mapper": "job:add", "repeat": {"startAt": "step2", "atMost": 3}}
    assert "round 3" in run(project, code, {"mapper": "job:parse"}, {}, loop).fails(1)
    project.write("addends", "10 20 30")
    assert "which had finished 1 step;" in project.run(SEQUENTIAL).ends().stderr
    assert (pairs(project), project.noted("parsed")) == ([("a", 60)], ["a"])


def test_a_loop_of_several_steps_keeps_its_other_sources_and_broadcasts_within_a_round(project):
    """Lloyd's algorithm in one dimension."""
    project.inputs("1\n2\n9\n10\n11\n")
    project.write("start/0.txt", "1\n2\n")
    code = """
        import mrkube

        def parse(path, line): yield float(line), None

        def nearest(point, _, *, centres):
            yield min(centres, key=lambda centre: abs(centre - point)), point

        def mean(centre, points):
            points = list(points)
            mrkube.count("moved", sum(points) / len(points) != centre)
            yield sum(points) / len(points), len(points)
    """
    move = {"from": ["points"], "broadcast": ["centres"], "mapper": "job:nearest"}
    move |= {"reducer": "job:mean", "repeat": {"startAt": "centres", "while": "moved", "atMost": 9}}
    steps = [
        {"name": "points", "mapper": "job:parse"},
        {"name": "centres", "from": ["start"], "mappers": {"start": "job:parse"}},
        move,
    ]
    run(project, code, *steps, moreInputs=[{"name": "start", "paths": ["start"]}]).ends()
    assert pairs(project) == [(1.5, 2), (10.0, 3)]
