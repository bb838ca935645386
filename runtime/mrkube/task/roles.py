"""What a step does in each part of a task, be it with functions or with programs."""

from collections.abc import Callable
from functools import partial
from operator import index
from typing import Any, NamedTuple

from mrkube.kernel import Groups, PairError, Sink, brief
from mrkube.model.job import FOLDS, step_label
from mrkube.task import stack_reports
from mrkube.task.blame import blame
from mrkube.task.context import Context
from mrkube.task.dependencies.places import Owner, owner_of
from mrkube.task.functions import Function
from mrkube.task.joining import joining
from mrkube.task.mapping import map_split

Reduce = Callable[[Groups, Sink], None]


class Roles(NamedTuple):
    """Each raises a `JobError` that blames the user's code, if that fails."""

    map: Callable[[Sink], None]
    partition: Callable[[Any], int] | None
    combine: Reduce | None
    reduce: Reduce


def function_roles(context: Context) -> Roles:
    functions, partitions = context.functions, context.assignment.partitions
    return Roles(
        map=partial(map_split, context),
        partition=functions.partitioner and partial(_partition, functions.partitioner, partitions),
        combine=functions.combiner and partial(_combine, context, functions.combiner),
        reduce=partial(_reduce, context),
    )


def _partition(partitioner: Function, partitions: int, key: Any) -> int:
    try:
        chosen = partitioner(key, partitions)
        if not hasattr(chosen, "__index__") or not 0 <= index(chosen) < partitions:
            raise PairError(f"it returned {brief(chosen)}, not one of 0 to {partitions - 1}")
    except BaseException as error:
        raise blame(error, f"the partitioner failed on the key {brief(key)}") from None
    return index(chosen)


def _combine(context: Context, combiner: Function, groups: Groups, sink: Sink) -> None:
    try:
        groups.combine(combiner, sink)
    except BaseException as error:
        raise blame(error, f"the combiner failed on the key {brief(groups.key)}") from None
    _warn_of_second_pass(context, "combiner", groups)


def _reduce(context: Context, groups: Groups, sink: Sink) -> None:
    reducer, sink.side_output = context.functions.reducer, context.side_output
    if reducer and context.step.join:
        reducer = joining(reducer, len(context.node.sources))
    try:
        if context.step.reducer in FOLDS:
            groups.fold(context.step.reducer, sink)
        else:
            with stack_reports.reducing(groups):
                groups.reduce(reducer, sink)
    except BaseException as error:
        raise blame(error, f"the reducer failed on the key {brief(groups.key)}") from None
    _warn_of_second_pass(context, "reducer", groups)


def _warn_of_second_pass(context: Context, role: str, groups: Groups) -> None:
    """Code that takes values a few at a time, as `heapq` does, also starts after their end."""
    if not groups.has_resumed and any(
        owner_of(code.co_filename) is Owner.USER and "islice" not in code.co_names
        for code in groups.restarted_in
    ):
        culprit = f"the {role} of {step_label(context.step.name)}"
        context.warnings[culprit] = (
            f"{culprit} went through its values a second time, and found none left; if it needs"
            " them twice, make a list of them first"
        )
