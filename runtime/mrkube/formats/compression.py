"""Compressed input and output. Every member of a file is read, and any damage is an error."""

import bz2
import io
import lzma
import sys
import zlib
from collections.abc import Callable
from typing import IO, TYPE_CHECKING, Any, BinaryIO, Protocol

from zlib_ng import gzip_ng, zlib_ng

from mrkube.formats.packing import CODEC_OF_SUFFIX
from mrkube.formats.records import Unreadable

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

_BLOCK_BYTES = 1 << 16
_WINDOW_TOO_LARGE = "requires too much memory"  # zstd's words; its error has no code
_DAMAGE: tuple[Any, ...] = (
    EOFError,
    OSError,
    RuntimeError,  # from lz4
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


def _open_lz4(file: BinaryIO) -> Any:
    import lz4.frame  # a job without such files starts sooner

    return lz4.frame.open(file)


_READERS: dict[str, Callable[[Any], Any]] = {
    "gzip": gzip_ng.open,
    "bzip2": lambda file: _Members(file, bz2.BZ2Decompressor),
    "xz": lambda file: _Members(file, lzma.LZMADecompressor),
    "zstd": zstd.open,
    "lz4": _open_lz4,
    "deflate": lambda file: _Members(file, zlib_ng._ZlibDecompressor),
}


class _Plain(io.RawIOBase):
    def __init__(self, decompressed: Any, codec: str) -> None:
        self._decompressed = decompressed
        self._codec = codec

    def readinto(self, buffer: "WriteableBuffer") -> int:
        try:
            return int(self._decompressed.readinto(buffer))
        except _DAMAGE as error:
            if _WINDOW_TOO_LARGE in str(error):
                raise Unreadable(
                    "its zstd window is larger than the limit of 128 MiB;"
                    " compress it again without --long, or with --long=27 at most"
                ) from None
            raise Unreadable(
                f"it is damaged, or is not {self._codec} ({error}); if it is not compressed,"
                " set input.compression to none"
            ) from None

    def readable(self) -> bool:
        return True


def open_as(file: IO[bytes], codec: str) -> io.BufferedReader:
    """Reading `file` must raise no `OSError`, which would be taken for bz2's report of damage."""
    return io.BufferedReader(_Plain(_READERS[codec](file), codec), _BLOCK_BYTES)


def decompress(file: BinaryIO, suffix: str) -> BinaryIO:
    return open_as(file, CODEC_OF_SUFFIX[suffix])


class Compressor(Protocol):
    def compress(self, data: bytes, /) -> bytes: ...
    def flush(self) -> bytes: ...


def compressor(name: str) -> Compressor:
    if name == "gzip":
        # Its header has no time, and zlib's bytes, unlike faster libraries', do not vary by CPU.
        return zlib.compressobj(level=4, wbits=31)
    return zstd.ZstdCompressor(options={zstd.CompressionParameter.checksum_flag: 1})
