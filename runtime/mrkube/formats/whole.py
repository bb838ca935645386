"""The formats that make one record of a file."""

import tempfile
from typing import BinaryIO

from mrkube.formats.decoding import BOM, Decoding
from mrkube.formats.records import BadRecord, Block, Records, Unreadable
from mrkube.model.job import BYTES, Input, Piece

MAX_FILE = 1 << 30
_BLOCK_BYTES = 16 << 20


def read_file(file: BinaryIO, piece: Piece, input: Input) -> Records:
    if input.encoding == BYTES:
        yield Block(1, [_contents(file, piece)])
        return
    decoding = Decoding(input)
    text = _contents(file, piece).decode(decoding.codec, decoding.errors).removeprefix(BOM)
    problem = decoding.problem_in(text)
    yield BadRecord(1, problem) if problem else Block(1, [text])


def read_stream(file: BinaryIO, piece: Piece, input: Input) -> Records:
    yield Block(1, [file])


def _contents(file: BinaryIO, piece: Piece) -> bytes:
    """A file that unpacks to more than the limit must not fill the memory to show it."""
    if piece.size <= MAX_FILE:
        if file.seekable():
            return file.read()
        with tempfile.SpooledTemporaryFile(_BLOCK_BYTES) as spool:
            while spool.tell() <= MAX_FILE:
                if not spool.write(file.read(_BLOCK_BYTES)):
                    spool.seek(0)
                    return spool.read()
    raise Unreadable(
        f"it is larger than the limit of {MAX_FILE >> 30} GiB for one record;"
        " set input.format to stream, or to lines"
    )
