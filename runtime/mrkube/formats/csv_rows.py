"""The `csv` format: a dict for each row. It never guesses, but says which setting is needed."""

import csv
import io
from collections import Counter, deque
from collections.abc import Iterator
from itertools import islice
from typing import BinaryIO, Self

from mrkube.formats.decoding import BOM, Decoding
from mrkube.formats.records import MAX_RECORD, BadRecord, Block, Records, Unreadable, too_long
from mrkube.model.job import Input, Piece

_DELIMITERS = ",;\t|\x01"
_LINES_TO_JUDGE_BY = 20
_BLOCK_CHARACTERS = 1 << 16
_TITLE = "if there is a title above the header, set input.skipLines"


def read_csv(file: BinaryIO, piece: Piece, input: Input) -> Records:
    csv.field_size_limit(MAX_RECORD)
    decoding = Decoding(input)
    lines = _Lines(file, decoding)
    deque(islice(lines, input.skip_lines), maxlen=0)
    delimiter = input.delimiter or ","
    if [line.rstrip("\r\n") for line in lines.peek()[:1]] == [f"sep={delimiter}"]:
        next(lines)  # a hint for Excel
    _expect_delimiter(lines, input.delimiter)
    rows = _rows(lines, delimiter)
    first = (
        (0, list(input.columns))
        if input.columns
        else next((each for each in rows if "".join(each[1]).strip()), None)
    )
    if first is None:
        return
    header = _Header(*first, decoding)
    block, size = Block(0, []), 0
    for number, row in rows:
        text = "".join(row)
        if len(row) == 1 < header.width and not text.strip():
            continue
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
        self.width = len(names)
        self._source = f"the header on line {number}" if number else "input.columns"
        for name, count in Counter(self._names).items():
            if count > 1 and name is not None:
                raise Unreadable(
                    f"the header has the name {name!r} {count} times; name the columns in"
                    f" input.columns, and set input.skipLines to {number} to pass over the header",
                    number,
                )

    def problem_with(self, row: list[str]) -> str | None:
        if len(row) != self.width:
            return (
                f"the row has {len(row)} fields, and {self._source} has {self.width};"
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


class _Lines:
    def __init__(self, file: BinaryIO, decoding: Decoding) -> None:
        self._text = io.TextIOWrapper(file, decoding.codec, decoding.errors, newline="")
        self._ahead = deque(filter(None, [self._read().removeprefix(BOM)]))
        self.taken = 0
        self.row_size = 0

    def peek(self) -> list[str]:
        while (
            len(self._ahead) < _LINES_TO_JUDGE_BY and sum(map(len, self._ahead)) < _BLOCK_CHARACTERS
        ):
            if not (line := self._read()):
                break
            self._ahead.append(line)
        return [line[:_BLOCK_CHARACTERS] for line in self._ahead]

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> str:
        line = self._ahead.popleft() if self._ahead else self._read()
        if not line:
            raise StopIteration
        self.taken += 1
        self.row_size += len(line)
        if self.row_size > MAX_RECORD:
            raise too_long(self.taken)
        return line

    def _read(self) -> str:
        return self._text.readline(MAX_RECORD + 2)


def _rows(lines: _Lines, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Those that are not empty, each with the line on which it starts."""
    header = next((line for line in lines.peek() if line.strip()), "")
    # As in `a, b`, which a person typed.
    spaced = 0 < header.count(delimiter) == header.count(f"{delimiter} ")
    number, lines.row_size = lines.taken + 1, 0
    try:
        for row in csv.reader(lines, delimiter=delimiter, skipinitialspace=spaced, strict=True):
            if any(row) or len(row) == 1:
                yield number, row
            number, lines.row_size = lines.taken + 1, 0
    except csv.Error as error:
        raise Unreadable(
            f"the row's quotes are not closed or not doubled ({error}); if they are just text,"
            " set input.format to lines",
            number,
        ) from None


def _expect_delimiter(lines: _Lines, given: str | None) -> None:
    """Refuses a file that another delimiter fits too. It might be `x;1,5`."""

    def widths(delimiter: str) -> list[int]:
        return [len(row) for row in csv.reader(lines.peek(), delimiter=delimiter) if any(row)]

    if given == "," or not (own := widths(given or ",")):
        return
    for other in _DELIMITERS.replace(given or ",", ""):
        first, *rest = widths(other) or [0]
        if own[0] == 1:  # a lone column, or a title
            fits = first > 1 or (not given and len(rest) > 1 and min(rest) == max(rest) > 1)
        else:  # the last row may be cut short, in a quoted line break
            fits = not given and first > 1 and set(rest[:-1] or rest) <= {first}
        if fits:
            otherwise = "" if given else ", or to ',' if they are not"
            problem = f"its columns seem to be separated by {other!r}; set input.delimiter to that"
            raise Unreadable(problem + otherwise, lines.taken + 1)
