"""What every reader gives."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

MAX_RECORD = 64 << 20
# A block that starts with this mark holds a table in Arrow's stream format. No encoded pair starts
# with it. It is eight bytes long, so that the table's buffers stay aligned.
TABLE_MARK = b"\xfftable\0\0"


class Block(NamedTuple):
    """Records with consecutive numbers. In a text format, a record's number is its line's."""

    first: int  # within the piece, from 1
    records: list[Any]


class Batch(NamedTuple):
    """Records that a mapper gets in one call."""

    numbers: Sequence[int]
    records: Any  # From a reader, it is a `pyarrow.RecordBatch`. Otherwise it may be a list.


class BadRecord(NamedTuple):
    number: int
    problem: str


class PassedOver(NamedTuple):
    """So many rows held nothing, and gave no record."""

    rows: int


Records = Iterator[Block | BadRecord]


class Unreadable(Exception):
    """The file cannot be read any further, so there is no skipping this."""

    def __init__(self, problem: str, number: int = 0) -> None:
        super().__init__(problem)
        self.number = number
        self.counts_from_file_start = False  # and not from the piece's


@contextmanager
def from_file_start() -> Iterator[None]:
    """Marks errors' line numbers as counted from the file's start, as when a header is read."""
    try:
        yield
    except Unreadable as error:
        error.counts_from_file_start = True
        raise


def too_long(number: int) -> Unreadable:
    return Unreadable(
        f"the record is longer than the limit of {MAX_RECORD >> 20} MiB;"
        " to read a file that is not made of lines, set input.format to stream",
        number,
    )


def expect_selected(columns: Sequence[str], select: Sequence[str]) -> Sequence[str]:
    """The columns to read."""
    for name in (name for name in select if name not in columns):
        known = ", ".join(map(repr, columns))[:300]
        raise Unreadable(f"it has no column {name!r}, which input.select names; it has {known}")
    return select or columns
