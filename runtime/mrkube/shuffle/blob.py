"""A map's output: its runs, then an index of them, then the index's shape and digest.

Each time the collector fills, it spills one run for each partition. A partition's runs, one from
each spill, are its bucket.
"""

import struct
from collections.abc import Callable, Iterable, Iterator
from hashlib import blake2b
from os import SEEK_END
from typing import Any, BinaryIO

from zlib_ng.zlib_ng import crc32

from mrkube.model import Reason
from mrkube.model.attempt import Failure, Source
from mrkube.model.messages import BucketRequest, Chunk, Slice

# gRPC moves this size three times as fast as it moves 64 KiB.
CHUNK_BYTES = 1 << 20

_RUN = struct.Struct(">QQII")  # offset, size, checksum, longest key
_SHAPE = struct.Struct(">IIQ")  # partitions, spills, digest
_SEAL = 4

Portion = tuple[Slice, bytes]  # of a run


class FetchFailed(Exception):
    failure: Failure


class Damaged(FetchFailed):
    """A map's output is gone, or is not what the map wrote."""

    def __init__(self, map: int, problem: object) -> None:
        super().__init__(f"the output of map {map} is unreadable: {problem}")
        self.failure = Failure(Reason.FETCH_FAILED, str(self), damaged=map)


class Withheld(FetchFailed):
    """A worker does not give the buckets that it is said to hold."""

    def __init__(self, source: Source, problem: object) -> None:
        super().__init__(
            f"cannot fetch from the worker {source.worker} at {source.address}: {problem}"
        )
        self.failure = Failure(Reason.FETCH_FAILED, str(self), unreachable=source.worker)


class BlobWriter:
    """Takes a collector's runs, and writes the blob."""

    def __init__(self, partitions: int, write: Callable[[bytes], object]) -> None:
        self._partitions = partitions
        self._write = write
        self._index = bytearray()
        self._run_start = self._checksum = 0
        self.size = 0

    def write(self, data: bytes) -> None:
        self._checksum = crc32(data, self._checksum)
        self._write(data)
        self.size += len(data)

    def end_run(self, longest_key: int) -> None:
        size = self.size - self._run_start
        self._index += seal(_RUN, self._run_start, size, self._checksum, longest_key)
        self._run_start, self._checksum = self.size, 0

    def close(self) -> int:
        """Returns the output's digest."""
        spills = len(self._index) // (_RUN.size + _SEAL) // self._partitions
        digest = int.from_bytes(blake2b(self._index, digest_size=8).digest())
        self._write(bytes(self._index) + seal(_SHAPE, self._partitions, spills, digest))
        return digest


def read_buckets(
    open_blob: Callable[[int, int], BinaryIO], request: BucketRequest
) -> Iterator[Portion]:
    """`open_blob` gets a map and its digest. Whoever receives the runs checks their checksums."""
    for map, digest in zip(request.maps, request.digests, strict=True):
        try:
            with open_blob(map, digest) as blob:
                runs = _runs(blob, digest, request.partition)
                for spill, (offset, size, *facts) in enumerate(runs):
                    blob.seek(offset)
                    for start in range(0, size, CHUNK_BYTES):
                        length = min(size - start, CHUNK_BYTES)
                        yield Slice(map, spill, length, size, *facts), read_exactly(blob, length)
        except (OSError, ValueError) as error:
            raise Damaged(map, error) from None


def shape_of(blob: BinaryIO) -> tuple[int, int]:
    """Its size, and its number of partitions."""
    size = blob.seek(0, SEEK_END)
    return size, _unseal_at(_SHAPE, blob, size - sealed_size(_SHAPE))[0]


def pack(portions: Iterable[Portion]) -> Iterator[Chunk]:
    slices, data, size = [], [], 0
    for slice, content in portions:
        slices.append(slice)
        data.append(content)
        size += slice.length
        if size >= CHUNK_BYTES:
            yield Chunk(tuple(slices), b"".join(data))
            slices, data, size = [], [], 0
    if slices:
        yield Chunk(tuple(slices), b"".join(data))


def unpack(chunk: Chunk) -> Iterator[Portion]:
    at = 0
    for slice in chunk.slices:
        yield slice, chunk.data[at : at + slice.length]
        at += slice.length


def _runs(blob: BinaryIO, digest: int, partition: int) -> list[tuple[Any, ...]]:
    index_end = blob.seek(0, SEEK_END) - _SHAPE.size - _SEAL
    partitions, spills, its_digest = _unseal_at(_SHAPE, blob, index_end)
    if its_digest != digest:  # a link can come to lead elsewhere while it is being followed
        raise ValueError("another is in its place")
    entries = ((spills - spill) * partitions - partition for spill in range(spills))
    return [_unseal_at(_RUN, blob, index_end - back * (_RUN.size + _SEAL)) for back in entries]


def seal(layout: struct.Struct, *fields: int) -> bytes:
    """Without a checksum of its own, a zeroed entry would pass for an empty run."""
    data = layout.pack(*fields)
    return data + crc32(data).to_bytes(_SEAL)


def sealed_size(layout: struct.Struct) -> int:
    return layout.size + _SEAL


def unseal(layout: struct.Struct, blob: BinaryIO) -> tuple[Any, ...]:
    data = read_exactly(blob, layout.size + _SEAL)
    fields = layout.unpack_from(data)
    if data != seal(layout, *fields):
        raise ValueError("its index is damaged")
    return fields


def _unseal_at(layout: struct.Struct, blob: BinaryIO, offset: int) -> tuple[Any, ...]:
    blob.seek(offset)
    return unseal(layout, blob)


def read_exactly(blob: BinaryIO, size: int) -> bytes:
    data = blob.read(size)
    if len(data) != size:
        raise ValueError("it ends early")
    return data
