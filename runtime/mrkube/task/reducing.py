"""A reduce: takes in its buckets, merges them, and feeds the reducer."""

import tempfile
from collections.abc import Iterable
from functools import partial

from msgspec.structs import replace

from mrkube.kernel import Groups, Sink
from mrkube.model.attempt import Part
from mrkube.model.job import FOLDS
from mrkube.model.messages import Chunk
from mrkube.shuffle.inbox import Inbox
from mrkube.task.context import Context
from mrkube.task.heavy_keys import HeavyKeys
from mrkube.task.parts import write_part
from mrkube.task.roles import Roles


def reduce_to_part(context: Context, roles: Roles, chunks: Iterable[Chunk], memory: int) -> Part:
    with tempfile.TemporaryFile(dir=context.scratch) as scratch:
        inbox = Inbox(memory, scratch)
        for chunk in chunks:
            inbox.receive(chunk)
            context.gauge.beat()
        context.count(input_bytes=inbox.size)
        groups = Groups(context.gauge, inbox.merger(), context.step.descending)
        keys = HeavyKeys(are_lines=bool(context.step.streaming))
        if context.step.reducer not in FOLDS:  # whose values only tell how many maps had the key
            groups.watch(keys.add, more_than=1)
        part = write_part(context, partial(_reduce, context, roles, groups))
        return replace(part, heavy_keys=tuple(keys.heaviest_first))


def _reduce(context: Context, roles: Roles, groups: Groups, sink: Sink) -> None:
    roles.reduce(groups, sink)
    context.count(input_keys=groups.keys, input_pairs=groups.values)
