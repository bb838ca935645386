"""A CSV file as rows of fields, however it quotes and escapes them."""

import csv
import io
import re
from collections import Counter, deque
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from itertools import chain, islice
from posixpath import basename
from typing import BinaryIO

from mrkube.formats import csv_quotes
from mrkube.formats.csv_dialect import Dialect, find_delimiter, hinted_delimiter
from mrkube.formats.decoding import BOM, Decoding
from mrkube.formats.records import MAX_RECORD, Unreadable, too_long
from mrkube.kernel import RowScanner
from mrkube.model.job import Input
from mrkube.model.report import PART_PREFIXES

Row = tuple[int, list[str]]  # with the line on which it starts

_LINES_TO_JUDGE_BY = 20
_CHUNK_CHARACTERS = 1 << 16
# As PostgreSQL and MySQL write them.
_CONTROLS = {"0": "\0", "b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "v": "\v"}
_OWN_PART = re.compile(rf"{PART_PREFIXES['mrkube']}[0-9]+\.csv(\.gz|\.zst)?")
_STRAY = "if quotes are just text in this file, set input.quote to none"


class Rows:
    """A file's rows, without the empty ones. The caller sets `width` once it knows the header."""

    def __init__(self, file: BinaryIO, path: str, input: Input) -> None:
        csv.field_size_limit(MAX_RECORD)
        self.decoding = Decoding(input)
        self.width = 0
        self.passed_over = 0
        self._has_header = not input.columns
        # Nothing need be guessed of a part that mrkube wrote, and a row of Nones is no padding.
        self._is_own = bool(_OWN_PART.fullmatch(basename(path)))
        self.trusts_quotes = input.quote is not None or self._is_own
        # A later piece sets this, to tell whether the rows before it show that quotes are meant.
        self.was_trusted: Callable[[], bool] = lambda: False
        # The row in hand: its number, its first and its latest line, and how many lines it has.
        self._number, self._first, self._last, self._line_count = 1, "", "", 0
        lines = self._read_lines(file, BOM)
        self._number += sum(1 for _ in islice(lines, input.skip_lines))
        ahead = _first_lines(lines)
        if hinted := ahead and hinted_delimiter(ahead[0], input, self._number):
            ahead.popleft()
            self._number += 1
        self._sample = sample = [line[:_CHUNK_CHARACTERS] for line in ahead]
        known = hinted or (self._is_own and not input.delimiter and ",")
        self.dialect = Dialect.of(input, known or find_delimiter(sample, input, path, self._number))
        self.delimiter = delimiter = self.dialect.delimiter
        header = next((line for line in sample if line.strip()), "")
        # As in `a, b`, which a person typed.
        self.skips_initial_space = 0 < header.count(delimiter) == header.count(f"{delimiter} ")
        self._lines: Iterator[str] = chain((ahead.popleft() for _ in range(len(ahead))), lines)

    def __iter__(self) -> Iterator[Row]:
        try:
            for row in self._split():
                if self._line_count > 1 and self.dialect.quote and not self.trusts_quotes:
                    self._expect_one_row(row)
                if any(row) or len(row) == 1 or (row and self._is_own):
                    yield self._number, row
                else:
                    self.passed_over += 1
                self._number += self._line_count
                self._line_count = 0
        except csv.Error as error:
            if not self.dialect.quote:
                raise Unreadable(str(error), self._number) from None
            problem = f"the row's quotes are not closed or not doubled ({error})"
            raise Unreadable(f"{problem}; {self.escape_hint() or _STRAY}", self._number) from None

    @property
    def lines_read(self) -> int:
        """The number of lines up to the end of the row in hand."""
        return self._number - 1 + self._line_count

    def read_on(self, block: bytes, number: int) -> None:
        """From here on, the rows are those of the block, whose first line has this number."""
        self._lines = self._read_lines(io.BytesIO(block), "", number)
        self._number, self._line_count = number, 0

    def new_scanner(self, in_quotes: bool) -> RowScanner:
        quote = ord(self.dialect.quote) if self.dialect.quote else -1
        return RowScanner(ord(self.delimiter), quote, self.skips_initial_space, in_quotes)

    @cached_property
    def usual_width(self) -> int:
        """The number of fields in most of the first rows below the header."""
        widths = self.dialect.widths(self._sample)[self._has_header :]
        return Counter(widths).most_common(1)[0][0] if widths else self.width

    def escape_hint(self) -> str:
        """The settings for the row in hand, if it seems to have backslashes as escapes."""
        delimiter, quote, escape = self.dialect
        text = "" if escape else self._first + self._last
        if quote and f"\\{quote}" in text:
            return "if a backslash escapes them, as from Spark, set input.escape to '\\'"
        if f"\\{delimiter}" in text or "\\\n" in text:
            return "for a database's export, set input.quote to none and input.escape to '\\'"
        return ""

    def _read_lines(self, file: BinaryIO, mark: str, number: int = 1) -> Iterator[str]:
        """A long line is read in chunks, so that its bytes can be counted as they come."""
        text = io.TextIOWrapper(file, self.decoding.codec, self.decoding.errors, newline="")
        read = partial(text.readline, _CHUNK_CHARACTERS)
        chunk = read().removeprefix(mark)
        while chunk:
            if chunk[-1] == "\n":
                yield chunk
                chunk = read()
            else:
                line, chunk = self._finish_line(chunk, read, number)
                yield line
            number += 1

    def _finish_line(self, chunk: str, read: Callable[[], str], number: int) -> tuple[str, str]:
        """The whole line that starts with `chunk`, and the chunk after it."""
        parts: list[str] = []
        size = 0
        while chunk and not (parts and parts[-1].endswith(("\r", "\n"))):
            parts.append(chunk)
            if (size := size + self.decoding.size_of(chunk.rstrip("\r\n"))) > MAX_RECORD:
                raise too_long(number)
            chunk = read()
        if chunk == "\n" and parts[-1].endswith("\r"):  # the chunk ended within a CRLF
            parts.append(chunk)
            chunk = read()
        return "".join(parts), chunk

    def _counted_lines(self) -> Iterator[str]:
        """Notes which lines the row in hand has taken, and refuses it once they are too many."""
        size_of, size = self.decoding.size_of, 0
        for line in self._lines:
            if self._line_count:
                size = (size if self._line_count > 1 else 0) + size_of(self._last)
                if size + size_of(line.rstrip("\r\n")) > MAX_RECORD:
                    problem = f"the row is longer than the limit of {MAX_RECORD >> 20} MiB"
                    raise Unreadable(f"{problem}; {self.escape_hint() or _STRAY}", self._number)
            else:
                self._first = line
            self._last = line
            self._line_count += 1
            yield line

    def _split(self) -> Iterator[list[str]]:
        delimiter, quote, escape = self.dialect
        lines = self._counted_lines()
        if escape and not quote:
            return _split_escaped(lines, delimiter, escape)
        if escape and quote:
            double = _doubler(delimiter, quote, escape)
            # A row goes on in another line only within quotes.
            lines = (
                double(quote + line)[1:] if self._line_count > 1 else double(line) for line in lines
            )
        return csv.reader(
            lines,
            delimiter=delimiter,
            quotechar=quote,
            quoting=csv.QUOTE_MINIMAL if quote else csv.QUOTE_NONE,
            skipinitialspace=self.skips_initial_space,
            strict=True,
        )

    def _expect_one_row(self, row: list[str]) -> None:
        dialect, width = self.dialect, self.width
        if csv_quotes.joins_rows(row, dialect, width, self.skips_initial_space) and not (
            csv_quotes.shows_quoting(self._sample, dialect, width)
        ):
            if self.was_trusted():
                self.trusts_quotes = True
                return
            raise Unreadable(
                f"quotes join the {self._line_count} lines from here into one row, although they"
                f" look like rows of their own; {self.escape_hint() or _STRAY};"
                """ if it is one row, set input.quote to '"'""",
                self._number,
            )
        # Only a program that quotes on purpose writes a line break within a row that fits.
        self.trusts_quotes = len(row) == width


def _first_lines(lines: Iterator[str]) -> deque[str]:
    ahead: deque[str] = deque()
    for line in islice(lines, _LINES_TO_JUDGE_BY):
        ahead.append(line)
        if sum(map(len, ahead)) > _CHUNK_CHARACTERS:
            break
    return ahead


def _doubler(delimiter: str, quote: str, escape: str) -> Callable[[str], str]:
    """Rewrites a line's escaped quotes as doubled ones.

    The csv module would drop every escape, but Spark and PostgreSQL escape only within quotes,
    and leave `C:\\data` as it is. pandas does not quote a field just for its escaped quotes.
    """
    d, q, e = map(re.escape, (delimiter, quote, escape))
    quoted, bare = rf" *{q}(?:[^{q}{e}]+|{e}.|{q}{q})*+{q}?", rf"(?:[^{d}{e}\r\n]+|{e}[^\r\n])*+"
    fields = re.compile(rf"(?:^|(?<={d}))(?:({quoted})|(?=[^{d}]*{e}{q}){bare})", re.DOTALL)
    escaped = re.compile(rf"{e}([{d}{q}{e}\r\n])")

    def double(field: re.Match[str]) -> str:
        text = escaped.sub(lambda found: found[1].replace(quote, 2 * quote), field[0])
        return text if field[1] else quote + text + quote

    return lambda line: fields.sub(double, line) if escape in line else line


def _split_escaped(lines: Iterator[str], delimiter: str, escape: str) -> Iterator[list[str]]:
    """Splits rows with escapes but no quotes, as from PostgreSQL and MySQL. A null stays `\\N`."""
    d, e = map(re.escape, (delimiter, escape))
    fields = re.compile(rf"((?:[^{d}{e}]+|{e}.?)*+){d}?", re.DOTALL)
    escaped = re.compile(rf"{e}([^N])", re.DOTALL)

    def unescape(found: re.Match[str]) -> str:
        return _CONTROLS.get(found[1], found[1])

    for line in lines:
        parts = [line]
        while _ends_in_escape(parts[-1].rstrip("\r\n"), escape):
            if not (more := next(lines, "")):
                raise csv.Error("the file ends in an escape")
            parts.append(more)
        text = "".join(parts).removesuffix("\n").removesuffix("\r")
        if escape in text:
            found = fields.findall(text + delimiter)[:-1]
            yield [escaped.sub(unescape, field) for field in found]
        else:
            yield text.split(delimiter) if text else []


def _ends_in_escape(text: str, escape: str) -> bool:
    return (len(text) - len(text.rstrip(escape))) % 2 == 1
