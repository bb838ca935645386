"""Reads the pairs back from a finished job's part."""

import json
from collections.abc import Iterator
from typing import Any, BinaryIO

from mrkube.formats.records import Block, Unreadable
from mrkube.model.job import Input, Piece
from mrkube.model.report import PartReport, Report

Pair = tuple[Any, Any]

_LENGTH_BYTES = 4
_BLOCK_BYTES = 1 << 20


def read_part(file: BinaryIO, part: PartReport, report: Report) -> Iterator[Pair]:
    """A `None` leaves no trace in a part, but the report says how many there were."""
    no_keys = part.none_keys == part.pairs
    match report.format:
        case "text":
            return (_text_pair(line[:-1], report.separator, part) for line in file)
        case "jsonl":
            return (_row_pair(json.loads(line), no_keys) for line in file)
        case "parquet":
            return (_row_pair(row, no_keys) for row in _parquet_rows(file, part))
    return read_frames(file)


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


def _text_pair(line: bytes, separator: str, part: PartReport) -> Pair:
    text = line.decode(errors="surrogateescape")
    if part.pairs in (part.none_keys, part.none_values):
        return (None, text) if part.none_keys == part.pairs else (text, None)
    key, found, value = text.partition(separator)
    return key, value if found else None


def _row_pair(row: Any, no_keys: bool) -> Pair:
    if no_keys or not isinstance(row, dict) or row.get("key") is None or "value" not in row:
        return None, row
    others = (field for name, field in row.items() if name not in ("key", "value"))
    return (row["key"], row["value"]) if all(field is None for field in others) else (None, row)


def _parquet_rows(file: BinaryIO, part: PartReport) -> Iterator[Any]:
    from mrkube.formats.parquet_rows import read_parquet

    whole = Piece(0, part.name, "", part.size, "", 0, part.size)
    for block in read_parquet(file, whole, Input(), maps_as="strict"):
        assert isinstance(block, Block)
        yield from block.records
