"""Which results a job must keep while a node runs. All else in its work folders may be deleted."""

from itertools import takewhile

from mrkube.model import layout
from mrkube.model.execution import Execution, Result
from mrkube.model.job import Node


def needed_to_start(execution: Execution, first: Node) -> set[Result]:
    """The results of earlier nodes that this one, or one after it, will read or publish."""
    index = execution.index_of(first)
    backwards = (execution.nodes[at] for at in reversed(range(index)))
    kept = list(takewhile(lambda node: _is_kept_with(node, first), backwards))
    readers = execution.nodes[index - len(kept) :]
    results = {result for node in readers for result in execution.read_by(node)}
    results.update(map(Result, kept))
    results.update(Result(node) for node in execution.first_rounds() if node.output is not None)
    return {result for result in results if execution.index_of(result.node) < index}


def needed_results(execution: Execution, current: Node) -> set[Result]:
    needed = needed_to_start(execution, current)
    needed.update(Result(current, name) for name in (None, *current.step.side_outputs))
    # The sources of the latest of the user's steps, or of its loop, are kept. If that step must
    # start again, the steps before it then need not.
    steps = [node for node in execution.job.nodes if not node.writes_for]
    latest = steps[-1] if current.writes_for else current
    loop = execution.job.loop_of(latest)
    for node in execution.first_rounds():
        if node.name in (loop.nodes if loop else [latest.name]):
            results = execution.read_by(node)
            needed.update(each for each in results if not loop or each.node.name not in loop.nodes)
    return needed


def needed_folders(execution: Execution, current: Node) -> set[str]:
    index = execution.index_of(current)
    begun = (node for node in execution.first_rounds() if execution.index_of(node) <= index)
    return {
        layout.buckets_folder(execution.stage(current)),
        *map(execution.folder, needed_results(execution, current)),
        *map(execution.dependencies_folder, {node.step.name for node in begun}),
    }


def _is_kept_with(earlier: Node, node: Node) -> bool:
    """Whether the earlier node's result, and all that it has read, must stay while this one runs.

    A round may turn out to be the last, or the next may read the same sources. A further output is
    written again if its coordinator dies after publishing it.
    """
    return bool(earlier.output) or earlier.round == node.round > 0
