"""The `csv` format: a dict for each row. It never guesses, but says which setting is needed."""

import csv
import io
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from typing import BinaryIO

from mrkube.formats.decoding import Decoding
from mrkube.formats.records import MAX_RECORD, BadRecord, Block, Records, Unreadable, too_long
from mrkube.model.job import Input, Piece

_OTHER_DELIMITERS = ";\t|"
_LINES_TO_JUDGE_BY = 20
_BLOCK_CHARACTERS = 1 << 16
_TITLE = "if there is a title above the header, set input.skipLines"


def read_csv(file: BinaryIO, piece: Piece, input: Input) -> Records:
    decoding = Decoding(input)
    lines = islice(_lines(file, decoding), input.skip_lines, None)
    start = list(islice(lines, _LINES_TO_JUDGE_BY))
    skipped = input.skip_lines
    if start and start[0].rstrip("\r\n") == f"sep={input.delimiter or ','}":  # a hint for Excel
        start, skipped = start[1:], skipped + 1
    if input.delimiter is None:
        _expect_commas(start, skipped)
    rows = _rows(chain(start, lines), input.delimiter or ",", skipped)
    first = (0, list(input.columns)) if input.columns else next(rows, None)
    if first is None:
        return
    header = _Header(*first, decoding)
    block, size = Block(0, []), 0
    for number, row in rows:
        text = "".join(row)
        problem = decoding.problem_in(text) or header.problem_with(row)
        if problem or number != block.first + len(block.records) or size > _BLOCK_CHARACTERS:
            if block.records:
                yield block
            block, size = Block(number + bool(problem), []), 0
        if problem:
            yield BadRecord(number, problem)
        else:
            block.records.append(header.record(row))
            size += len(text) + len(row)
    yield block


class _Header:
    def __init__(self, number: int, names: list[str], decoding: Decoding) -> None:
        if problem := decoding.problem_in("".join(names)):
            raise Unreadable(problem, number)
        # Spreadsheets pad rows with empty cells. pandas leaves its index, the first, unnamed.
        self._padding = [at for at, name in enumerate(names) if at and not name]
        self._names = [None if at and not name else name for at, name in enumerate(names)]
        self._source = f"the header on line {number}" if number else "input.columns"
        for name, count in Counter(self._names).items():
            if count > 1 and name is not None:
                raise Unreadable(
                    f"the header has the name {name!r} {count} times; name the columns in"
                    f" input.columns, and set input.skipLines to {number} to pass over the header",
                    number,
                )

    def problem_with(self, row: list[str]) -> str | None:
        if len(row) != len(self._names):
            return (
                f"the row has {len(row)} fields, and {self._source} has {len(self._names)};"
                f" {_TITLE}; to skip such rows, set tasks.maxBadRecords"
            )
        for at in self._padding:
            if row[at]:
                return (
                    f"the row has a value in column {at + 1}, which {self._source} does not name;"
                    f" {_TITLE}; or else name the columns in input.columns"
                )
        return None

    def record(self, row: list[str]) -> dict[str | None, str]:
        record = dict(zip(self._names, row))  # noqa: B905
        record.pop(None, None)
        return record


def _lines(file: BinaryIO, decoding: Decoding) -> Iterator[str]:
    text = io.TextIOWrapper(file, decoding.codec, decoding.errors, newline="")
    number = 1
    while line := text.readline(MAX_RECORD + 1):
        if len(line) > MAX_RECORD:
            raise too_long(number)
        yield decoding.without_bom(line) if number == 1 else line
        number += 1


def _rows(lines: Iterator[str], delimiter: str, skipped: int) -> Iterator[tuple[int, list[str]]]:
    """Those that are not empty, each with the line on which it starts."""
    csv.field_size_limit(MAX_RECORD)
    reader = csv.reader(lines, delimiter=delimiter, strict=True)
    number = skipped + 1
    try:
        for row in reader:
            if any(row) or row == [""]:
                yield number, row
            number = skipped + reader.line_num + 1
    except csv.Error as error:
        raise Unreadable(
            f"the row's quotes are not closed or not doubled ({error}); if they are just text,"
            " set input.format to lines",
            number,
        ) from None


def _expect_commas(lines: list[str], skipped: int) -> None:
    """Refuses a file that another delimiter fits at least as well. It might be `x;1,5`."""

    def widths(delimiter: str) -> list[int]:
        return [len(row) for row in csv.reader(lines, delimiter=delimiter) if any(row)]

    csv.field_size_limit(MAX_RECORD)
    if not (commas := widths(",")):
        return
    for other in _OTHER_DELIMITERS:
        first, *rest = widths(other) or [0]
        if commas[0] == 1:  # a lone column, or a title
            fits = first > 1 or (len(rest) > 1 and len(set(rest)) == 1 and rest[0] > 1)
        else:  # the last row may be cut short, in a quoted line break
            fits = first >= commas[0] and set(rest[:-1]) <= {first}
        if fits:
            raise Unreadable(
                f"its columns seem to be separated by {other!r}; set input.delimiter to that,"
                " or to ',' if they are not",
                skipped + 1,
            )
