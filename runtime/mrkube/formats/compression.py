"""Compressed input and output. Every member of a file is read, and any damage is an error."""

import bz2
import io
import lzma
import sys
import zlib
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, BinaryIO, Protocol

from zlib_ng import gzip_ng, zlib_ng

from mrkube.formats.records import Unreadable

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

_BLOCK_BYTES = 1 << 16
_DAMAGE: tuple[Any, ...] = (
    EOFError,
    OSError,
    lzma.LZMAError,
    zlib_ng.error,
    zstd.ZstdError,
)


class _Members(io.RawIOBase):
    """bz2.open and lzma.open would take a later member with a damaged header for the file's end."""

    def __init__(self, file: BinaryIO, start_member: Callable[[], Any]) -> None:
        self._file = file
        self._start_member = start_member
        self._member = start_member()

    def readinto(self, buffer: "WriteableBuffer") -> int:
        view, data = memoryview(buffer), b""
        while not data:
            if self._member.eof:
                if not (more := self._after_padding(self._member.unused_data)):
                    return 0
                self._member = self._start_member()
            elif not self._member.needs_input:
                more = b""
            elif not (more := self._file.read(_BLOCK_BYTES)):
                raise EOFError("it ends early")
            data = self._member.decompress(more, len(view))
        view[: len(data)] = data
        return len(data)

    def _after_padding(self, data: bytes) -> bytes:
        while not data.lstrip(b"\0") and (data := self._file.read(_BLOCK_BYTES)):
            pass
        return data.lstrip(b"\0")


_READERS: dict[str, Callable[[BinaryIO], Any]] = {
    ".gz": gzip_ng.open,
    ".bz2": lambda file: _Members(file, bz2.BZ2Decompressor),
    ".xz": lambda file: _Members(file, lzma.LZMADecompressor),
    ".zst": zstd.open,
}


class _Plain(io.RawIOBase):
    def __init__(self, decompressed: Any, suffix: str) -> None:
        self._decompressed = decompressed
        self._suffix = suffix

    def readinto(self, buffer: "WriteableBuffer") -> int:
        try:
            return int(self._decompressed.readinto(buffer))
        except _DAMAGE as error:
            raise Unreadable(
                f"it is damaged, or is not {self._suffix} ({error}); if it is not compressed,"
                " set input.compression to none"
            ) from None

    def readable(self) -> bool:
        return True


def decompress(file: BinaryIO, suffix: str) -> BinaryIO:
    """Reading `file` must raise no `OSError`: bz2 uses that one for damage."""
    return io.BufferedReader(_Plain(_READERS[suffix](file), suffix), _BLOCK_BYTES)


class Compressor(Protocol):
    def compress(self, data: bytes, /) -> bytes: ...
    def flush(self) -> bytes: ...


def compressor(name: str) -> Compressor:
    if name == "gzip":
        # Its header has no time, and zlib's bytes, unlike faster libraries', do not vary by CPU.
        return zlib.compressobj(level=4, wbits=31)
    return zstd.ZstdCompressor(options={zstd.CompressionParameter.checksum_flag: 1})
