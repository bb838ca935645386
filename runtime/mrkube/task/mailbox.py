"""Shared memory beside a slot's gauge, in which the slot posts its progress for its worker."""

from mmap import mmap

import msgspec
from zlib_ng.zlib_ng import crc32

from mrkube.kernel import Gauge
from mrkube.model.attempt import LiveProgress

SHARED_BYTES = 32 << 10
_START = Gauge.SIZE + 8  # after a checksum and a size


def post(memory: mmap, live_progress: LiveProgress) -> None:
    data = msgspec.msgpack.encode(live_progress)
    if _START + len(data) > SHARED_BYTES:
        data = msgspec.msgpack.encode(LiveProgress(live_progress.attempt, live_progress.share))
    memory[Gauge.SIZE : _START + len(data)] = crc32(data).to_bytes(4) + len(data).to_bytes(4) + data


def read(memory: mmap) -> LiveProgress | None:
    """None if nothing has been posted yet, or if the slot is just writing."""
    header = memory[Gauge.SIZE : _START]
    data = memory[_START : _START + int.from_bytes(header[4:])]
    if data and crc32(data).to_bytes(4) == header[:4]:
        return msgspec.msgpack.decode(data, type=LiveProgress)
    return None
