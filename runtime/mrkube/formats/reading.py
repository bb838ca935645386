"""Reads a piece of a file in its input's format, and says where in the file a record is."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from typing import BinaryIO

from mrkube import storage
from mrkube.formats import decoding, lines, pairs, whole
from mrkube.formats.records import Records, Unreadable
from mrkube.model import JobError, Reason
from mrkube.model.job import Input, Job, Piece

_PAIRS = Input(format="pairs")

# A record's line number is worth reading this much of its file again.
_RECOUNT_BYTES = 256 << 20

_READERS: dict[str, Callable[[BinaryIO, Piece, Input], Records]] = {
    "lines": lines.read_lines,
    "file": whole.read_file,
    _PAIRS.format: pairs.read_pairs,
}


def input_of(job: Job, step: int, piece: Piece) -> Input:
    return _PAIRS if step else job.inputs[piece.input]


def can_be_cut(input: Input) -> bool:
    return input.format == "lines" and decoding.can_be_cut(input.encoding)


def read(piece: Piece, input: Input) -> Records:
    try:
        with _open(piece) as file:
            yield from _READERS[input.format](file, piece, input)
    except Unreadable as error:
        place = where(piece, input, error.number)
        raise JobError(Reason.BAD_RECORD, f"cannot read {place}: {error}") from None


def where(piece: Piece, input: Input, number: int) -> str:
    return ", ".join(filter(None, [piece.path, position(piece, input, number)]))


def position(piece: Piece, input: Input, number: int) -> str:
    if input.format != "lines" or not number:
        return ""
    if piece.start == 0:
        return f"line {number}"
    if piece.start <= _RECOUNT_BYTES:
        with suppress(JobError):
            return f"line {_lines_before(piece) + number}"
    return f"line {number} of those that start at byte {piece.start} or later"


@lru_cache(maxsize=1)
def _lines_before(piece: Piece) -> int:
    with _open(piece) as file:
        return lines.lines_before(file, piece)


@contextmanager
def _open(piece: Piece) -> Iterator[BinaryIO]:
    try:
        with storage.files_at(piece.location).open(piece.location, piece.stamp) as file:
            yield file
    except FileNotFoundError:
        message = f"{piece.path} changed or went away while the job ran; run the job again"
        raise JobError(Reason.INPUT_CHANGED, message) from None
    except OSError as error:
        raise JobError(Reason.STORAGE_ERROR, f"cannot read {piece.path}: {error}") from None
