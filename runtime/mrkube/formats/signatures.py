"""Knows other formats by their first bytes, so that they are refused and not read as text."""

import re
from typing import NamedTuple

from mrkube.formats.records import Unreadable
from mrkube.model.job import SUFFIXES

HEAD_BYTES = 512

_STREAM = "set input.format to stream, and read it in the mapper"
_PATH = "set input.format to path, and open it in the mapper"
_BYTES = "set input.format to file and input.encoding to bytes, and read it in the mapper"
_RECOMPRESS = f"mrkube does not read that codec; save it as gzip or zstd, or {_STREAM}"
_AS_CSV = f"save it as CSV, or {_PATH}"
_MEMBERS = "to read the files in it, end its name in {}, and leave input.compression out; or "


class Signature(NamedTuple):
    name: str
    pattern: bytes
    remedy: str = _STREAM
    codec: str | None = None


def _codec(codec: str, pattern: bytes) -> Signature:
    remedy = f"end its name in {SUFFIXES[codec]}, or set input.compression to {codec}"
    return Signature(f"compressed with {codec}", pattern, remedy, codec)


PARQUET = Signature(
    "Parquet", rb"PAR1\x15|PARE...\0", "set input.format to parquet, as with --format parquet"
)
TAR = Signature(
    "a tar archive",
    rb".{99}\0[ 0-7]{6}[ 0-7\0]{2}|.{257}ustar(\0|  \0)",
    _MEMBERS.format(".tar") + _STREAM,
)
_SIGNATURES = (
    TAR,  # first, since it starts with a member's name, which may be any text
    PARQUET,
    Signature("ORC", rb"ORC.{0,30}[\0\x04-\x08]", _PATH),
    Signature("Avro", rb"Obj\x01([\x02-\x08]|.*avro\.(codec|schema))"),
    Signature("Arrow or Feather", rb"ARROW1\0\0|FEA1\0|\xff{4}...\0", _PATH),
    Signature("a Hadoop SequenceFile", rb"SEQ[\x04-\x06]"),
    Signature("an SQLite database", rb"SQLite format 3\0", _PATH),
    Signature("a DuckDB database", rb".{8}DUCK.\0", _PATH),
    Signature("HDF5", rb"\x89HDF\r\n", _PATH),
    Signature("a NumPy array", rb"\x93NUMPY", _PATH),
    Signature("a pickle", rb"\x80[\x04\x05]\x95"),
    Signature("a PDF", rb"%PDF-\d\.\d *[\r\n]+(%|\d+ \d+ obj)", _PATH),
    Signature("an image (PNG, JPEG or GIF)", rb"\x89PNG\r\n|\xff\xd8\xff|GIF8[79]a.{2,8}\0"),
    Signature("an image (TIFF or WebP)", rb"II\*\0|MM\0\*|RIFF....WEBP"),
    Signature("audio or video", rb"RIFF....(WAVE|AVI )|\0\0..ftyp|ID3[\2-\4]\0|OggS\0|fLaC\0"),
    Signature("NetCDF", rb"CDF[\x01\x02\x05]\0", _PATH),
    Signature("a packet capture", rb"\xd4\xc3\xb2\xa1|\xa1\xb2\xc3\xd4|\n\r\r\n....M<\+\x1a"),
    Signature("a program", rb"\x7fELF"),
    Signature(
        "a data file of R, SAS, SPSS or Stata",
        rb"(RDX\d\n)?X\n\0\0\0[\2\3]|\0{12}\xc2\xea\x81\x60|\$FL[23]@|<stata_dta>",
        _AS_CSV,
    ),
    Signature("an Office document, such as an Excel .xls", rb"\xd0\xcf\x11\xe0", _AS_CSV),
    Signature(
        "a zipped Office document, such as an Excel .xlsx",
        rb"PK\x03\x04.{26}(\[Content_Types\]|_rels/|docProps/|xl/|mimetype)",
        _AS_CSV,
    ),
    Signature("a zip archive", rb"PK(\x03\x04|\x05\x06|\x07\x08)", _MEMBERS.format(".zip") + _PATH),
    Signature("a 7z archive", rb"7z\xbc\xaf\x27\x1c", f"unpack it, or {_PATH}"),
    Signature("a RAR archive", rb"Rar!\x1a\x07", f"unpack it, or {_PATH}"),
    _codec("gzip", rb"\x1f\x8b\x08"),
    _codec("bzip2", rb"BZh[1-9](1AY&SY|\x17rE8P)"),
    _codec("xz", rb"\xfd7zXZ\0|\]\0\0..\xff{8}"),
    _codec("zstd", rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18"),
    _codec("lz4", rb"\x04\x22\x4d\x18"),
    _codec("deflate", rb"x\x9c|x\xda[^\x80-\xbf]|x[\x01^].*[\x04-\x08\x0e-\x19]"),
    Signature("compressed with the legacy lz4", rb"\x02\x21\x4c\x18", _RECOMPRESS),
    Signature("compressed with Snappy", rb"\xff\x06\0\0sNaPpY|\x82SNAPPY\0", _RECOMPRESS),
    Signature("compressed with LZO", rb"\x89LZO\0", _RECOMPRESS),
    Signature("compressed with lzip", rb"LZIP\x01[\x0c-\x1d]", _RECOMPRESS),
    Signature("compressed with Unix's compress (.Z)", rb"\x1f\x9d", _RECOMPRESS),
    # The sizes of a block and of its first chunk, each below 320 KiB.
    Signature(
        "compressed with Hadoop's own snappy, lz4 or lzo",
        rb"(\0(\0\0[^\0]|\0[^\0].|[\x01-\x04]..)){2}[^\0]",
        _RECOMPRESS,
    ),
)
_TEXT_BYTES = bytes([*b"\t\n\f\r\x1b", *range(32, 256)])


def identify(head: bytes) -> Signature | None:
    """`head` is a file's first bytes. Without a control character in them, only a PDF is known."""
    head = head[:HEAD_BYTES]
    if not head.translate(None, _TEXT_BYTES) and not head.startswith(b"%PDF"):
        return None
    return next((each for each in _SIGNATURES if re.match(each.pattern, head, re.DOTALL)), None)


def refusal(found: Signature, is_member: bool, decompressed: bool = False) -> Unreadable:
    remedy = found.remedy
    if decompressed and found is not TAR:
        remedy = f"decompress it first, or {_STREAM}"  # `path` and `parquet` do not decompress
    if is_member:  # stream and path get the whole archive
        remedy = remedy.replace(_STREAM, _BYTES).replace(_PATH, _BYTES)
    return Unreadable(f"{'once decompressed, ' * decompressed}it is {found.name}; {remedy}")


def not_parquet(found: Signature) -> Unreadable:
    remedy = "decompress it first" if found.codec else found.remedy
    return Unreadable(f"it is {found.name}, and not Parquet; {remedy}")


def unread_codec(name: str) -> Unreadable:
    return Unreadable(
        f"its name says that it is compressed with {name}; {_RECOMPRESS};"
        " if it is not compressed, set input.compression to none"
    )
