"""Writes pairs in an output's format."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from mrkube.formats.pairs import pair_writer
from mrkube.kernel import Gauge, Sink, TextWriter, Writer
from mrkube.model.job import Output


@contextmanager
def sink(output: Output | None, gauge: Gauge, write: Callable[[bytes], object]) -> Iterator[Sink]:
    """Without an output, the pairs are for the next step."""
    writer: Writer
    if output is None:
        writer = pair_writer(gauge, write)
    else:
        writer = TextWriter(gauge, write, output.separator.encode())
    yield writer
    writer.flush()
