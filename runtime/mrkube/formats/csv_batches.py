"""The `csv` format as Arrow's batches. Every column has strings, just as the rows do.

pyarrow reads the blocks in which it is sure to find the rows that Python would. It is lenient where
we are strict, so all other blocks are read as rows first.
"""

import codecs
import sys
from collections.abc import Iterator, Sequence
from functools import partial, reduce
from typing import Any, BinaryIO

from mrkube.formats.arrow import module, pyarrow
from mrkube.formats.batches import NO_SURROGATES, is_utf8
from mrkube.formats.csv_cuts import can_be_scanned
from mrkube.formats.csv_rows import CsvFile
from mrkube.formats.records import BadRecord, Batch, Block, PassedOver
from mrkube.kernel import count_lines
from mrkube.model.job import Input, Piece

_csv, _compute = module("csv"), module("compute")


def read_csv_batches(
    file: BinaryIO, piece: Piece, input: Input
) -> Iterator[Batch | BadRecord | PassedOver]:
    csv_file = CsvFile(file, piece, input)
    is_fast = can_be_scanned(input) and file.seekable()
    for records in (
        csv_file.read_in_blocks(partial(_parse, csv_file)) if is_fast else csv_file.read_whole()
    ):
        yield from _from_rows(records) if isinstance(records, Block) else [records]


def _from_rows(rows: Block) -> Iterator[Batch | BadRecord]:
    if not rows.records:
        return
    try:
        schema = pyarrow.schema(dict.fromkeys(rows.records[0], pyarrow.string()))
        table = pyarrow.RecordBatch.from_pylist(rows.records, schema)
    except UnicodeEncodeError:
        if len(rows.records) == 1:
            yield BadRecord(rows.first, NO_SURROGATES)
            return
        for number, row in enumerate(rows.records, rows.first):
            yield from _from_rows(Block(number, [row]))
    else:
        yield Batch(range(rows.first, rows.first + len(table)), table)


def _parse(csv_file: CsvFile, block: bytes, first: int) -> tuple[Batch, int] | None:
    """The block's batch and its number of lines, or None if Python must read the block."""
    source, header = csv_file.source, csv_file.header
    block = block if block.endswith(b"\n") else block + b"\n"
    if not (header and len(header.names) == header.width and _is_plain(csv_file, block)):
        return None
    try:
        table = _csv.read_csv(
            pyarrow.BufferReader(block),
            _csv.ReadOptions(
                use_threads=False, block_size=len(block) + 1, column_names=header.names
            ),
            _csv.ParseOptions(
                delimiter=source.delimiter,
                quote_char=source.dialect.quote or False,
                newlines_in_values=True,
            ),
            _csv.ConvertOptions(
                check_utf8=False, column_types=dict.fromkeys(header.names, pyarrow.string())
            ),
        )
    except pyarrow.ArrowInvalid:
        return None
    # A row whose fields are all empty is passed over.
    if not len(table) or not _compute.min(_summed(_compute.binary_length, table)).as_py():
        return None
    table, lines = pyarrow.concat_batches(table.to_batches()), count_lines(block)
    numbers: Sequence[int] | None = range(first, first + lines)
    if len(table) != lines:
        numbers = _first_lines(table, first, lines) if source.trusts_quotes else None
    return (Batch(numbers, table), lines) if numbers else None


def _is_plain(csv_file: CsvFile, block: bytes) -> bool:
    source, scanner = csv_file.source, csv_file.source.new_scanner(False)
    is_text = block.isascii() or (source.decoding.codec == "utf-8" and is_utf8(block))
    has_lone_cr = b"\r" in block and block.count(b"\r") != block.count(b"\r\n")
    if (
        source.skips_initial_space
        or not is_text
        or has_lone_cr
        or block.startswith(codecs.BOM_UTF8)
    ):
        return False
    scanner.scan(block, sys.maxsize)
    return scanner.is_valid and scanner.scan(b"", 0) == 0


def _first_lines(table: Any, first: int, lines: int) -> Sequence[int] | None:
    """Each row's first line, where rows hold line breaks. None if there were blank lines too."""
    breaks = _summed(partial(_compute.count_substring, pattern="\n"), table).cast(pyarrow.int64())
    before = _compute.subtract(_compute.cumulative_sum(breaks), breaks)
    if len(table) + _compute.sum(breaks).as_py() != lines:
        return None
    numbers = _compute.add(before, pyarrow.arange(first, first + len(table)))
    return memoryview(numbers.buffers()[1]).cast("q")[: len(table)]


def _summed(measure: Any, table: Any) -> Any:
    """For each row, the sum of `measure` over its fields."""
    return reduce(_compute.add, map(measure, table.columns))
