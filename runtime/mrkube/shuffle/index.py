"""A worker's index of its map outputs, by which a reduce finds its runs without asking each blob.

It lists the runs that are not empty, partition by partition, and holds the small ones itself. So
that little of it is in memory at once, it is made in segments of some blobs each. A table at its
end tells where each segment has each partition.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from os import SEEK_END
from struct import Struct
from typing import BinaryIO

from mrkube.kernel import CorruptData, RunIndex, stream_of
from mrkube.model.messages import BucketRequest, Holding
from mrkube.shuffle.checksummed import checked_size, pack_checked, read_checked, read_exactly

# gRPC moves this size three times as fast as it moves 64 KiB.
CHUNK_BYTES = 1 << 20
SEGMENT_BYTES = 8 << 20
# What reading a blob or an index raises if the file is gone or damaged.
UNREADABLE = OSError, ValueError, CorruptData

_RANGE = Struct(">QQ")  # offset, size
_SHAPE = Struct(">II")  # partitions, segments

# Such a function opens a file in a worker's folder of blobs, by its name.
Open = Callable[[str], BinaryIO]


def blob_name(stage: str, map: int, digest: int) -> str:
    return f"blob-{stage}-{map}-{digest:016x}"


def index_name(stage: str, name: str) -> str:
    return f"index-{stage}-{name}"


def write_index(open: Open, holding: Holding, file: BinaryIO) -> None:
    table, size, partitions, segments = bytearray(), 0, 0, 0
    for segment in _segments(open, holding):
        partitions, segments = segment.partitions, segments + 1
        for records in map(segment.records, range(partitions)):
            table += pack_checked(_RANGE, size, len(records))
            size += file.write(records)
    file.write(table + pack_checked(_SHAPE, partitions, segments))


def read_buckets(open: Open, request: BucketRequest) -> Iterator[bytes]:
    """Streams a partition's runs. Any process that can open the worker's files may call this."""
    with open(index_name(request.stage, request.index)) as file:
        table_end = file.seek(-checked_size(_SHAPE), SEEK_END)
        partitions, segments = read_checked(_SHAPE, file)
        for back in range(segments * partitions - request.partition, 0, -partitions):
            file.seek(table_end - back * checked_size(_RANGE))
            offset, size = read_checked(_RANGE, file)
            file.seek(offset)
            yield from stream(open, request.stage, read_exactly(file, size))


def stream(open: Open, stage: str, records: bytes) -> Iterator[bytes]:
    """The runs that an index lists. Whoever receives them checks their checksums."""
    return stream_of(records, partial(_open_blob, open, stage), CHUNK_BYTES)


def in_chunks(pieces: Iterable[bytes]) -> Iterator[bytes]:
    held, size = [], 0
    for piece in pieces:
        held.append(piece)
        size += len(piece)
        if size >= CHUNK_BYTES:
            yield b"".join(held)
            held, size = [], 0
    if size:
        yield b"".join(held)


def _segments(open: Open, holding: Holding) -> Iterator[RunIndex]:
    segment = RunIndex()
    for map, digest in zip(holding.maps, holding.digests, strict=True):
        if segment.partitions and segment.size >= SEGMENT_BYTES:
            yield segment
            segment = RunIndex()
        with _open_blob(open, holding.stage, map, digest) as blob:
            segment.add(map, digest, blob)
    yield segment


def _open_blob(open: Open, stage: str, map: int, digest: int) -> BinaryIO:
    return open(blob_name(stage, map, digest))
