"""Numbers in a file, with a checksum. Without one, a zeroed entry would pass for an empty range."""

from struct import Struct
from typing import Any, BinaryIO

from zlib_ng.zlib_ng import crc32

_SEAL = 4


def seal(layout: Struct, *fields: int) -> bytes:
    data = layout.pack(*fields)
    return data + crc32(data).to_bytes(_SEAL)


def sealed_size(layout: Struct) -> int:
    return layout.size + _SEAL


def unseal(layout: Struct, file: BinaryIO) -> tuple[Any, ...]:
    data = read_exactly(file, sealed_size(layout))
    fields = layout.unpack_from(data)
    if data != seal(layout, *fields):
        raise ValueError("its index is damaged")
    return fields


def read_exactly(file: BinaryIO, size: int) -> bytes:
    data = file.read(size)
    if len(data) != size:
        raise ValueError("it ends early")
    return data
