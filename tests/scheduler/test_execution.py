"""An execution is brought up to date node by node, and must equal one read from its ledger."""

import sys
from copy import deepcopy

from mrkube.model.attempt import Part, SidePart, Tally
from mrkube.model.execution import Execution
from mrkube.model.job import Input, Job, Output, Piece, Plan
from mrkube.model.ledger import PartWritten, Sampled
from mrkube.model.retention import needed_folders
from mrkube.scheduler.stage import Stage
from tests.graphs import compiled


def start(*steps):
    nodes, loops, _ = compiled(*(s | {"partitions": 2} if "reducer" in s else s for s in steps))
    job = Job("job", "job", "", (Input(),), nodes, Output("out", "out"), loops=loops)
    partitions = {step.name: 2 * step.shuffles for step in job.steps}
    plan = Plan(((Piece(0, "in", "in", 1, "", 0, 1),),), partitions)
    return Execution.start(job, plan, "first", 0)


def finish_node(execution):
    """Each part counts 0.1 as `work`, and asks for another round until the third."""
    node = execution.current()
    if node.samples:
        execution.ledger.apply(Sampled(node.id, (b"m",)))
    else:
        for index in range(execution.part_count(node)):
            file = f"{node.id}/{index}"
            sides = tuple(SidePart(name, f"{name}/{file}", 1) for name in node.step.side_outputs)
            tally = Tally({"work": 0.1, "more": int(node.round < 3)}, side_parts=sides)
            execution.ledger.apply(PartWritten(node.id, index, Part(file, 1, "", tally=tally)))
    execution.unroll()
    return node.id


def outlook(execution):
    current = execution.current()
    counts = list(map(execution.map_count, execution.nodes))
    return (
        execution.nodes,
        current,
        counts,
        vars(execution.past),
        needed_folders(execution, current),
    )


def two_loops():
    return start(
        {"name": "a", "sideOutputs": ["aside"]},
        {
            "name": "b",
            "reducer": "identity",
            "partitioner": "range",
            "repeat": {"startAt": "a", "while": "more", "atMost": 9},
        },
        {"name": "c", "from": ["b", "aside"], "repeat": {"atMost": 2}},
        {"name": "d"},
    )


def test_a_coordinator_that_restarts_at_any_node_sees_what_its_predecessor_saw():
    execution, order = two_loops(), []
    while not execution.is_done(execution.current()):
        order.append(finish_node(execution))
        assert outlook(execution) == outlook(Execution(execution.job, deepcopy(execution.ledger)))
    first_loop = [f"{name}.{round}" for round in (1, 2, 3) for name in ("a", "b.sample", "b")]
    assert order == [*first_loop, "c.1", "c.2", "d"]


def test_forgotten_nodes_leave_the_past():
    execution = two_loops()
    for _ in range(7):
        finish_node(execution)
    assert execution.past.total.counters["more"] == 7
    execution.forget_from(execution.nodes[3], "second")
    assert execution.current().id == "a.2"
    assert execution.past.total.counters["more"] == 3
    assert execution.past.step_counters == {
        "a": {"work": 0.1, "more": 1},
        "b": {"work": 0.2, "more": 2},
    }


def test_a_late_round_takes_no_more_calls_than_an_early_one():
    execution = start({}, {"reducer": "identity", "repeat": {"atMost": 1000}}, {})

    def calls_in_next_round():
        events, profiler = [], sys.getprofile()
        sys.setprofile(lambda frame, event, arg: events.append(event))
        try:
            Stage(execution, execution.ledger.apply)
            finish_node(execution)
            needed_folders(execution, execution.current())
        finally:
            sys.setprofile(profiler)
        return events.count("call")

    calls = [calls_in_next_round() for _ in range(100)]
    assert execution.current().id == "step2.100"
    assert calls[99] <= calls[9]
