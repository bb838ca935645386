"""The output format `csv`. As in PostgreSQL, an empty field is None, and `""` an empty string.

Python's `csv` keeps those two apart only from 3.12 on, and then only by quoting every field.
"""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from math import isfinite
from typing import Any, BinaryIO

from mrkube.formats.columns import row_of
from mrkube.formats.records import Unreadable
from mrkube.kernel import Gauge, JsonLinesWriter, PairError, PairWriter, brief, decode_pairs
from mrkube.model import JobError, Reason

# Beyond what RFC 4180 demands, a field is quoted if readers would strip part of it, or take part of
# it for another delimiter or for a comment.
_needs_quotes = re.compile(r'[",\r\n;\t|#\x01\ufeff]|\A\s|\s\Z|\A\Z').search
_FIELD = re.compile(r'(?:"((?:[^"]+|"")*+)"|([^",\n]*))[,\n]')
_UNWATCHED = Gauge()


def csv_encoder(
    gauge: Gauge, write: Callable[[bytes], object], header: Sequence[str]
) -> PairWriter:
    def take(block: bytes) -> None:
        rows = (row_of(*pair) for pair in decode_pairs(block))
        write(b"".join(row_line(header, [row.get(name) for name in header]) for row in rows))

    return PairWriter(gauge, take)


def row_line(header: Sequence[str], values: Sequence[Any]) -> bytes:
    try:
        line = line_of(values)
    except (PairError, UnicodeEncodeError):
        for name, value in zip(header, values, strict=True):
            _expect_text(name, value)
        raise
    if line == b"\n":
        raise _unfit(
            f"the only column, {header[0]!r}, has None, which would be a blank line that readers"
            ' pass over; yield "" in its place, or add a column'
        )
    return line


def _expect_text(name: str, value: Any) -> None:
    try:
        line_of([value])
    except PairError as error:
        raise _unfit(f"in the column {name!r}, {error}") from None
    except UnicodeEncodeError:
        raise _unfit(
            f"the column {name!r} has {brief(value)}, with a lone surrogate that UTF-8 cannot"
            " write; yield text.encode(errors='replace').decode()"
        ) from None


def line_of(values: Iterable[Any]) -> bytes:
    return f"{','.join(map(_field, values))}\n".encode()


def _field(value: Any) -> str:
    if type(value) is bool:
        return "true" if value else "false"
    if (type(value) is int and value.bit_length() < 64) or (
        type(value) is float and isfinite(value)
    ):
        return repr(value)
    text = value if value is None or type(value) is str else _text(value)
    if text is None:
        return ""
    return '"' + text.replace('"', '""') + '"' if _needs_quotes(text) else text


def _text(value: Any) -> str | None:
    """As in JSON, but a date or another string has no quotes of its own."""
    chunks: list[bytes] = []
    writer = JsonLinesWriter(_UNWATCHED, chunks.append)
    writer.extend([(None, value)])
    writer.flush()
    text = b"".join(chunks)[:-1].decode()
    return json.loads(text) if text == "null" or text.startswith('"') else text


def _unfit(problem: str) -> JobError:
    return JobError(Reason.UNFIT_OUTPUT, f"the rows do not fit CSV: {problem}")


def lines_in(file: BinaryIO) -> Iterator[bytes]:
    """A part's header and rows, each with any line breaks that its quotes hold."""
    pieces, quotes = [], 0
    for piece in file:
        pieces.append(piece)
        if not (quotes := quotes + piece.count(b'"')) % 2:
            yield b"".join(pieces)
            pieces.clear()
    if pieces:
        raise Unreadable("a quote is not closed")


def values_of(line: bytes) -> list[str | None]:
    return [
        found[2] or None if found[1] is None else found[1].replace('""', '"')
        for found in _FIELD.finditer(line.decode())
    ]
