"""Blocks of pairs on their way to a part. A block may hold a table, which keeps its types."""

from collections.abc import Callable
from typing import Any

from mrkube.formats.records import TABLE_MARK
from mrkube.kernel import Gauge, PairWriter, Sink, decode_pairs, read_tables_with


def pair_writer(gauge: Gauge, write: Callable[[bytes], object], keeps_tables: bool) -> PairWriter:
    writer = PairWriter(gauge, write)
    writer.keeps_tables = keeps_tables
    return writer


def is_table(block: bytes) -> bool:
    return block.startswith(TABLE_MARK)


def table_in(block: bytes) -> Any:
    from mrkube.formats.arrow import pyarrow  # Only a job that has tables pays for this.

    return pyarrow.ipc.open_stream(pyarrow.py_buffer(block)[len(TABLE_MARK) :]).read_next_batch()


def pairs_in(block: bytes) -> list[tuple[Any, Any]]:
    if not is_table(block):
        return decode_pairs(block)
    pairs: list[tuple[Any, Any]] = []
    writer = PairWriter(Gauge(), lambda plain: pairs.extend(decode_pairs(plain)))
    writer.extend([table_in(block)])
    writer.flush()
    return pairs


def _read_table(table: Any, sink: Sink) -> None:
    from mrkube.formats.tables import give_table

    give_table(table, sink)


read_tables_with(_read_table)
