"""The `lines` format. A line belongs to the piece in which it starts."""

import codecs
from collections import deque
from collections.abc import Callable, Iterator
from itertools import chain, islice
from typing import AnyStr, BinaryIO, Generic

from mrkube.formats.decoding import BOM, Decoding
from mrkube.formats.records import MAX_RECORD, BadRecord, Block, Records, Unreadable, too_long
from mrkube.kernel import count_lines, split_lines
from mrkube.model.job import BYTES, Input, Piece

BLOCK_BYTES = 1 << 16


def read_lines(file: BinaryIO, piece: Piece, input: Input) -> Records:
    if input.encoding == BYTES:
        cutter = _Cutter(b"\r", b"\n", len)
        yield from cutter.split(cutter.cut(_without_bom(file, piece), file, piece), _split_bytes)
        return
    decoding = Decoding(input)
    texts = codecs.iterdecode(_own_bytes(file, piece), decoding.codec, decoding.errors)
    suspect = False

    def checked() -> Iterator[str]:
        nonlocal suspect
        for at, text in enumerate(texts):
            suspect = suspect or not decoding.is_clean(text)
            yield text if at or piece.start else text.removeprefix(BOM)

    text_cutter = _Cutter("\r", "\n", decoding.size_of)
    for block in text_cutter.split(text_cutter.cut(checked(), file, piece), split_lines):
        if not suspect or decoding.is_clean("".join(block.records)):
            yield block
            continue
        for number, line in enumerate(block.records, block.first):
            problem = decoding.problem_in(line)
            yield BadRecord(number, problem) if problem else Block(number, [line])


def read_line_blocks(file: BinaryIO, piece: Piece, size: int = 0) -> Iterator[bytes]:
    """The same lines as bytes, many to a block, and each with an LF."""
    cutter = _Cutter(b"\r", b"\n", len)
    for block in cutter.cut(_without_bom(file, piece, size), file, piece):
        cutter.number += count_lines(block)
        block = block.replace(b"\r\n", b"\n") if b"\r" in block else block
        yield block if block.endswith(b"\n") else block + b"\n"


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
    return 1 + sum(map(count_lines, _blocks(file, piece.start - 1, BLOCK_BYTES)))


def _without_bom(file: BinaryIO, piece: Piece, size: int = 0) -> Iterator[bytes]:
    """The piece's bytes, without the file's byte order mark."""
    blocks, start = _own_bytes(file, piece, size), b""
    while not piece.start and len(start) < len(codecs.BOM_UTF8) and (more := next(blocks, b"")):
        start += more
    return filter(None, chain([start.removeprefix(codecs.BOM_UTF8)], blocks))


def _own_bytes(file: BinaryIO, piece: Piece, size: int = 0) -> Iterator[bytes]:
    size = size or BLOCK_BYTES
    if piece.is_whole:
        yield from iter(lambda: file.read(size), b"")
        return
    if piece.start:
        file.seek(piece.start - 1)
        while file.tell() < piece.end and file.readline(BLOCK_BYTES)[-1:] not in b"\n":
            pass
    block = b"\n"
    for block in _blocks(file, piece.end - file.tell(), size):
        yield block
    while block[-1:] not in b"\n":
        yield (block := file.readline(BLOCK_BYTES))


def _blocks(file: BinaryIO, left: int, size: int) -> Iterator[bytes]:
    while left > 0 and (block := file.read(min(left, size))):
        left -= len(block)
        yield block


def _split_bytes(data: bytes) -> list[bytes]:
    return (data.replace(b"\r\n", b"\n") if b"\r" in data else data).split(b"\n")[:-1]


class _Cutter(Generic[AnyStr]):
    """Cuts bytes or text at line ends, and refuses a line that has too many bytes."""

    def __init__(self, cr: AnyStr, lf: AnyStr, size_of: Callable[[AnyStr], int]) -> None:
        self._cr: AnyStr = cr
        self._lf: AnyStr = lf
        self._size_of: Callable[[AnyStr], int] = size_of
        self.number = 1  # of the next line; whoever takes the lines counts them

    def cut(self, texts: Iterator[AnyStr], file: BinaryIO, piece: Piece) -> Iterator[AnyStr]:
        """Many whole lines at a time. The file's last line comes alone if it has no LF."""
        cr, lf, size_of = self._cr, self._lf, self._size_of
        unfinished: list[AnyStr] = []
        size = 0
        for text in texts if piece.start else self._ended_by_lf(texts, file):
            if end := text.rfind(lf) + 1:
                if size > MAX_RECORD // 2:  # A shorter line cannot get too long in one block.
                    last = text[: text.find(lf)]
                    self._check(size + size_of(last), last or unfinished[-1])
                unfinished.append(text[:end])
                yield _joined(unfinished, cr[:0])
                size = 0
            unfinished.append(text[end:])
            size += size_of(unfinished[-1])
            self._check(size, unfinished[-1])
        if any(unfinished):
            yield _joined(unfinished, cr[:0])

    def split(
        self, texts: Iterator[AnyStr], split: Callable[[AnyStr], list[AnyStr]]
    ) -> Iterator[Block]:
        for text in texts:
            lines = split(text) if text.endswith(self._lf) else [text]
            del text
            yield Block(self.number, lines)
            self.number += len(lines)

    def _check(self, size: int, ending: AnyStr) -> None:
        """The CR of a CRLF is no part of the line."""
        if size > MAX_RECORD + ending.endswith(self._cr) * self._size_of(self._cr):
            raise too_long(self.number)

    def _ended_by_lf(self, texts: Iterator[AnyStr], file: BinaryIO) -> Iterator[AnyStr]:
        """Where CRs end the lines, as on an old Mac, they become LFs.

        Such a file has no LF, but for one that an editor may have put after its last CR. To a
        later piece the file is all one line, so the first piece reads the whole file.
        """
        first = next(texts, self._lf[:0])
        if self._lf in first and self._cr not in first:
            return chain([first], texts)
        held = deque([first])
        has_cr_ends = self._has_cr_ends(held, texts, file)
        texts = chain((held.popleft() for _ in range(len(held))), texts)
        return self._with_lf_for_cr(texts, file) if has_cr_ends else texts

    def _has_cr_ends(self, held: deque[AnyStr], texts: Iterator[AnyStr], file: BinaryIO) -> bool:
        """Adds to `held` what it reads to tell: up to the first LF, or the limit of a line."""
        cr, lf = self._cr, self._lf
        size = 0
        while lf not in held[-1]:
            size += self._size_of(held[-1])
            if size > MAX_RECORD + BLOCK_BYTES or (text := next(texts, None)) is None:
                return any(cr in text for text in held)
            held.append(text)
        tail = cr[:0].join(list(held)[-2:])
        if tail.count(lf) > 1 or not tail.endswith(cr + lf):
            return False
        if sum(text.count(cr) for text in held) == 1:
            return False
        held.extend(more := list(islice(texts, 1)))
        return not more and not file.read(1)

    def _with_lf_for_cr(self, texts: Iterator[AnyStr], file: BinaryIO) -> Iterator[AnyStr]:
        for text in texts:
            text, lf, rest = text.partition(self._lf)
            yield text.replace(self._cr, self._lf)
            if lf and (rest or any(texts) or file.read(1)):
                raise Unreadable(
                    "its line ends are CRs up to here, and then an LF; make them all LFs",
                    self.number,
                )


def _joined(parts: list[AnyStr], nothing: AnyStr) -> AnyStr:
    """Empties the list, so that a long line is not held twice."""
    whole = nothing.join(parts)
    parts.clear()
    return whole
