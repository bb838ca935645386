"""Where the bytes of a piece are: in storage, in an archive, or in a decompressed file."""

from contextlib import (
    AbstractContextManager,
    nullcontext,
)
from typing import BinaryIO

from mrkube import storage
from mrkube.formats import packing, unpacked
from mrkube.model.job import ARROW, Input, Piece


class Member(Piece, frozen=True, kw_only=True):
    """All of a file in an archive. Its path is the archive's, a slash and its name."""

    contents: BinaryIO


def unpacked_piece(piece: Piece, input: Input) -> Piece:
    is_packed = seeks_in_contents(piece, input) and packing.codec_of(input, piece.path)
    return unpacked.within_contents(piece) if is_packed else piece


def seeks_in_contents(piece: Piece, input: Input) -> bool:
    scans_rows = (input.format, input.batch_format) == ("csv", ARROW)
    return not piece.is_whole or (scans_rows and not isinstance(piece, Member))


def stored_file(piece: Piece) -> AbstractContextManager[BinaryIO]:
    if isinstance(piece, Member):
        return nullcontext(piece.contents)
    return storage.files_at(piece.location).open(piece.location, piece.stamp)
