"""Says where in a file a record is, and where reading the file has failed."""

from collections.abc import Iterator
from contextlib import (
    contextmanager,
    suppress,
)
from functools import lru_cache

from msgspec import structs

from mrkube.formats import csv_cuts, lines, packing
from mrkube.formats.pieces import stored_file, unpacked_piece
from mrkube.formats.readers import reader_of
from mrkube.formats.records import Block, Unreadable
from mrkube.model import JobError, Reason
from mrkube.model.errors import storage_error
from mrkube.model.job import Input, Piece

# A record's line number is worth reading this much of its file again.
_RECOUNT_BYTES = 256 << 20

_UNITS = {"lines": "line", "jsonl": "line", "csv": "line", "parquet": "row", "pairs": "pair"}


def is_file_a_record(input: Input) -> bool:
    return input.format not in _UNITS


def where(piece: Piece, input: Input, number: int) -> str:
    return ", ".join(filter(None, [piece.path, position(piece, input, number)]))


def position(piece: Piece, input: Input, number: int) -> str:
    if is_file_a_record(input) or not number:
        return ""
    if number < 0:
        return f"the batch from {position(piece, input, -number)}"
    if piece.start == 0 or input.format == "parquet":
        return f"{_UNITS[input.format]} {number}"
    unit, start = _UNITS[input.format], unpacked_piece(piece, input).start
    if start <= _RECOUNT_BYTES:
        with suppress(OSError, Unreadable):
            return f"{unit} {_records_before(piece, input) + number}"
    return f"{unit} {number} of those that start at byte {start} or later"


@contextmanager
def explained(piece: Piece, input: Input) -> Iterator[None]:
    try:
        yield
    except Unreadable as error:
        first = structs.replace(piece, start=0) if error.counts_from_file_start else piece
        place = where(first, input, error.number)
        raise JobError(Reason.BAD_RECORD, f"cannot read {place}: {error}") from None
    except UnicodeError as error:  # as from UTF-16 without a byte order mark
        message = f"cannot read {piece.path} as {input.encoding}: {error}"
        raise JobError(Reason.BAD_RECORD, message) from None
    except FileNotFoundError:
        message = f"{piece.path} changed or went away while the job ran\nRun the job again."
        raise JobError(Reason.INPUT_CHANGED, message) from None
    except OSError as error:
        raise storage_error(f"cannot read {piece.path}: {error}", error) from None


@lru_cache(maxsize=1)
def _records_before(piece: Piece, input: Input) -> int:
    """How many pairs or, in a text format, lines come before the piece."""
    with stored_file(piece) as file:
        if input.format == "pairs":
            blocks = reader_of("pairs")(
                file, structs.replace(piece, start=0, end=piece.start), input
            )
            return sum(len(block.records) for block in blocks if isinstance(block, Block))
        if codec := packing.codec_of(input, piece.path):
            from mrkube.formats.compression import open_as

            file = open_as(file, packing.codec_of_suffix(piece.path) or codec)
        count = csv_cuts.lines_before if input.format == "csv" else lines.lines_before
        return count(file, unpacked_piece(piece, input))
