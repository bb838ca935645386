"""Graphs for tests that make a `Job` without running a manifest."""

from mrkube.plan.graph import compile_graph
from mrkube.spec import JobSpec


def compiled(*steps, **fields):
    spec = {"input": {"paths": ["in"]}, "steps": list(steps), "output": {"path": "out"}}
    return compile_graph(JobSpec.model_validate(spec | fields))


def chain(partitions):
    """Nodes for steps with these numbers of partitions, and those numbers as a plan has them."""
    steps = [{"reducer": "identity", "partitions": count} if count else {} for count in partitions]
    counts = {f"step{number}": count for number, count in enumerate(partitions, 1)}
    return compiled(*steps).nodes, counts


ONE_MAP, NO_PARTITIONS = chain([0])
