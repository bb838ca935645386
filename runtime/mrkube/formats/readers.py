"""Which function reads each format."""

from collections.abc import Callable, Iterator
from functools import cache
from importlib import import_module

from mrkube.formats.records import BadRecord, Batch, Block, PassedOver
from mrkube.model.job import ARROW, LIST

# Imported when needed: a slot starts sooner without them.
_READERS = {
    "lines": "lines.read_lines",
    "jsonl": "jsonl.read_jsonl",
    "csv": "csv_rows.read_csv",
    "parquet": "parquet_rows.read_parquet",
    "file": "whole.read_file",
    "stream": "whole.read_stream",
    "pairs": "pairs.read_pairs",
}
_ARROW_READERS = _READERS | {
    "lines": "batches.read_line_batches",
    "jsonl": "jsonl_batches.read_jsonl_batches",
    "csv": "csv_batches.read_csv_batches",
}
_Read = Iterator[Block | Batch | BadRecord | PassedOver]


@cache
def reader_of(format: str, batch_format: str = LIST) -> Callable[..., _Read]:
    module, _, name = (_ARROW_READERS if batch_format == ARROW else _READERS)[format].partition(".")
    reader: Callable[..., _Read] = getattr(import_module(f"mrkube.formats.{module}"), name)
    return reader
