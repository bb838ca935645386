"""The `csv` format: a dict for each row. Where it would have to guess, it names a setting."""

import io
from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, BinaryIO, TypeVar

from mrkube.formats.csv_cuts import BLOCK_BYTES, Cuts, count_line_ends
from mrkube.formats.csv_fields import Row, Rows
from mrkube.formats.hive import decode_fields
from mrkube.formats.records import (
    BadRecord,
    Block,
    PassedOver,
    Unreadable,
    expect_selected,
    from_file_start,
)
from mrkube.model.job import Input, Piece

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

T = TypeVar("T")

_BLOCK_CHARACTERS = 1 << 16
_TITLE = "if there is a title above the header, set input.skipLines"


def read_csv(
    file: BinaryIO, piece: Piece, input: Input
) -> Iterator[Block | BadRecord | PassedOver]:
    csv_file = CsvFile(file, piece, input)
    return csv_file.read_whole() if piece.is_whole else csv_file.read_in_blocks(lambda *_: None)


class CsvFile:
    """A file whose header has been read."""

    def __init__(self, file: BinaryIO, piece: Piece, input: Input) -> None:
        self._file, self._piece, self._input = file, piece, input
        with from_file_start():
            self.source = Rows(_from_start(file), piece.path, input)
            self._rows = iter(self.source)
            self.header = _read_header(self.source, self._rows, input)
        if self.header:
            in_folders = decode_fields(piece.folder_columns)
            expect_selected([*self.header.names, *in_folders], input.select)

    def read_whole(self) -> Iterator[Block | BadRecord | PassedOver]:
        yield from self._records(self._rows)
        yield from self._passed_over()

    def read_in_blocks(
        self, read_fast: Callable[[bytes, int], tuple[T, int] | None]
    ) -> Iterator[T | Block | BadRecord | PassedOver]:
        """Offers each block of whole rows, with its first line's number, to `read_fast`.

        That returns a result and the block's number of lines, or None to have it read as rows.
        """
        source, piece = self.source, self._piece
        if (floor := self._end_of_header()) is None:
            yield from () if piece.start else self.read_whole()
            return
        cuts = Cuts(self._file, piece, self._input, source.new_scanner)
        start, number = cuts.first_row(floor), source.lines_read + 1
        if piece.start:
            source.passed_over, source.was_trusted = 0, self._quotes_are_meant
            self._file.seek(piece.start - 1)
            number = count_line_ends(
                self._file.read(max(0, min(start, piece.end) - piece.start + 1))
            )
        for block in cuts.blocks(start):
            if fast := read_fast(block, number):
                yield fast[0]
                number += fast[1]
            else:
                source.read_on(block, number)
                yield from self._records(iter(source))
                number = source.lines_read + 1
        yield from self._passed_over()

    def _end_of_header(self) -> int | None:
        """Where the header ends. None if no scan can start there: the first piece reads all."""
        self._file.seek(0)
        count, head = self.source.lines_read, self._file.read(BLOCK_BYTES)
        lines = head.splitlines(keepends=True)[: count or 1]
        is_ended = len(lines) >= count and bool(lines) and lines[-1].endswith(b"\n")
        if not (self.header and is_ended and self.source.delimiter.isascii()):
            return None
        return sum(map(len, lines[:count])) or len(BOM_UTF8) * head.startswith(BOM_UTF8)

    def _quotes_are_meant(self) -> bool:
        """Reads from the start, until a row shows that quotes are meant, or is itself refused."""
        csv_file = CsvFile(self._file, self._piece, self._input)
        with from_file_start():
            return any(csv_file.source.trusts_quotes for _ in csv_file._rows)

    def _passed_over(self) -> list[PassedOver]:
        return [PassedOver(self.source.passed_over)] if self.source.passed_over else []

    def _records(self, rows: Iterator[Row]) -> Iterator[Block | BadRecord]:
        source, decoding = self.source, self.source.decoding
        if not (header := self.header):
            return
        block, size = Block(0, []), 0
        for number, row in rows:
            text = "".join(row)
            if len(row) == 1 < header.width and not text.strip():
                source.passed_over += 1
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


def _from_start(file: BinaryIO) -> BinaryIO:
    return io.BufferedReader(_Cursor(file), _BLOCK_CHARACTERS) if file.seekable() else file


class _Cursor(io.RawIOBase):
    """Reads a file in which others seek meanwhile, and leaves it open."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._position = 0

    def readinto(self, buffer: "WriteableBuffer") -> int:
        self._file.seek(self._position)
        size: int = self._file.readinto(buffer)  # type: ignore[attr-defined]
        self._position += size
        return size

    def readable(self) -> bool:
        return True


def _read_header(source: Rows, rows: Iterator[Row], input: Input) -> "_Header | None":
    if input.columns:
        return _Header(0, list(input.columns), source)
    for number, row in rows:
        if "".join(row).strip():
            return _Header(number, row, source)
        source.passed_over += 1
    return None


class _Header:
    def __init__(self, number: int, names: list[str], rows: Rows) -> None:
        if problem := rows.decoding.problem_in("".join(names)):
            raise Unreadable(problem, number)
        self._rows = rows
        self._number = number
        # Spreadsheets pad rows with empty cells. pandas leaves its index, the first, unnamed.
        self._padding = [at for at, name in enumerate(names) if at and not name]
        self._names = [None if at and not name else name for at, name in enumerate(names)]
        self.names = [name for name in self._names if name is not None]
        self.width = rows.width = len(names)
        self._source = f"the header on line {number}" if number else "input.columns"
        self._named_width = max(at for at, name in enumerate(self._names, 1) if name is not None)
        for name, count in Counter(self._names).items():
            if count > 1 and name is not None:
                raise Unreadable(
                    f"the header has the name {name!r} {count} times; name the columns in"
                    f" input.columns and, if this is a header, set input.skipLines to {number}",
                    number,
                )

    def problem_with(self, row: list[str]) -> str | None:
        if len(row) != self.width and not self._differs_in_its_end(row):
            return (
                f"the row has {len(row)} fields, and {self._source} has {self.width};"
                f" {self._advice(row)}; to skip such rows, set tasks.maxBadRecords"
            )
        for at in self._padding:
            if at < len(row) and row[at]:
                return (
                    f"the row has a value in column {at + 1}, which {self._source} does not name;"
                    f" {_TITLE}; or else name the columns in input.columns"
                )
        return None

    def record(self, row: list[str]) -> dict[str | None, str]:
        record = dict(zip(self._names, row))  # noqa: B905
        record.pop(None, None)
        return record

    def _differs_in_its_end(self, row: list[str]) -> bool:
        """Some programs end each row, or only the header, in a delimiter.

        Where just a few rows have one more field, a stray delimiter has shifted their values.
        """
        is_usual = self._named_width <= len(row) == self._rows.usual_width
        return is_usual and not any(row[self.width :])

    def _advice(self, row: list[str]) -> str:
        if hint := self._rows.escape_hint():
            return hint
        if self._number and len(row) == self._rows.usual_width == self.width + 1:
            return (
                f"{_TITLE}; if the rows have names, as from R, name all columns in input.columns,"
                f" and set input.skipLines to {self._number}"
            )
        if len(row) == 1:
            return f"{_TITLE}; if {self._rows.delimiter!r} is just text, set input.delimiter"
        return _TITLE
