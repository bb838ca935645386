"""Writes an attempt's pairs as a part, under a name that no other attempt has."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import BinaryIO

from msgspec.structs import replace

from mrkube import storage
from mrkube.formats.writing import Format, PairFormat, PartFormat, Write
from mrkube.kernel import Activity, Sink, timed
from mrkube.model.attempt import Part
from mrkube.model.errors import cannot_write
from mrkube.model.layout import parts_folder
from mrkube.task.context import Context


def write_part(context: Context, produce: Callable[[Sink], None]) -> Part:
    writer = PartWriter(context, format_of(context))
    with timed(Activity.WRITING), writer.open() as sink:
        produce(sink)
    context.count(output_pairs=sink.pairs, output_bytes=writer.size)
    tally = replace(context.tally(), schemas=writer.format.notes)
    return replace(writer.part(*counts_of(sink)), tally=tally)


def format_of(context: Context, side_output: str | None = None) -> Format:
    node = context.node
    if node.output is not None and not side_output:
        return part_format(context)
    result = side_output or node.step.name
    return PairFormat([survey for survey in node.surveys if survey.result == result])


def part_format(context: Context) -> PartFormat:
    assert context.node.output is not None
    output = context.job.outputs[context.node.output]
    return PartFormat(output, context.assignment.schemas, context.functions.schema)


def counts_of(sink: Sink) -> tuple[int, int, int]:
    return sink.pairs, sink.none_keys, sink.none_values


class PartWriter:
    """Writes a part of the node's own pairs, or of one of its side outputs."""

    _file: BinaryIO

    def __init__(
        self, context: Context, format: Format, side_output: str | None = None, suffix: str = ""
    ) -> None:
        """`suffix` tells apart the files of an attempt that writes several."""
        node, attempt = context.node, context.attempt
        self.format = format
        self.name = f"{parts_folder(attempt.stage, side_output)}/{attempt.id}{suffix}"
        self.size = 0
        self._checksum = hashlib.sha256()
        self._gauge = context.gauge
        # Pairs for later nodes are kept with the main output.
        self._output = context.job.outputs[0 if side_output else node.output or 0]

    @property
    def sha256(self) -> str:
        return self._checksum.hexdigest()

    @contextmanager
    def open(self) -> Iterator[Sink]:
        with self._opened(), self.format.sink(self._gauge, self._write) as sink:
            yield sink

    @contextmanager
    def open_for_blocks(self) -> Iterator[Write]:
        """Opens the part for blocks that the format's encoder has made in another attempt."""
        with self._opened(), self.format.file(self._write) as take:
            yield take

    def part(self, pairs: int, none_keys: int, none_values: int, folder: str = "") -> Part:
        """The caller gives the counts: to keep the sink would make a cycle that holds buffers."""
        return Part(self.name, self.size, self.sha256, pairs, none_keys, none_values, folder=folder)

    @contextmanager
    def _opened(self) -> Iterator[None]:
        try:
            with storage.folder_at(self._output.location).writer(self.name) as self._file:
                yield
        except OSError as error:
            raise cannot_write(self._output.path, error) from None

    def _write(self, data: bytes) -> None:
        self.size += len(data)
        self._checksum.update(data)
        try:
            self._file.write(data)
        except OSError as error:  # Otherwise the function that yielded the pair would be blamed.
            raise cannot_write(self._output.path, error) from None
