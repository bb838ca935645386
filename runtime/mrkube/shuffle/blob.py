"""A map's output: its runs, then an index of them, then the index's shape.

Each time the collector fills, it spills one run for each partition. A partition's runs, one from
each spill, are its bucket.
"""

import struct
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from hashlib import blake2b
from os import SEEK_END
from typing import Any, BinaryIO

from zlib_ng.zlib_ng import crc32

from mrkube.model import Reason
from mrkube.model.attempt import Failure
from mrkube.model.messages import Chunk, Slice

# gRPC moves this size three times as fast as it moves 64 KiB.
CHUNK_BYTES = 1 << 20

_RUN = struct.Struct(">QQII")  # offset, size, checksum, longest key
_SHAPE = struct.Struct(">II")  # partitions, spills
_SEAL = 4


class Damaged(Exception):
    """A map's output is gone, or is not what the map wrote."""

    def __init__(self, map: int, problem: object) -> None:
        super().__init__(f"the output of map {map} is unreadable: {problem}")
        self.failure = Failure(Reason.FETCH_FAILED, str(self), damaged=map)


class BlobWriter:
    """Takes a collector's runs, and writes the blob in chunks."""

    def __init__(self, partitions: int, write: Callable[[bytes], object]) -> None:
        self._partitions = partitions
        self._write = write
        self._pending: list[bytes] = []
        self._index = bytearray()
        self._written = self._run_start = self._checksum = 0
        self.size = 0

    def write(self, data: bytes) -> None:
        self._checksum = crc32(data, self._checksum)
        self._pending.append(data)
        self.size += len(data)
        if self.size - self._written >= CHUNK_BYTES:
            self._write(b"".join(self._pending))
            self._pending, self._written = [], self.size

    def end_run(self, longest_key: int) -> None:
        size = self.size - self._run_start
        self._index += _seal(_RUN, self._run_start, size, self._checksum, longest_key)
        self._run_start, self._checksum = self.size, 0

    def close(self) -> int:
        """Returns the output's digest."""
        spills = len(self._index) // (_RUN.size + _SEAL) // self._partitions
        self._write(
            b"".join([*self._pending, self._index, _seal(_SHAPE, self._partitions, spills)])
        )
        return int.from_bytes(blake2b(self._index, digest_size=8).digest())


def read_buckets(
    blobs: Iterable[tuple[int, Callable[[], AbstractContextManager[BinaryIO]]]], partition: int
) -> Iterator[Chunk]:
    """One partition's buckets from each map's blob. The receiver checks the runs' checksums."""
    slices: list[Slice] = []
    pieces: list[bytes] = []
    room = CHUNK_BYTES
    for map, open_blob in blobs:
        try:
            with open_blob() as blob:
                for spill, (offset, size, *facts) in enumerate(_runs(blob, partition)):
                    blob.seek(offset)
                    left = size
                    while left:
                        pieces.append(_read(blob, length := min(left, room)))
                        slices.append(Slice(map, spill, length, size, *facts))
                        left -= length
                        room -= length
                        if not room:
                            yield Chunk(tuple(slices), b"".join(pieces))
                            slices, pieces, room = [], [], CHUNK_BYTES
        except (OSError, ValueError) as error:
            raise Damaged(map, error) from None
    if slices:
        yield Chunk(tuple(slices), b"".join(pieces))


def _runs(blob: BinaryIO, partition: int) -> list[tuple[Any, ...]]:
    index_end = blob.seek(0, SEEK_END) - _SHAPE.size - _SEAL
    partitions, spills = _unseal(_SHAPE, blob, index_end)
    entries = ((spills - spill) * partitions - partition for spill in range(spills))
    return [_unseal(_RUN, blob, index_end - back * (_RUN.size + _SEAL)) for back in entries]


def _seal(layout: struct.Struct, *fields: int) -> bytes:
    """Without a checksum of its own, a zeroed entry would pass for an empty run."""
    data = layout.pack(*fields)
    return data + crc32(data).to_bytes(_SEAL)


def _unseal(layout: struct.Struct, blob: BinaryIO, offset: int) -> tuple[Any, ...]:
    blob.seek(offset)
    data = _read(blob, layout.size + _SEAL)
    fields = layout.unpack_from(data)
    if data != _seal(layout, *fields):
        raise ValueError("its index is damaged")
    return fields


def _read(blob: BinaryIO, size: int) -> bytes:
    data = blob.read(size)
    if len(data) != size:
        raise ValueError("it ends early")
    return data
