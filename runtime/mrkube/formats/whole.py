"""The format that makes one record of a file."""

from typing import BinaryIO

from mrkube.formats.decoding import Decoder
from mrkube.formats.records import BadRecord, Block, Records
from mrkube.model.job import BYTES, Input, Piece


def read_file(file: BinaryIO, piece: Piece, input: Input) -> Records:
    if input.encoding == BYTES:
        yield Block(1, [file.read()])
        return
    decoder = Decoder(input, at_file_start=True)
    text = decoder.decode(file.read(), final=True)
    problem = decoder.problem_in(text)
    yield BadRecord(1, problem) if problem else Block(1, [text])
