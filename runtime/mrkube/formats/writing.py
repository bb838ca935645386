"""Writes pairs in an output's format."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Any

from mrkube.formats import hive
from mrkube.formats.columns import NULL, row_of
from mrkube.formats.survey import Findings
from mrkube.kernel import (
    CallbackSink,
    FrameWriter,
    Gauge,
    JsonLinesWriter,
    Sink,
    TextWriter,
    Writer,
)
from mrkube.model.job import Output

if TYPE_CHECKING:
    from mrkube.formats.parquet_parts import Layout

Write = Callable[[bytes], object]


class PartFormat:
    """What all of an output's parts have in common, the empty ones too."""

    def __init__(self, output: Output, notes: Sequence[bytes] = (), schema: Any = None) -> None:
        """`notes` are those of the survey of all rows, and `schema` is the user's, if any."""
        self._output = output
        self._findings = Findings(notes)
        self._schema = schema
        self._columns_without_rows = dict.fromkeys(["key", "value", *output.partition_by], NULL)

    @contextmanager
    def sink(self, gauge: Gauge, write: Write, in_folder: bool = False) -> Iterator[Sink]:
        """A part in a folder leaves out the fields that the folder stands for."""
        output = self._output
        omitted = output.partition_by if in_folder else ()
        if output.format == "parquet":
            from mrkube.formats.parquet_parts import parquet_sink

            _remaining(self._layout.schema.names, omitted)
            codec = output.compression or "snappy"
            with parquet_sink(gauge, write, self._layout, codec, omitted) as rows:
                yield rows
            return
        with _compressing(output.compression, write) as write:
            if output.format == "csv":
                from mrkube.formats.csv_parts import csv_sink

                names = list(self._findings.names or self._columns_without_rows)
                with csv_sink(gauge, write, _remaining(names, omitted)) as rows:
                    yield rows
                return
            writer: Writer
            match output.format:
                case "jsonl":
                    writer = JsonLinesWriter(gauge, write)
                case "frames":
                    writer = FrameWriter(gauge, write)
                case _:
                    writer = TextWriter(gauge, write, output.separator.encode())
            yield _omitting(gauge, writer, omitted) if omitted else writer
            writer.flush()

    @cached_property
    def _layout(self) -> "Layout":
        from mrkube.formats.parquet_parts import declared_layout, found_layout

        if self._schema is not None:
            return declared_layout(self._schema)
        return found_layout(self._findings.shapes or self._columns_without_rows)


def _remaining(columns: Sequence[str], omitted: Sequence[str]) -> list[str]:
    if not (remaining := [name for name in columns if name not in omitted]):
        raise hive.unfit("it has all of their columns", "leave one for the parts")
    return remaining


def _omitting(gauge: Gauge, sink: Sink, omitted: Sequence[str]) -> Sink:
    def take(key: Any, value: Any) -> None:
        rest = {name: field for name, field in row_of(key, value).items() if name not in omitted}
        sink.extend([(None, rest)])

    return CallbackSink(gauge, take)


@contextmanager
def _compressing(name: str | None, write: Write) -> Iterator[Write]:
    if name is None:
        yield write
        return
    from mrkube.formats.compression import compressor

    stream = compressor(name)
    yield lambda data: write(stream.compress(data))
    write(stream.flush())
