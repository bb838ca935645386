"""The `lines` format. A line belongs to the piece in which it starts."""

import codecs
from collections.abc import Callable, Iterator
from typing import AnyStr, BinaryIO

from mrkube.formats.decoding import BOM, Decoding
from mrkube.formats.records import MAX_RECORD, BadRecord, Block, Records, too_long
from mrkube.kernel import split_lines
from mrkube.model.job import BYTES, Input, Piece

BLOCK_BYTES = 1 << 16


def read_lines(file: BinaryIO, piece: Piece, input: Input) -> Records:
    blocks = _own_bytes(file, piece)
    if input.encoding == BYTES:
        for block in _split(blocks, b"\n", _split_bytes):
            if block.first == 1 and not piece.start:
                block.records[0] = block.records[0].removeprefix(codecs.BOM_UTF8)
            yield block
        return
    decoding = Decoding(input)
    texts = codecs.iterdecode(blocks, decoding.codec, decoding.errors)
    suspect = False

    def checked() -> Iterator[str]:
        nonlocal suspect
        for at, text in enumerate(texts):
            suspect = suspect or not decoding.is_clean(text)
            yield text if at or piece.start else text.removeprefix(BOM)

    for block in _split(checked(), "\n", split_lines):
        if not suspect or decoding.is_clean("".join(block.records)):
            yield block
            continue
        for number, line in enumerate(block.records, block.first):
            problem = decoding.problem_in(line)
            yield BadRecord(number, problem) if problem else Block(number, [line])


def read_line_blocks(file: BinaryIO, piece: Piece) -> Iterator[bytes]:
    """The same lines as bytes, many to a block, and each with an LF."""
    lines, number = WholeLines(), 1
    for at, data in enumerate(_own_bytes(file, piece)):
        block = lines.add(data if at or piece.start else data.removeprefix(codecs.BOM_UTF8))
        if lines.unfinished > MAX_RECORD:
            raise too_long(number)
        number += block.count(b"\n")
        yield block.replace(b"\r\n", b"\n") if b"\r" in block else block
    yield lines.finish()


class WholeLines:
    """Cuts bytes at line ends, and holds back the start of a line until its end has come."""

    def __init__(self) -> None:
        self._held = bytearray()

    @property
    def unfinished(self) -> int:
        return len(self._held)

    def add(self, data: bytes) -> bytes:
        if not (end := data.rfind(b"\n") + 1):
            self._held += data
            return b""
        whole = b"".join([self._held, data[:end]])
        self._held = bytearray(data[end:])
        return whole

    def finish(self) -> bytes:
        return self.add(b"\n") if self._held else b""


def lines_before(file: BinaryIO, piece: Piece) -> int:
    """How many lines start before a piece that is not at its file's start."""
    return 1 + sum(block.count(b"\n") for block in _blocks(file, piece.start - 1))


def _own_bytes(file: BinaryIO, piece: Piece) -> Iterator[bytes]:
    if piece.start == 0 and piece.end == piece.size:
        yield from iter(lambda: file.read(BLOCK_BYTES), b"")
        return
    if piece.start:
        file.seek(piece.start - 1)
        while file.tell() < piece.end and file.readline(BLOCK_BYTES)[-1:] not in b"\n":
            pass
    block = b"\n"
    for block in _blocks(file, piece.end - file.tell()):
        yield block
    while block[-1:] not in b"\n":
        yield (block := file.readline(BLOCK_BYTES))


def _blocks(file: BinaryIO, size: int) -> Iterator[bytes]:
    while size > 0 and (block := file.read(min(size, BLOCK_BYTES))):
        size -= len(block)
        yield block


def _split_bytes(data: bytes) -> list[bytes]:
    return (data.replace(b"\r\n", b"\n") if b"\r" in data else data).split(b"\n")[:-1]


def _split(
    texts: Iterator[AnyStr], lf: AnyStr, split: Callable[[AnyStr], list[AnyStr]]
) -> Iterator[Block]:
    number = 1
    unfinished: list[AnyStr] = []
    length = 0
    for text in texts:
        end = text.rfind(lf) + 1
        if end:
            unfinished.append(text[:end])
            whole = lf[:0].join(unfinished)
            unfinished, length = [], 0
            lines = split(whole)
            del whole
            yield Block(number, lines)
            number += len(lines)
        unfinished.append(text[end:])
        length += len(text) - end
        if length > MAX_RECORD:
            raise too_long(number)
    if length:
        yield Block(number, [lf[:0].join(unfinished)])
