"""Numbers in a file, with a checksum. Without one, a zeroed entry would pass for an empty range."""

from struct import Struct
from typing import Any, BinaryIO

from zlib_ng.zlib_ng import crc32

_CRC_BYTES = 4


def pack_checked(layout: Struct, *fields: int) -> bytes:
    data = layout.pack(*fields)
    return data + crc32(data).to_bytes(_CRC_BYTES)


def checked_size(layout: Struct) -> int:
    return layout.size + _CRC_BYTES


def read_checked(layout: Struct, file: BinaryIO) -> tuple[Any, ...]:
    data = read_exactly(file, checked_size(layout))
    fields = layout.unpack_from(data)
    if data != pack_checked(layout, *fields):
        raise ValueError("its index is damaged")
    return fields


def read_exactly(file: BinaryIO, size: int) -> bytes:
    data = file.read(size)
    if len(data) != size:
        raise ValueError("it ends early")
    return data
