"""Reads a piece of a file in its input's format, and says where in the file a record is."""

import io
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import cache, lru_cache, partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from mrkube import storage
from mrkube.formats import decoding, lines
from mrkube.formats.read_ahead import ReadAhead, is_small
from mrkube.formats.records import Block, Records, Unreadable
from mrkube.model import JobError, Reason
from mrkube.model.job import COMPRESSED, TEXT_FORMATS, Input, Job, Piece

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

# A record's line number is worth reading this much of its file again.
_RECOUNT_BYTES = 256 << 20

# A program would get these as they are, and take them for lines.
_HADOOP_CODECS = (".deflate", ".lz4", ".lzo", ".lzo_deflate", ".snappy")

_PAIRS = Input(format="pairs", compression="none")
# Imported when needed: a slot starts sooner without them.
_READERS = {
    "lines": "lines.read_lines",
    "jsonl": "jsonl.read_jsonl",
    "csv": "csv_rows.read_csv",
    "parquet": "parquet_rows.read_parquet",
    "file": "whole.read_file",
    "stream": "whole.read_stream",
    "pairs": "pairs.read_pairs",
}
_UNITS = {"lines": "line", "jsonl": "line", "csv": "line", "parquet": "row", "pairs": "pair"}


def input_of(job: Job, step: int, piece: Piece) -> Input:
    return _PAIRS if step else job.inputs[piece.input]


def is_file_a_record(input: Input) -> bool:
    return input.format not in _UNITS


def can_be_cut(input: Input, path: str) -> bool:
    """Not CSV: from its middle, a line break in quotes cannot be told from a row's end."""
    if input.format in ("lines", "jsonl"):
        return decoding.can_be_cut(input.encoding) and not _compression(input, path)
    return input.format == "parquet"


class Reader:
    """Reads a split's pieces, in their order. `beat` is called as bytes are read, by whomever."""

    def __init__(self, split: Iterable[Piece], scratch: Path, beat: Callable[[], None]) -> None:
        self._ahead = ReadAhead(split)
        self._scratch = scratch
        self._beat = beat

    def records(self, piece: Piece, input: Input) -> Records:
        if input.format == "path":
            with self.local_path(piece, input) as path:
                yield Block(1, [path])
            return
        with _explained(piece, input), self._open(piece, input) as packed:
            if not (file := self._unpacked(packed, piece, input)):
                return
            if not piece.start and input.format in TEXT_FORMATS:
                decoding.expect_encoding(file.peek(), input)
            yield from _reader(input.format)(file, piece, input)

    def raw_blocks(self, piece: Piece, input: Input) -> Iterator[bytes]:
        """For a program: `lines` in blocks of whole lines, and a `stream` as it is."""
        with _explained(piece, input), self._open(piece, input) as packed:
            file = self._unpacked(packed, piece, input)
            if file and input.format == "lines":
                if input.compression != "none" and piece.path.lower().endswith(_HADOOP_CODECS):
                    codecs = ", ".join(COMPRESSED)
                    raise Unreadable(f"only Hadoop unpacks that kind of file; use one of {codecs}")
                yield from lines.read_line_blocks(file, piece)
            elif file:
                yield from iter(partial(file.read, lines.BLOCK_BYTES), b"")

    @contextmanager
    def local_path(self, piece: Piece, input: Input) -> Iterator[str]:
        files = storage.files_at(piece.location)
        with ExitStack() as stack:
            with _explained(piece, input), self._open(piece, input) as file:
                path = stack.enter_context(files.local_copy(file, piece.location, self._scratch))
            yield path

    @contextmanager
    def _open(self, piece: Piece, input: Input) -> Iterator[io.BufferedReader]:
        self._beat()
        if (contents := self._ahead.contents(piece)) is not None:
            yield io.BufferedReader(_InMemory(contents, piece.path))
            return
        with _stored_file(piece) as raw:
            # Watching a small file takes longer than reading it does, if it is to be read at all.
            if is_small(piece) and input.format not in ("path", "stream"):
                yield io.BufferedReader(_InMemory(raw.read(), piece.path))
            else:
                yield io.BufferedReader(_Watched(raw, piece, input, self._beat))

    def _unpacked(
        self, file: io.BufferedReader, piece: Piece, input: Input
    ) -> io.BufferedReader | None:
        """None for a compressed file of no bytes."""
        if not (suffix := _compression(input, piece.path)):
            return file
        if not piece.size:
            return None
        from mrkube.formats.compression import decompress

        return io.BufferedReader(_Watched(decompress(file, suffix), piece, input, self._beat))


def where(piece: Piece, input: Input, number: int) -> str:
    return ", ".join(filter(None, [piece.path, position(piece, input, number)]))


def position(piece: Piece, input: Input, number: int) -> str:
    if is_file_a_record(input) or not number:
        return ""
    if number < 0:
        return f"the batch from {position(piece, input, -number)}"
    if piece.start == 0 or input.format == "parquet":
        return f"{_UNITS[input.format]} {number}"
    if piece.start <= _RECOUNT_BYTES:
        with suppress(OSError):
            return f"line {_lines_before(piece) + number}"
    return f"line {number} of those that start at byte {piece.start} or later"


class _Watched(io.RawIOBase):
    """A file whose errors are the job's, even if a mapper or a library meets them.

    Closing it leaves the file beneath open.
    """

    def __init__(
        self, file: BinaryIO, piece: Piece, input: Input, beat: Callable[[], None]
    ) -> None:
        self._file = file
        self._piece = piece
        self._input = input
        self._beat = beat
        self.name = piece.path

    def readinto(self, buffer: "WriteableBuffer") -> int:
        self._beat()
        with _explained(self._piece, self._input):
            return int(self._file.readinto(buffer))  # type: ignore[attr-defined]

    def readall(self) -> bytes:
        self._beat()
        with _explained(self._piece, self._input):
            return self._file.read()

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return self._file.seek(offset, whence)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return self._file.seekable()


class _InMemory(io.BytesIO):
    def __init__(self, contents: bytes, name: str) -> None:
        super().__init__(contents)
        self.name = name


@cache
def _reader(format: str) -> Callable[[BinaryIO, Piece, Input], Records]:
    module, _, name = _READERS[format].partition(".")
    reader: Callable[..., Records] = getattr(import_module(f"mrkube.formats.{module}"), name)
    return reader


def _compression(input: Input, path: str) -> str | None:
    if input.compression == "none" or input.format in ("path", "parquet"):
        return None
    _, dot, ending = path.rpartition(".")
    return suffix if (suffix := dot + ending.lower()) in COMPRESSED else None


@lru_cache(maxsize=1)
def _lines_before(piece: Piece) -> int:
    with _stored_file(piece) as file:
        return lines.lines_before(file, piece)


def _stored_file(piece: Piece) -> AbstractContextManager[BinaryIO]:
    return storage.files_at(piece.location).open(piece.location, piece.stamp)


@contextmanager
def _explained(piece: Piece, input: Input) -> Iterator[None]:
    try:
        yield
    except Unreadable as error:
        place = where(piece, input, error.number)
        raise JobError(Reason.BAD_RECORD, f"cannot read {place}: {error}") from None
    except UnicodeError as error:  # as from UTF-16 without a byte order mark
        message = f"cannot read {piece.path} as {input.encoding}: {error}"
        raise JobError(Reason.BAD_RECORD, message) from None
    except FileNotFoundError:
        message = f"{piece.path} changed or went away while the job ran; run the job again"
        raise JobError(Reason.INPUT_CHANGED, message) from None
    except OSError as error:
        raise JobError(Reason.STORAGE_ERROR, f"cannot read {piece.path}: {error}") from None
