"""Reads a piece of a file in its input's format."""

import io
import math
import shutil
import tempfile
from collections import Counter
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, nullcontext, suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

from msgspec import structs

from mrkube import storage
from mrkube.formats import decoding, hive, lines, packing, signatures, unpacked
from mrkube.formats.pieces import Member, seeks_in_contents, stored_file, unpacked_piece
from mrkube.formats.places import explained, where
from mrkube.formats.read_ahead import ReadAhead, is_small
from mrkube.formats.read_progress import ReadProgress
from mrkube.formats.readers import reader_of
from mrkube.formats.records import BadRecord, Batch, Block, PassedOver, Records, Unreadable
from mrkube.formats.selecting import has_value, with_columns
from mrkube.kernel import Gauge
from mrkube.model import JobError
from mrkube.model.attempt import Place
from mrkube.model.job import BYTES, TEXT_FORMATS, Input, Job, Piece

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

# A decompressor reads so far ahead that its place in a smaller file tells nothing.
_MIN_TRACKED_BYTES = 2 << 20

# An archive can be made to hold itself.
_MAX_ARCHIVE_DEPTH = 8

_PAIRS = Input(format="pairs", compression="none")


def input_of(job: Job, piece: Piece) -> Input:
    return _PAIRS if piece.input is None else job.inputs[piece.input]


class Reader:
    """Reads a split's pieces, in their order. `beat` is called as bytes are read, by whomever."""

    def __init__(
        self,
        split: Sequence[Piece],
        scratch: Path,
        beat: Callable[[], None] = lambda: None,
        warn: Callable[[str], None] = lambda warning: None,
        limit: int = 0,
    ) -> None:
        """`limit` caps the records that are read of the job's input, but not of a node's parts."""
        unpacked.keep_only(split)
        self._ahead = ReadAhead(split)
        self._scratch = scratch
        self._beat = beat
        self._warn = warn
        self.counts: Counter[str] = Counter()  # of the rows and members that gave no record
        self.selected: dict[str, bool] = {}  # as in a tally
        self._wanted = limit if limit and split and split[0].input is not None else math.inf
        self._progress = ReadProgress(split)

    @property
    def has_enough(self) -> bool:
        return self._wanted <= 0

    def take(self, records: int) -> int:
        """Counts so many records against the limit, and returns how many are within it."""
        taken = int(min(records, self._wanted))
        self._wanted -= taken
        return taken

    def share_at(self, gauge: Gauge) -> float:
        return self._progress.share_at(gauge)

    def files(self, piece: Piece, input: Input, depth: int = 0) -> Generator[Piece]:
        """What the other methods take: the piece itself or, of an archive, each member.

        A member can be read only until the next is asked for.
        """
        if not (kind := packing.archive_of(input, piece.path)):
            yield piece
            return
        from mrkube.formats.archives import members

        leave_out = partial(self._leave_out, piece)
        with explained(piece, input), self._open(piece, input, seekable=True) as file:
            if depth == _MAX_ARCHIVE_DEPTH:
                raise Unreadable(f"archives are nested deeper than the limit of {depth}")
            self._progress.note_piece(piece)
            if kind == "zip" or piece.size >= _MIN_TRACKED_BYTES:
                self._progress.follow(file, range(piece.size))
            found = members(file, kind, self._scratch, leave_out) if piece.size else ()
            for name, size, contents in found:
                if input.format == "parquet" and "=" in name.rpartition("/")[0]:
                    raise Unreadable(f"the folders of {name!r} stand for columns; unpack it first")
                given: dict[str, Any] = structs.asdict(piece)
                given.update(path=f"{piece.path}/{name}", size=size, end=size, contents=contents)
                member = Member(**given)
                is_copied = input.format == "parquet" or packing.archive_of(input, member.path)
                with self._progress.paused() if is_copied else nullcontext():
                    yield from self.files(member, input, depth + 1)

    def records(self, piece: Piece, input: Input) -> Records:
        for records in self.read(piece, input):
            assert not isinstance(records, Batch)
            yield records

    def read(self, piece: Piece, input: Input) -> Iterator[Block | Batch | BadRecord]:
        """With the `batch_format` arrow, it gives batches in place of blocks."""
        if input.format == "path":
            with self.local_path(piece, input) as path:
                self.take(1)
                self._progress.note_block(block := Block(1, [path]))
                yield block
            return
        # Parquet's reader adds the folders' columns and applies `select` itself.
        is_parquet = input.format == "parquet"
        fields = {} if is_parquet else hive.decode_fields(piece.folder_columns)
        select = () if is_parquet else input.select
        read = reader_of(input.format, input.batch_format)
        if is_parquet:
            read = partial(read, tell_rows=partial(self._progress.follow, None))
        with self.open(piece, input) as file:
            for records in read(file, unpacked_piece(piece, input), input) if file else ():
                if isinstance(records, PassedOver):
                    self.counts["rows_passed_over"] += records.rows
                elif isinstance(records, BadRecord):
                    self.take(1)
                    yield records
                else:
                    if (count := self.take(len(records.records))) < len(records.records):
                        records = _first_of(records, count)
                    self._progress.note_block(records)
                    if fields or select:
                        records = with_columns(records, fields, select)
                    for name in select if input.format == "jsonl" else ():
                        self.selected[name] = self.selected.get(name) or has_value(records, name)
                    yield records
                if self.has_enough:
                    return

    def raw_blocks(self, piece: Piece, input: Input) -> Iterator[bytes]:
        """For a streaming program: `lines` in blocks of whole lines, and a `stream` as it is."""
        with self.open(piece, input) as file:
            if file and input.format == "lines":
                for block in lines.read_line_blocks(file, unpacked_piece(piece, input)):
                    self._progress.note_position()
                    count = 0 if self._wanted == math.inf else self.take(block.count(b"\n"))
                    if self.has_enough:
                        yield b"".join(line + b"\n" for line in block.split(b"\n")[:count])
                        return
                    yield block
            elif file and self.take(1):
                for block in iter(partial(file.read, lines.BLOCK_BYTES), b""):
                    self._progress.note_position()
                    yield block

    @contextmanager
    def local_path(self, piece: Piece, input: Input) -> Iterator[str]:
        files = storage.files_at(piece.location)
        self._progress.note_piece(piece)
        with ExitStack() as stack:
            with explained(piece, input), self._open(piece, input) as file:
                path = stack.enter_context(files.local_copy(file, piece.location, self._scratch))
            yield path

    @contextmanager
    def open(self, piece: Piece, input: Input) -> Iterator[io.BufferedReader | None]:
        """The file, decompressed, unless it plainly has another format than the input's.

        None stands for a compressed file of no bytes.
        """
        is_parquet = input.format == "parquet"
        with explained(piece, input), self._open(piece, input, seekable=is_parquet) as file:
            self._progress.note_piece(piece)
            self._progress.follow(file, range(piece.start, piece.end))
            if not is_parquet:
                with ExitStack() as stack:
                    yield self._unpacked(file, piece, input, stack)
                return
            try:
                yield file
            except Unreadable:
                # Parquet is read from its end, so its first bytes are fetched only after an error.
                file.seek(0)
                found = signatures.identify(file.peek())
                if found and found is not signatures.PARQUET:
                    raise signatures.not_parquet(found) from None
                raise

    @contextmanager
    def _open(
        self, piece: Piece, input: Input, seekable: bool = False
    ) -> Iterator[io.BufferedReader]:
        self._beat()
        if not isinstance(piece, Member) and (contents := self._ahead.contents(piece)) is not None:
            yield io.BufferedReader(_InMemory(contents, piece.path))
            return
        with stored_file(piece) as raw:
            # A small file is read whole, which is faster than `_Watched`, unless it may go unread.
            if is_small(piece) and input.format not in ("path", "stream"):
                yield io.BufferedReader(_InMemory(raw.read(), piece.path))
            elif seekable and not raw.seekable():
                with tempfile.TemporaryFile(dir=self._scratch) as copy:
                    shutil.copyfileobj(raw, copy)
                    copy.seek(0)
                    yield io.BufferedReader(_Watched(copy, piece, input, self._beat))
            else:
                yield io.BufferedReader(_Watched(raw, piece, input, self._beat))

    def _unpacked(
        self, file: io.BufferedReader, piece: Piece, input: Input, stack: ExitStack
    ) -> io.BufferedReader | None:
        codec = packing.codec_of(input, piece.path)
        is_text = input.format in TEXT_FORMATS and (input.format, input.encoding) != ("file", BYTES)
        if not (is_text or codec):
            return file
        # Every piece checks the file's start, or a later piece might fail first with a worse error.
        head = _head(file) if piece.start else file.peek()
        found, is_member = signatures.identify(head), isinstance(piece, Member)
        shown = found and found.codec
        if codec and codec != shown:
            # A codec that the input names is for files without a suffix, or for the archive itself.
            codec = packing.codec_of_suffix(piece.path) or (None if is_member else codec)
        if found and not (codec and codec == shown):
            if is_text or (codec and shown):
                raise signatures.refusal(found, is_member)
            return file  # as for the Parquet that pandas users call .parquet.gzip
        if codec:
            if not piece.size:
                return None
            from mrkube.formats.compression import open_as

            if seeks_in_contents(piece, input):
                contents = stack.enter_context(unpacked.open_contents(file, piece, codec))
            else:
                contents = open_as(file, codec)
            file = io.BufferedReader(_Watched(contents, piece, input, self._beat))
            if not piece.is_whole:
                within = unpacked.within_contents(piece)
                end = min(within.end, piece.end * piece.expansion // 100)
                self._progress.follow(file, range(within.start, end))
            elif piece.size < _MIN_TRACKED_BYTES:
                self._progress.follow(None, range(0))
            if is_text and (found := signatures.identify(head := file.peek())):
                raise signatures.refusal(found, is_member, decompressed=True)
        elif is_text and head and (name := packing.unread_codec_of(input, piece.path)):
            raise signatures.unread_codec(name)
        if is_text:
            decoding.expect_encoding(head, input)
        return file

    def _leave_out(self, archive: Piece, name: str, reason: str) -> None:
        self.counts["members_left_out"] += 1
        self._warn(f"{name!r} in {archive.path} is left out, since {reason}")


def locate(piece: Piece, input: Input, place: Place, scratch: Path) -> str:
    """Where a record is, for a process that did not read it. An archive is read up to there."""
    with suppress(JobError), closing(Reader((), scratch).files(piece, input)) as files:
        for file in islice(files, place.member, None):
            return where(file, input, place.record)
    return piece.path


def reread(
    piece: Piece, input: Input, member: int, numbers: Sequence[int], reader: Reader
) -> list[Any]:
    """The records with these ascending numbers, as they were before a mapper had them."""
    wanted, found = set(numbers), list[Any]()
    with closing(reader.files(piece, input)) as files:
        blocks = (b for f in islice(files, member, member + 1) for b in reader.records(f, input))
        for block in (block for block in blocks if isinstance(block, Block)):
            found += (record for n, record in enumerate(block.records, block.first) if n in wanted)
            if len(found) == len(wanted):
                break
    return found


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
        with explained(self._piece, self._input):
            return int(self._file.readinto(buffer))  # type: ignore[attr-defined]

    def head(self) -> bytes:
        with explained(self._piece, self._input):
            head: bytes = getattr(self._file, "read1", self._file.read)(signatures.HEAD_BYTES)
            self._file.seek(0)
        return head

    def readall(self) -> bytes:
        self._beat()
        with explained(self._piece, self._input):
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


def _first_of(records: Block | Batch, count: int) -> Block | Batch:
    if isinstance(records, Batch):
        return Batch(records.numbers[:count], records.records[:count])
    return Block(records.first, records.records[:count])


def _head(file: io.BufferedReader) -> bytes:
    """The file's first bytes, for a later piece, which must not fetch a whole range for them."""
    assert isinstance(file.raw, _Watched)
    return file.raw.head()
