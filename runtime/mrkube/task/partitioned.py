"""The maps and reduces that write an output with `partitionBy`.

The maps key each pair by its folder and its place, and the keys are cut into ranges of like size.
So a reduce writes one folder's part after another, a large folder is shared by many reduces, and
there are no more parts than folders and reduces together.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from mrkube.formats import hive
from mrkube.formats.columns import Pair, row_of
from mrkube.formats.survey import Findings
from mrkube.kernel import Activity, CallbackSink, Groups, Sink, brief, timed
from mrkube.model.attempt import Part
from mrkube.model.job import Output
from mrkube.task.blame import blame
from mrkube.task.context import Context
from mrkube.task.functions import Function
from mrkube.task.parts import PartWriter, counts_of, part_format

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
        piece, number = gauge.place or (0, 0)
        place = split, piece, number // _PAIRS_PER_KEY
        return [((hive.folder_of(row, fields), *place), (key, value))]

    return mapper


def write_folders(context: Context, output: Output, groups: Groups) -> Part:
    with _Folders(context) as folders:
        try:
            groups.reduce(folders.write, CallbackSink(context.gauge, lambda key, value: None))
        except BaseException as error:
            raise blame(error, f"the output {output.path} cannot hold a row") from None
        if not groups.keys and context.assignment.partitions == 1:
            folders.enter("")  # A result without rows has one part, for other programs to open.
    parts = tuple(folders.parts)
    size, pairs = sum(part.size for part in parts), groups.values
    context.count(input_keys=len(parts), input_pairs=pairs, output_pairs=pairs, output_bytes=size)
    return Part("", size, "", pairs, tally=context.tally(), in_folders=parts)


class _Folders(ExitStack):
    """It holds the writer of one part at a time, since each has large buffers."""

    _sink: Sink

    def __init__(self, context: Context) -> None:
        super().__init__()
        self.parts: list[Part] = []
        self._context = context
        self._format = part_format(context).in_folders()
        self._folder: str | None = None

    def write(self, key: tuple[str, int, int, int], pairs: Iterator[Pair]) -> None:
        with timed(Activity.WRITING):
            if key[0] != self._folder:
                self.enter(key[0])
            self._sink.extend(pairs)

    def enter(self, folder: str) -> None:
        self.close()
        self._folder, self._sink = folder, self.enter_context(self._part_in(folder))

    @contextmanager
    def _part_in(self, folder: str) -> Iterator[Sink]:
        format = self._format if folder else part_format(self._context)
        writer = PartWriter(self._context, format, suffix=f"-{len(self.parts)}")
        with writer.open() as sink:
            yield sink
        self.parts.append(writer.part(*counts_of(sink), folder))
