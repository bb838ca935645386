"""Writes pairs in an output's format, or for a later node."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from copy import copy
from functools import cached_property
from itertools import starmap
from typing import TYPE_CHECKING, Any, Self

from mrkube.formats import hive, shown
from mrkube.formats.blocks import pair_writer
from mrkube.formats.columns import NULL, row_of
from mrkube.formats.pairs import BLOCK_BYTES, framing
from mrkube.formats.survey import Findings, Surveyor
from mrkube.kernel import (
    FrameWriter,
    Gauge,
    JsonLinesWriter,
    PairWriter,
    Sink,
    TextWriter,
    Writer,
    decode_pairs,
)
from mrkube.model import job
from mrkube.model.job import Output, Survey

if TYPE_CHECKING:
    from mrkube.formats.parquet_parts import Layout

Write = Callable[[bytes], object]


class Format(ABC):
    """How pairs become a part: first blocks of bytes, and then a file of those.

    The two halves may run in different tasks, so that many maps can fill one part.
    """

    @property
    def notes(self) -> tuple[bytes, ...]:
        """What the format's surveys have found in the pairs so far."""
        return ()

    @abstractmethod
    def encoder(self, gauge: Gauge, emit: Write) -> Writer: ...

    @abstractmethod
    def file(self, write: Write) -> AbstractContextManager[Write]:
        """Yields a function that writes each of the encoder's blocks to the part."""

    @contextmanager
    def sink(self, gauge: Gauge, write: Write) -> Iterator[Sink]:
        with self.file(write) as emit:
            yield (encoder := self.encoder(gauge, emit))
            encoder.flush()


class PairFormat(Format):
    """Pairs as they are, for later nodes."""

    def __init__(self, surveys: Sequence[Survey]) -> None:
        self._surveyors = list(map(Surveyor, surveys))
        self._is_for_parquet = any(survey.types for survey in surveys)

    @property
    def notes(self) -> tuple[bytes, ...]:
        return tuple(note for surveyor in self._surveyors for note in surveyor.notes)

    def encoder(self, gauge: Gauge, emit: Write) -> Writer:
        def take(block: bytes) -> None:
            for surveyor in self._surveyors:
                surveyor.take_block(block)
            emit(block)

        writer = pair_writer(gauge, take, keeps_tables=self._is_for_parquet)
        if not self._surveyors:  # A survey has a cost for each block, so its blocks stay large.
            writer.block_bytes = BLOCK_BYTES
        return writer

    def file(self, write: Write) -> AbstractContextManager[Write]:
        return framing(write)


class PartFormat(Format):
    """What all of an output's parts have in common, the empty ones too."""

    def __init__(self, output: Output, notes: Sequence[bytes] = (), schema: Any = None) -> None:
        """`notes` are those of the survey of all rows, and `schema` is the user's, if any."""
        self._output = output
        self._findings = Findings(notes)
        self._schema = schema
        self._columns_without_rows = dict.fromkeys(["key", "value", *output.partition_by], NULL)
        self._omitted: Sequence[str] = ()

    def in_folders(self) -> Self:
        """A part in a folder leaves out the fields that the folder stands for."""
        other = copy(self)
        other._omitted = self._output.partition_by
        return other

    def encoder(self, gauge: Gauge, emit: Write) -> Writer:
        match self._output.format:
            case "parquet":
                return pair_writer(gauge, emit, keeps_tables=True)
            case "csv":
                from mrkube.formats.csv_parts import csv_encoder

                return csv_encoder(gauge, emit, self._header)
            case "jsonl" if self._omitted:
                return _omitting(gauge, JsonLinesWriter(gauge, emit), self._omitted)
            case "jsonl":
                return JsonLinesWriter(gauge, emit)
            case "frames":
                return FrameWriter(gauge, emit)
            case job.SHOWN:
                return PairWriter(gauge, lambda block: emit(shown.lines_of(decode_pairs(block))))
        return TextWriter(gauge, emit, self._output.separator.encode())

    @contextmanager
    def file(self, write: Write) -> Iterator[Write]:
        output = self._output
        if output.format == "parquet":
            from mrkube.formats.parquet_parts import parquet_file

            _remaining(self._layout.schema.names, self._omitted)
            codec = output.compression or "snappy"
            with parquet_file(write, self._layout, codec, self._omitted) as take:
                yield take
            return
        with _compressing(output.compression, write) as write:
            if output.format == "csv":
                from mrkube.formats.csv_parts import row_line

                write(row_line(self._header, self._header))
            yield write

    @property
    def _header(self) -> list[str]:
        return _remaining(list(self._findings.names or self._columns_without_rows), self._omitted)

    @cached_property
    def _layout(self) -> "Layout":
        from mrkube.formats.parquet_parts import declared_layout, decode_schema, found_layout

        found = self._findings
        if self._schema is not None:
            return declared_layout(self._schema)
        if found.empty_schema and not found.shapes:
            return declared_layout(decode_schema(found.empty_schema))
        return found_layout(found.shapes or self._columns_without_rows, found.schemas)


def _remaining(columns: Sequence[str], omitted: Sequence[str]) -> list[str]:
    if not (remaining := [name for name in columns if name not in omitted]):
        raise hive.unfit("it has all of their columns", "leave one for the parts")
    return remaining


def _omitting(gauge: Gauge, writer: Writer, omitted: Sequence[str]) -> Writer:
    def take(block: bytes) -> None:
        for row in starmap(row_of, decode_pairs(block)):
            writer.extend([(None, {name: row[name] for name in row if name not in omitted})])
        writer.flush()

    return PairWriter(gauge, take)


@contextmanager
def _compressing(name: str | None, write: Write) -> Iterator[Write]:
    if name is None:
        yield write
        return
    from mrkube.formats.compression import compressor

    stream = compressor(name)
    yield lambda data: write(stream.compress(data))
    write(stream.flush())
