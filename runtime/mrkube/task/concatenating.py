"""The maps and reduces of a small step without a reducer, whose splits have been cut finer.

Each map encodes its pairs, and sends the blocks through the shuffle under one key. A reduce gets
them in input order, and writes the part that a single map would have.
"""

from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from mrkube.kernel import Activity, CallbackSink, Collector, Groups, Table, timed
from mrkube.model.attempt import Counters, Kind, MapOutput, Part, Tally, built_in_counter
from mrkube.shuffle.draft import Draft
from mrkube.task.collecting import blob_writer
from mrkube.task.context import Context
from mrkube.task.parts import PartWriter, counts_of, format_of
from mrkube.task.roles import Roles

_SPILL_BYTES = 8 << 20


def map_to_blocks(context: Context, roles: Roles, draft: Draft, part: int) -> MapOutput:
    """The map's last value is no block: it has the counts of its pairs, and its surveys' notes."""
    format, partitions = format_of(context), context.assignment.partitions
    with blob_writer(draft, partitions) as blob:
        table = Table(_SPILL_BYTES)
        collector = Collector(context.gauge, blob, partitions, table, partitioner=lambda _: part)
        encoder = format.encoder(context.gauge, lambda block: collector.extend([(None, block)]))
        roles.map(encoder)
        encoder.flush()
        collector.extend([(None, (counts_of(encoder), format.notes))])
        collector.flush()
        context.count(output_pairs=encoder.pairs)
        attempt = context.attempt
        return MapOutput(attempt.job, attempt.stage, attempt.index, blob.close(), context.tally())


def write_blocks(context: Context, groups: Groups) -> Part:
    writer = PartWriter(context, format_of(context))
    endings: list[Any] = []

    def take_all(key: None, values: Iterator[Any]) -> None:
        with timed(Activity.WRITING):
            for value in values:
                (take if type(value) is bytes else endings.append)(value)

    with timed(Activity.WRITING), writer.open_for_blocks() as take:
        groups.reduce(take_all, CallbackSink(context.gauge, lambda key, value: None))
    counts, notes = zip(*endings, strict=True)
    # The step's counters are as if its maps had written the parts.
    counters: Counters = {
        built_in_counter(context.step.name, Kind.MAP, "output_bytes"): writer.size
    }
    schemas = tuple(dict.fromkeys(note for each in notes for note in each))
    pairs, none_keys, none_values = map(sum, zip(*counts, strict=True))
    return replace(
        writer.part(pairs, none_keys, none_values), tally=Tally(counters, schemas=schemas)
    )
