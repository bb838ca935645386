"""The `jsonl` format: a JSON value on each line that is not blank."""

import json
import re
from typing import Any, BinaryIO

import msgspec

from mrkube.formats.lines import read_lines
from mrkube.formats.records import BadRecord, Block, Records, Unreadable
from mrkube.model.job import Input, Piece

_decode = msgspec.json.Decoder().decode
_START_OF_DOCUMENT = re.compile(r"[\[{]|\[ ?\{(.*,)?")
_ERRORS = (ValueError, RecursionError, msgspec.DecodeError)


def read_jsonl(file: BinaryIO, piece: Piece, input: Input) -> Records:
    for block in read_lines(file, piece, input):
        if isinstance(block, BadRecord):
            yield block
            continue
        try:
            values = list(map(_decode, block.records))
        except _ERRORS:
            yield from one_by_one(block, at_file_start=piece.start == 0)
        else:
            yield Block(block.first, values)


def one_by_one(block: Block, at_file_start: bool) -> Records:
    for number, line in enumerate(block.records, block.first):
        if not line.strip():
            continue
        try:
            value = _parse(line)
        except _ERRORS as error:
            if at_file_start and number == 1 and _START_OF_DOCUMENT.fullmatch(line.strip()):
                raise Unreadable(
                    "it is one JSON value over several lines, not one on each;"
                    " set input.format to file, and call json.loads",
                    number,
                ) from None
            yield BadRecord(number, f"{line[:60]!r} is not JSON: {_problem(error)}")
        else:
            yield Block(number, [value])


def _problem(error: Exception) -> str:
    """The parser's own text would call each line "line 1"."""
    if isinstance(error, json.JSONDecodeError):
        return f"{error.msg}: column {error.colno}"
    return str(error)


def _parse(line: str) -> Any:
    """msgspec is fast, and where it answers at all, it answers as `json` does."""
    try:
        return _decode(line)
    except _ERRORS:
        return json.loads(line)  # It accepts NaN and lone surrogates, or else words the error.
