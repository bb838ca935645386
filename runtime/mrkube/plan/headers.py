"""Notices CSV files without a header, such as Spark's parts, which would each lose a row.

A header has names where the rows below it have numbers, and it agrees with its neighbours' headers.
A first row of data does neither.
"""

import re
import tempfile
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, suppress
from enum import Enum, auto
from itertools import islice, pairwise
from pathlib import Path
from posixpath import basename, dirname
from typing import NamedTuple

from mrkube.formats.csv_fields import Rows
from mrkube.formats.pieces import Member
from mrkube.formats.reading import Reader
from mrkube.model import JobError, Reason
from mrkube.model.job import Input, Piece
from mrkube.storage import File

_FILES = 3  # at each end of the input
_ROWS = 10
_MAX_SKIPPED_BYTES = 16 << 20  # of a member, to reach the next

_NULLS = ("", "\\n", "na", "n/a", "nan", "null", "none")
_NUMBER = re.compile(r"[-+]?\.?\d[\d.,]*(e[-+]?\d+)?")
_TIME = re.compile(r"\d+[-/:][-+\d.,:/ tz]+")
_YEAR = re.compile(r"(19|20)\d\d")
_PART = re.compile(r"part-([mr]-)?\d{5}.*|\d{6}_\d.*")  # from Spark, Hadoop or Hive
_SERIAL = re.compile(r"[-\da-f]*\d[-\da-f]*")
_PARTITION = re.compile(r"=[^/]*")


class _Kind(Enum):
    NULL = auto()
    NUMBER = auto()
    TIME = auto()
    TEXT = auto()

    @classmethod
    def of(cls, cell: str) -> "_Kind":
        cell = cell.strip().lower()
        if cell in _NULLS:
            return cls.NULL
        if _NUMBER.fullmatch(cell):
            return cls.NUMBER
        return cls.TIME if _TIME.fullmatch(cell) else cls.TEXT


class _Start(NamedTuple):
    """A file's first row, and a few more of the same width."""

    path: str
    first: list[str]
    rest: list[list[str]]

    @property
    def names(self) -> set[str]:
        """The cells that could name a column: text that does not recur below."""
        cells = (cell for cell, below in self._columns() if cell not in below)
        return {cell.strip().lower() for cell in cells if _Kind.of(cell) is _Kind.TEXT}

    @property
    def is_header(self) -> bool:
        """Whether a cell is unlike the numbers or times below it. False proves nothing."""
        for cell, below in self._columns():
            kinds = set(map(_Kind.of, below)) - {_Kind.NULL}
            if kinds and not kinds & {_Kind.TEXT} and _Kind.of(cell) not in {*kinds, _Kind.NULL}:
                return True
        # pandas leaves its index unnamed.
        return not self.first[0] and bool(self.rest) and all(row[0] for row in self.rest)

    @property
    def is_data(self) -> bool:
        return any(map(_is_value, self.first)) and not self.is_header

    @property
    def is_data_by_itself(self) -> bool:
        """A header may be all numbers, such as wavelengths, or count its columns: `0,1,label`."""
        if _PART.fullmatch(basename(self.path)):
            return self.is_data
        is_series = len(set(map(_Kind.of, self.first))) == 1
        is_count = self.first[:2] in (["0", "1"], ["1", "2"])
        return self.is_data and _is_value(self.first[0]) and not (is_series or is_count)

    def _columns(self) -> Iterator[tuple[str, list[str]]]:
        for at, cell in enumerate(self.first):
            yield cell, [row[at] for row in self.rest]


def _is_value(cell: str) -> bool:
    """Years often name columns."""
    return _Kind.of(cell) in (_Kind.NUMBER, _Kind.TIME) and not _YEAR.fullmatch(cell.strip())


def expect_headers(files: Sequence[File], input: Input) -> None:
    """Reads the starts of six files at most, however many there are."""
    files = [file for file in files if file.size]
    ends = [files[:_FILES]] + ([files[-_FILES:]] if len(files) > _FILES else [])
    with tempfile.TemporaryDirectory() as scratch:
        for end in ends:
            with closing(_starts(end, input, Path(scratch))) as starts:
                _expect_agreement(list(islice(starts, _FILES)))


def _expect_agreement(starts: list[_Start]) -> None:
    firsts = [start.first for start in starts]
    # A row with which two files start is a header, whatever it looks like.
    doubtful = [start for start in starts if firsts.count(start.first) == 1]
    for one, other in pairwise(starts):
        if other in doubtful and _continues(one, other):
            raise _no_header_error(f"{one.path} and {other.path} start with different rows", other)
    for start in doubtful:
        if start.is_data_by_itself:
            raise _no_header_error(f"{start.path} starts with a row that has numbers", start)


def _continues(one: _Start, other: _Start) -> bool:
    """Whether `other` starts with more rows of `one`'s table, rather than a table of its own."""
    if len(one.first) != len(other.first) or other.is_header:
        return False
    if other.is_data and (one.is_data or one.is_header):
        kinds = zip(map(_Kind.of, [one.first, *one.rest][-1]), map(_Kind.of, other.first))  # noqa: B905
        is_alike = all(above is kind or _Kind.NULL in (above, kind) for above, kind in kinds)
        # Rows of data may share a word, but seldom their first cell.
        return is_alike and other.first[0].strip().lower() not in one.names
    is_same_header = 2 * len(one.names & other.names) >= max(len(other.names), 1)
    return _series(one.path) == _series(other.path) and not (is_same_header or one.is_header)


def _series(path: str) -> tuple[str, str]:
    """What the paths of one table's parts have in common."""
    return _PARTITION.sub("", dirname(path)), _SERIAL.sub("", basename(path))


def _no_header_error(evidence: str, start: _Start) -> JobError:
    return JobError(
        Reason.BAD_RECORD,
        f"the input seems to have no header: {evidence}, such as {str(start.first)[:100]};"
        " name the columns in input.columns; if that is a header after all, set input.header"
        " to true",
    )


def _starts(files: Sequence[File], input: Input, scratch: Path) -> Generator[_Start]:
    pieces = [Piece(0, f.path, f.location, f.size, f.stamp, 0, f.size) for f in files]
    for piece in pieces:
        reader = Reader([piece], scratch)
        # The task that reads a file reports what else is wrong with it.
        with suppress(JobError), closing(reader.files(piece, input)) as members:
            for file in islice(members, 2 * _FILES):
                if start := _start_of(reader, file, input):
                    yield start
                if isinstance(file, Member) and file.size > _MAX_SKIPPED_BYTES:
                    break


def _start_of(reader: Reader, piece: Piece, input: Input) -> _Start | None:
    rows: list[list[str]] = []
    with suppress(JobError), reader.open(piece, input) as file:
        for _, row in islice(Rows(file, piece.path, input), _ROWS) if file else ():
            if "".join(row).strip():
                rows.append(row)
    if not rows:
        return None
    first, *rest = rows
    return _Start(piece.path, first, [r for r in rest if len(r) == len(first) and r != first])
