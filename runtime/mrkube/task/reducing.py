"""A reduce: takes in its buckets, merges them, and feeds the reducer."""

import tempfile
from collections.abc import Iterable
from functools import partial

from mrkube.kernel import Groups, Sink, brief
from mrkube.model.attempt import Part
from mrkube.model.job import FOLDS
from mrkube.model.messages import Chunk
from mrkube.shuffle.inbox import Inbox
from mrkube.task.blame import blame
from mrkube.task.context import Context
from mrkube.task.parts import write_part


def reduce_to_part(context: Context, chunks: Iterable[Chunk], memory: int) -> Part:
    with tempfile.TemporaryFile(dir=context.scratch) as scratch:
        inbox = Inbox(memory, scratch)
        for chunk in chunks:
            inbox.receive(chunk)
            context.gauge.beat()
        context.count(input_bytes=inbox.size)
        groups = Groups(context.gauge, inbox.merger(), context.step.descending)
        return write_part(context, partial(_reduce, context, groups))


def _reduce(context: Context, groups: Groups, sink: Sink) -> None:
    try:
        if context.step.reducer in FOLDS:
            groups.fold(context.step.reducer, sink)
        else:
            groups.reduce(context.functions.reducer, sink)
    except BaseException as error:
        raise blame(error, f"the reducer failed on the key {brief(groups.key)}") from None
    context.count(input_keys=groups.keys, input_pairs=groups.values)
