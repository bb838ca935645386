"""Which of an input's files can be read from their middle."""

import io
from contextlib import suppress

from mrkube import storage
from mrkube.formats import decoding, packing
from mrkube.formats.csv_cuts import can_be_scanned
from mrkube.formats.records import Unreadable
from mrkube.model.job import Input
from mrkube.storage import File
from mrkube.storage.retrying import with_retries

# bzip2 gives nothing before the end of a block, which may have 900 kB.
_SAMPLE_BYTES = 1 << 20
_MOST_UNPACKED = 256 << 20


class Cutting:
    def __init__(self, input: Input, for_programs: bool = False) -> None:
        """A streaming program gets compressed files whole, as in Hadoop, and CSV files too."""
        self._input = input
        self._for_programs = for_programs

    def is_possible(self, path: str) -> bool:
        input = self._input
        if packing.archive_of(input, path):
            return False
        if self._for_programs and (input.format == "csv" or self.is_compressed(path)):
            return False
        if input.format == "csv":
            return can_be_scanned(input)
        if input.format in ("lines", "jsonl"):
            return decoding.can_be_cut(input.encoding)
        return input.format == "parquet"

    def is_compressed(self, path: str) -> bool:
        return bool(packing.codec_of(self._input, path))

    def expansion(self, file: File) -> int:
        """The file's uncompressed size as a percentage of its stored size, judged by its start.

        A wrong estimate only makes the cuts uneven.
        """
        if not (codec := packing.codec_of(self._input, file.path)):
            return 100
        from mrkube.formats.compression import open_as

        def read_start() -> bytes:
            with storage.files_at(file.location).open(file.location, file.stamp) as stored:
                return stored.read(_SAMPLE_BYTES)

        start, size = io.BytesIO(), 0
        # The sample is a truncated stream, so an error is expected. The task that reads the file
        # reports any real fault.
        with suppress(OSError, Unreadable):
            start = io.BytesIO(with_retries(file.path, read_start))
            contents = open_as(start, codec)
            while size < _MOST_UNPACKED and (more := contents.read1()):
                size += len(more)
        # A high guess only leaves the last pieces empty, but a low one makes the very last long.
        return max(100, 110 * size // max(1, start.tell()))
