"""What a mapper reads on its standard input."""

import codecs
import os
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any

from mrkube.formats import places
from mrkube.formats.records import BadRecord
from mrkube.kernel import JsonLinesWriter, pairs_as_lines
from mrkube.model import JobError, Reason
from mrkube.model.job import BYTES, Input, Piece
from mrkube.task.context import Context


class Feed(ExitStack):
    """A piece as blocks of whole lines or, in the format `stream`, of its bytes as they are."""

    def __init__(self, context: Context, piece: Piece, input: Input) -> None:
        super().__init__()
        self._context = context
        self._piece = piece
        self._input = input
        self.records = 0

    def __iter__(self) -> Iterator[bytes]:
        piece, input, reader = self._piece, self._input, self._context.reader
        if input.format == "path":
            # A copy from an object store must stay until the mapper has ended.
            path = self.enter_context(reader.local_path(piece, input))
            if "\n" in path:
                message = f"the name {piece.path!r} has a line break; rename the file"
                raise JobError(Reason.BAD_RECORD, message)
            self.records = reader.take(1)
            yield os.fsencode(path) + b"\n"
        elif input.format == "stream":
            self.records = 1
            yield from reader.raw_blocks(piece, input)
        elif input.format == "lines" and _needs_no_decoding(input):
            for block in reader.raw_blocks(piece, input):
                self.records += block.count(b"\n")
                yield block
        else:
            for records in reader.records(piece, input):
                if isinstance(records, BadRecord):
                    place = places.where(piece, input, records.number)
                    raise JobError(Reason.BAD_RECORD, f"cannot read {place}: {records.problem}")
                self.records += len(records.records)
                yield self._as_lines(records.records)

    def _as_lines(self, records: list[Any]) -> bytes:
        if self._input.format == "pairs":
            return pairs_as_lines(records)
        if self._input.format == "lines":
            return "\n".join([*records, ""]).encode(errors="surrogateescape")
        blocks: list[bytes] = []
        writer = JsonLinesWriter(self._context.gauge, blocks.append, False)
        writer.extend((None, record) for record in records)
        writer.flush()
        return b"".join(blocks)


def _needs_no_decoding(input: Input) -> bool:
    """Programs get UTF-8 as it is, and must deal with any invalid bytes themselves."""
    return input.encoding == BYTES or (
        codecs.lookup(input.encoding).name.startswith("utf-8")
        and input.encoding_errors in ("strict", "surrogateescape")
    )
