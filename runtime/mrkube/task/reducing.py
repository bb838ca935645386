"""A reduce: takes in its buckets, merges them, and feeds the reducer."""

import os
import tempfile
from functools import partial

from msgspec.structs import replace

from mrkube.kernel import Groups, Sink
from mrkube.model.attempt import Part
from mrkube.model.job import FOLDS
from mrkube.model.measures import Measures
from mrkube.shuffle.inbox import Inbox
from mrkube.task.channel import Deliveries, Start
from mrkube.task.concatenating import write_blocks
from mrkube.task.context import Context
from mrkube.task.gathering import gather
from mrkube.task.heavy_keys import HeavyKeys
from mrkube.task.partitioned import write_folders
from mrkube.task.parts import write_part
from mrkube.task.roles import Roles


def reduce_to_part(context: Context, roles: Roles, start: Start, fetched: Deliveries) -> Part:
    with tempfile.TemporaryFile(dir=context.scratch) as scratch:
        sources = context.assignment.sources
        inbox = Inbox(sources, start.memory, scratch)
        gather(context, start, fetched, inbox)
        from_peers = sum(inbox.size_from(s) for s in sources if s.worker not in ("", start.worker))
        merger = inbox.merger()
        size = max(1, merger.bytes_left)
        context.share = lambda: 1 - merger.bytes_left / size
        groups = Groups(context.gauge, merger, context.step.descending)
        if not context.step.shuffles:
            return replace(write_blocks(context, groups), bytes_from_peers=from_peers)
        context.count(input_bytes=sum(map(inbox.size_from, sources)))
        if output := context.job.partitioned(context.node):
            return replace(write_folders(context, output, groups), bytes_from_peers=from_peers)
        keys = HeavyKeys(are_lines=bool(context.step.streaming))
        # A fold's values only tell how many maps had the key.
        if context.step.reducer not in FOLDS:
            groups.watch(keys.add, more_than=1)
        part = write_part(context, partial(_reduce, context, roles, groups))
        measures = Measures(spilled=os.fstat(scratch.fileno()).st_size, reduced_keys=groups.keys)
        tally = replace(part.tally, measures=measures)
        heavy_keys = tuple(keys.heaviest_first)
        return replace(part, tally=tally, bytes_from_peers=from_peers, heavy_keys=heavy_keys)


def _reduce(context: Context, roles: Roles, groups: Groups, sink: Sink) -> None:
    roles.reduce(groups, sink)
    context.count(input_keys=groups.keys, input_pairs=groups.values)
