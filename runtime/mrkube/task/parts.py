"""Writes an attempt's pairs as a part, under a name that no other attempt has."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import BinaryIO

from msgspec.structs import replace

from mrkube import storage
from mrkube.formats.pairs import framed
from mrkube.formats.survey import Surveyor
from mrkube.formats.writing import PartFormat, Write
from mrkube.kernel import Gauge, PairWriter, Sink, decode_pairs
from mrkube.model.attempt import Part
from mrkube.model.errors import cannot_write
from mrkube.model.layout import parts_folder
from mrkube.task.context import Context

OpenSink = Callable[[Gauge, Write], AbstractContextManager[Sink]]


def write_part(context: Context, produce: Callable[[Sink], None]) -> Part:
    writer = PartWriter(context)
    with writer.open(None if context.node.output is None else part_format(context).sink) as sink:
        produce(sink)
    context.count(output_pairs=sink.pairs, output_bytes=writer.size)
    return replace(writer.part(sink), tally=replace(context.tally(), schemas=writer.schemas))


def part_format(context: Context) -> PartFormat:
    assert context.node.output is not None
    output = context.job.outputs[context.node.output]
    return PartFormat(output, context.assignment.schemas, context.functions.schema)


class PartWriter:
    """For the node's own pairs, or for those of one of its side outputs."""

    _file: BinaryIO

    def __init__(self, context: Context, side_output: str | None = None, suffix: str = "") -> None:
        """`suffix` tells apart the files of an attempt that writes several."""
        node, attempt = context.node, context.attempt
        self.name = f"{parts_folder(attempt.stage, side_output)}/{attempt.id}{suffix}"
        self.size = 0
        self._checksum = hashlib.sha256()
        self._gauge = context.gauge
        # Pairs for later nodes are kept with the main output.
        self._output = context.job.outputs[0 if side_output else node.output or 0]
        result = side_output or node.step.name
        self._surveyors = [Surveyor(survey) for survey in node.surveys if survey.result == result]

    @property
    def schemas(self) -> tuple[bytes, ...]:
        return tuple(note for surveyor in self._surveyors for note in surveyor.notes)

    @contextmanager
    def open(self, open_sink: OpenSink | None = None) -> Iterator[Sink]:
        """Without an output's sink, the pairs are written as they are, for later nodes."""
        try:
            with (
                storage.folder_at(self._output.location).writer(self.name) as self._file,
                (open_sink or self._pair_sink)(self._gauge, self._write) as sink,
            ):
                yield sink
        except OSError as error:
            raise cannot_write(self._output.path, error) from None

    def part(self, sink: Sink, folder: str = "") -> Part:
        """It does not keep its sink, since that cycle would hold large buffers for long."""
        counts = sink.pairs, sink.none_keys, sink.none_values
        return Part(self.name, self.size, self._checksum.hexdigest(), *counts, folder=folder)

    @contextmanager
    def _pair_sink(self, gauge: Gauge, write: Write) -> Iterator[Sink]:
        def take(block: bytes) -> None:
            for surveyor in self._surveyors:
                surveyor.take(decode_pairs(block))
            write(framed(block))

        yield (sink := PairWriter(gauge, take))
        sink.flush()

    def _write(self, data: bytes) -> None:
        self.size += len(data)
        self._checksum.update(data)
        try:
            self._file.write(data)
        except OSError as error:  # Otherwise the function that yielded the pair would be blamed.
            raise cannot_write(self._output.path, error) from None
