"""The maps and reduces that write an output with `partitionBy`.

The maps key each pair by its folder and its place, and the keys are cut into ranges of like size.
So a reduce writes one folder's part after another, a large folder is shared by many reduces, and
there are no more parts than folders and reduces together.
"""

from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from typing import Any

from mrkube.formats import hive
from mrkube.formats.columns import Pair, row_of
from mrkube.formats.survey import Findings
from mrkube.kernel import CallbackSink, Groups, Sink, brief
from mrkube.model.attempt import Part
from mrkube.model.job import Output
from mrkube.task.blame import blame
from mrkube.task.context import Context
from mrkube.task.functions import Function
from mrkube.task.parts import PartWriter, part_format

# This many neighbours share a key, so that there are few keys to sort.
_PAIRS_PER_KEY = 1024


def folder_mapper(context: Context, output: Output) -> Function:
    fields, gauge, split = output.partition_by, context.gauge, context.assignment.split
    found = Findings(context.assignment.schemas).field_types
    absent = [field for field in fields if field not in found]

    def mapper(key: Any, value: Any) -> list[Pair]:
        row = row_of(key, value)
        if absent:
            problem = f"none has the field {absent[0]!r}, and one has {brief(list(row))}"
            raise hive.unfit(problem, "a value's fields are the row's only if its key is None")
        _, number = gauge.place or (0, 0)
        return [((hive.folder_of(row, fields), split, number // _PAIRS_PER_KEY), (key, value))]

    return mapper


def write_folders(context: Context, output: Output, groups: Groups) -> Part:
    form = part_format(context)
    writers: dict[str, PartWriter] = {}
    sinks: dict[str, Sink] = {}  # the one that is open

    def enter(folder: str) -> Sink:
        if folder not in sinks:
            stack.close()
            sinks.clear()
            writer = writers[folder] = PartWriter(context, suffix=f"-{len(writers)}")
            opening = writer.open(partial(form.sink, in_folder=bool(folder)))
            sinks[folder] = stack.enter_context(opening)
        return sinks[folder]

    def reducer(key: tuple[str, int, int], pairs: Iterator[Pair]) -> None:
        enter(key[0]).extend(pairs)

    with ExitStack() as stack:
        try:
            groups.reduce(reducer, CallbackSink(context.gauge, lambda key, value: None))
        except BaseException as error:
            raise blame(error, f"the output {output.path} cannot hold a row") from None
        if not writers and context.assignment.partitions == 1:
            enter("")  # A result without rows has one part, so that other programs can open it.
    parts = tuple(writer.part(folder) for folder, writer in writers.items())
    size, pairs = sum(part.size for part in parts), groups.values
    context.count(input_keys=len(parts), input_pairs=pairs, output_pairs=pairs, output_bytes=size)
    return Part("", size, "", pairs, tally=context.tally(), in_folders=parts)
