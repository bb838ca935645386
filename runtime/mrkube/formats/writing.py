"""Writes pairs in an output's format."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from mrkube.kernel import FrameWriter, Gauge, JsonLinesWriter, Sink, TextWriter, Writer
from mrkube.model.job import Output

Write = Callable[[bytes], object]


@contextmanager
def sink(output: Output, gauge: Gauge, write: Write, schemas: Sequence[bytes]) -> Iterator[Sink]:
    if output.format == "parquet":
        from mrkube.formats.parquet_parts import parquet_sink

        with parquet_sink(gauge, write, schemas, output.compression or "snappy") as rows:
            yield rows
        return
    with _compressing(output.compression, write) as write:
        writer: Writer
        match output.format:
            case "jsonl":
                writer = JsonLinesWriter(gauge, write)
            case "frames":
                writer = FrameWriter(gauge, write)
            case _:
                writer = TextWriter(gauge, write, output.separator.encode())
        yield writer
        writer.flush()


@contextmanager
def _compressing(name: str | None, write: Write) -> Iterator[Write]:
    if name is None:
        yield write
        return
    from mrkube.formats.compression import compressor

    stream = compressor(name)
    yield lambda data: write(stream.compress(data))
    write(stream.flush())
