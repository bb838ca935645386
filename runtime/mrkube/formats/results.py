"""Reads the pairs back from a finished job's part."""

import json
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from decimal import Decimal
from functools import partial
from posixpath import dirname
from typing import Any, BinaryIO

from mrkube.formats import csv_parts, hive, row_kinds
from mrkube.formats.columns import Pair, Row
from mrkube.formats.records import BadRecord, Batch, Unreadable
from mrkube.model.job import Input, Piece
from mrkube.model.report import PartReport, Report

Open = Callable[[PartReport], AbstractContextManager[BinaryIO]]

_LENGTH_BYTES = 4
_BLOCK_BYTES = 1 << 20


def read_part(open: Open, part: PartReport, report: Report) -> Iterator[Pair]:
    match report.format:
        case "text":
            yield from _text_pairs(open, part, report.separator)
        case "jsonl":
            yield from _pairs(partial(read_rows, open, part, report), part, _is_json_pair)
        case "csv":
            yield from _pairs(partial(read_rows, open, part, report), part, _is_flat_pair)
        case "parquet":
            with open(part) as file:
                yield from _parquet_pairs(file, part, folder_fields(part, report))
        case _:
            with open(part) as file:
                yield from read_frames(file)


def read_rows(open: Open, part: PartReport, report: Report) -> Iterator[Any]:
    """The part's rows, each with the fields that the part's folders stand for."""
    fields = folder_fields(part, report)
    with open(part) as file:
        if report.format == "parquet":
            rows = _parquet_rows(file, part)
        else:
            rows = _csv_rows(file) if report.format == "csv" else _json_rows(file)
        yield from (row | fields for row in rows) if fields else rows


def folder_fields(part: PartReport, report: Report) -> Row:
    try:
        return hive.fields_in(dirname(part.name), report.partition_by)
    except ValueError as error:
        raise Unreadable(f"its folder does not fit partitionBy: {error}") from None


def read_frames(file: BinaryIO) -> Iterator[tuple[bytes, bytes]]:
    while (key := _frame(file)) is not None:
        if (value := _frame(file)) is None:
            raise Unreadable("a key has no value")
        yield key, value


def _frame(file: BinaryIO) -> bytes | None:
    if not (header := file.read(_LENGTH_BYTES)):
        return None
    left, pieces = int.from_bytes(header), []
    while left and (piece := file.read(min(left, _BLOCK_BYTES))):  # the length may be a lie
        pieces.append(piece)
        left -= len(piece)
    if left or len(header) < _LENGTH_BYTES:
        raise Unreadable("a frame ends early")
    return b"".join(pieces)


def _text_pairs(open: Open, part: PartReport, separator: str) -> Iterator[Pair]:
    """A `None` leaves no trace in a line, but the report says how many there were."""

    def lines() -> Iterator[str]:
        with open(part) as file:
            yield from (line[:-1].decode(errors="surrogateescape") for line in file)

    if part.none_keys == part.pairs:
        return ((None, line) for line in lines())
    if part.none_values == part.pairs:
        return ((line, None) for line in lines())
    if nones := part.none_keys + part.none_values:
        lone = sum(separator not in line for line in lines())
        if lone != nones or (part.none_keys and part.none_values):
            raise _ambiguous()
    return (
        (key, value) if found else (None, key) if part.none_keys else (key, None)
        for key, found, value in (line.partition(separator) for line in lines())
    )


def _json_rows(file: BinaryIO) -> Iterator[Any]:
    decode = json.JSONDecoder(parse_float=_fraction, parse_int=_integer).decode
    return (decode(line.decode()) for line in file)


def _csv_rows(file: BinaryIO) -> Iterator[Row]:
    rows = map(csv_parts.values_of, csv_parts.lines_in(file))
    header = next(rows)
    return (dict(zip(header, row, strict=True)) for row in rows)


def _pairs(
    rows: Callable[[], Iterator[Any]], part: PartReport, is_pair: Callable[[Any], bool]
) -> Iterator[Pair]:
    if part.none_keys == part.pairs:
        return ((None, row) for row in rows())
    if part.none_keys and sum(map(is_pair, rows())) != part.pairs - part.none_keys:
        raise _ambiguous()
    return ((row["key"], row["value"]) if is_pair(row) else (None, row) for row in rows())


def _is_json_pair(row: Any) -> bool:
    return type(row) is dict and row.keys() == {"key", "value"} and row["key"] is not None


def _is_flat_pair(row: Row) -> bool:
    """In CSV and Parquet, a pair's row also has the columns of other rows, and those are None."""
    others = (field for name, field in row.items() if name not in ("key", "value"))
    return row.get("key") is not None and "value" in row and all(each is None for each in others)


def _ambiguous() -> Unreadable:
    return Unreadable(
        "some of its pairs have None for a key or a value, and its lines do not tell which;"
        " read the lines themselves, or have the job write parquet"
    )


def _fraction(text: str) -> float | Decimal:
    """A float, unless that would lose digits."""
    real = float(text)
    return real if repr(real) == text or Decimal(repr(real)) == Decimal(text) else Decimal(text)


def _integer(text: str) -> int:
    """`int` refuses a text of thousands of digits."""
    return int(text) if len(text) < 600 else int(Decimal(text))


def _parquet_pairs(file: BinaryIO, part: PartReport, fields: Row) -> Iterator[Pair]:
    from mrkube.formats.arrow import module

    metadata = module("parquet").read_metadata(file).metadata
    rows = (row | fields for row in _parquet_rows(file, part))
    if kinds := metadata.get(row_kinds.METADATA_KEY):
        return row_kinds.pairs_of(rows, kinds)
    # Version 0.2.0 stored no kinds.
    has_keys = part.none_keys < part.pairs
    return (
        (row["key"], row["value"]) if has_keys and _is_flat_pair(row) else (None, row)
        for row in rows
    )


def _parquet_rows(file: BinaryIO, part: PartReport) -> Iterator[Row]:
    from mrkube.formats.parquet_rows import read_parquet

    whole = Piece(0, part.name, "", part.size, "", 0, part.size)
    for block in read_parquet(file, whole, Input()):
        assert not isinstance(block, Batch)
        if isinstance(block, BadRecord):
            raise Unreadable(block.problem, block.number)
        yield from block.records
