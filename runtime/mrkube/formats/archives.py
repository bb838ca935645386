"""The files in a tar or zip archive, in its order. Any damage is an error."""

import copy
import io
import lzma
import posixpath
import re
import shutil
import stat
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, BinaryIO, NamedTuple, Self

from mrkube.formats import compression, signatures
from mrkube.formats.records import Unreadable
from mrkube.storage.patterns import is_bookkeeping

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

_DAMAGE = (
    EOFError,
    NotImplementedError,
    UnicodeDecodeError,
    lzma.LZMAError,
    tarfile.TarError,
    zipfile.BadZipFile,
    zlib.error,
)
_BLOCK_BYTES = 1 << 16
_LZMA_BYTES = 4096
_MAX_TAR_HEADER = 16 << 20
_MAX_LINK_BYTES = 4096
_MAX_LINK_HOPS = 40
# The unfinished files of Hadoop, Spark, Hive and Flink, which repeat what the finished files hold.
_UNFINISHED = re.compile(
    r"(?:^|/)(_temporary(?=/)|\.(spark|hive)-staging[^/]*(?=/)|\.[^/]*\.inprogress[^/]*$)"
)
_GNU_FOLDER, _GNU_LABEL = b"D", b"V"
_ZIP_ENCRYPTED, _ZIP_UTF_8 = 0x1, 0x800
_ZIP_METHODS = {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA}


class Entry(NamedTuple):
    """A file if it can be opened, a link if it has a target, and otherwise a device or a pipe."""

    name: str
    size: int = 0
    open: Callable[[], IO[bytes]] | None = None
    target: str | None = None


LeaveOut = Callable[[str, str], None]  # takes a member's name, and the reason


def members(
    file: BinaryIO, kind: str, scratch: Path, leave_out: LeaveOut
) -> Iterator[tuple[str, int, BinaryIO]]:
    """Each member's name, size and contents, which can be read until the next is asked for.

    Markers such as _SUCCESS are passed over, as in a folder. Other hidden names are read, since no
    pattern could ask for them, and an archive's top folder may well have one.

    Links come last: what they lead to has gone by, so `file` is read a second time for them.
    """
    entries = _tar_entries if kind == "tar" else _zip_entries
    links: dict[str, str] = {}
    targets: set[str] = set()
    with _damage_named(kind):
        for entry in entries(file):
            if any(map(_is_marker, entry.name.split("/"))):
                continue
            if unfinished := _UNFINISHED.search(entry.name):
                leave_out(entry.name, f"{unfinished[1]} marks a program's unfinished work")
            elif entry.open:
                with entry.open() as contents:
                    yield entry.name, entry.size, io.BufferedReader(_Contents(contents, kind))
            elif entry.target is None:
                leave_out(entry.name, "it is neither a file nor a link")
            elif entry.target != entry.name:  # as when tar was given one file twice
                links[entry.name] = entry.target
                targets.add(entry.target)
        if not links:
            return
        file.seek(0)
        with tempfile.TemporaryDirectory(dir=scratch) as folder:
            for name, copied in _follow(entries(file), links, targets, Path(folder)):
                if not copied:
                    leave_out(name, f"it is a link to {links[name]!r}, which is no file in there")
                    continue
                with copied.open("rb") as contents:
                    yield name, copied.stat().st_size, contents


def _is_marker(name: str) -> bool:
    """Windows hides its bookkeeping files by an attribute, not by name, and yet zips them."""
    return is_bookkeeping(name) or name in ("Thumbs.db", "desktop.ini")


def _follow(
    entries: Iterator[Entry], links: dict[str, str], targets: set[str], folder: Path
) -> Iterator[tuple[str, Path | None]]:
    """Each link's name, with a copy in `folder` of the file that it leads to."""
    copies: dict[str, Path] = {}

    def copy_for(name: str) -> Path | None:
        for _ in range(_MAX_LINK_HOPS):
            name = name if name in copies else links.get(name, name)
        return copies.get(name)

    later = []
    for name, _, open, target in entries:
        if open and name in targets:
            path = copies.setdefault(name, folder / str(len(copies)))
            with open() as contents, path.open("wb") as file:
                shutil.copyfileobj(contents, file)
        elif name in links and target not in (None, name):
            if copied := copy_for(target):
                yield name, copied
            else:
                later.append((name, target))
    yield from ((name, copy_for(target)) for name, target in later)


def _tar_entries(file: BinaryIO) -> Iterator[Entry]:
    # As for tar itself, the bytes name the codec: browsers save plain archives as .tar.gz.
    found = signatures.identify(file.read(signatures.HEAD_BYTES))
    file.seek(0)
    if found and found.codec:
        file = compression.open_as(file, found.codec)
    elif found and found is not signatures.TAR:
        raise Unreadable(f"it is {found.name}, so not a tar archive that mrkube reads; rename it")
    with _Tar.open(fileobj=file, mode="r|", bufsize=_BLOCK_BYTES, encoding="utf-8") as tar:
        while info := tar.next():
            tar.members.clear()
            name = _tidy(info.name)
            if info.isreg():
                yield Entry(name, info.size, partial(tar.fileobject, tar, info))
            elif info.islnk():
                yield Entry(name, target=_tidy(info.linkname))
            elif info.issym():
                yield Entry(name, target=_target(name, info.linkname))
            elif info.type not in (tarfile.DIRTYPE, _GNU_FOLDER, _GNU_LABEL):
                yield Entry(name)


class _TarHeader(tarfile.TarInfo):
    """tarfile takes a damaged header, or a missing one, for the archive's end."""

    @classmethod
    def fromtarfile(cls, tar: Any) -> Self:
        may_end, tar.may_end = tar.may_end, False
        try:
            return super().fromtarfile(tar)
        except tarfile.EOFHeaderError:  # type: ignore[attr-defined]
            tar.may_end = True
            raise
        except tarfile.EmptyHeaderError:  # type: ignore[attr-defined]
            if may_end:
                tar.may_end = True
                raise
            raise tarfile.ReadError("it ends early") from None
        except (tarfile.HeaderError, ValueError) as error:
            raise tarfile.ReadError(f"{error} at byte {tar.offset}") from None

    def _proc_member(self, tar: tarfile.TarFile) -> Self:
        """tarfile's hook for subclasses. It would read an extended header of any size whole."""
        if self.size < 0 or (self.type in b"gxXKL" and self.size > _MAX_TAR_HEADER):
            raise ValueError(f"the size {self.size} in the header")
        return super()._proc_member(tar)  # type: ignore[misc, no-any-return]


class _Tar(tarfile.TarFile):
    tarinfo = _TarHeader
    ignore_zeros = True  # another archive may follow, as after `cat a.tar b.tar`
    may_end = False  # whether the last block was one of the zeros that end an archive
    members: list[tarfile.TarInfo]


def _zip_entries(file: BinaryIO) -> Iterator[Entry]:
    head = file.read(signatures.HEAD_BYTES)
    if not head.startswith(b"PK") and (found := signatures.identify(head)):
        raise Unreadable(f"it is {found.name}, and not a zip archive; rename it")
    with zipfile.ZipFile(file) as archive:
        infos = archive.infolist()
        # zipfile takes all that comes before the last archive for a program that unpacks it.
        if head.startswith(b"PK\3\4") and min((i.header_offset for i in infos), default=1):
            raise zipfile.BadZipFile("its index leaves out its first file, as if two were joined")
        # zipfile does not count the entries, so a damaged length turns later ones into a comment.
        if any(b"PK\1\2" in info.extra + info.comment for info in infos):
            raise zipfile.BadZipFile("an entry of its index runs into the next")
        for info in infos:
            if (name := _zip_name(info)).endswith("/"):
                continue
            open = partial(_open_zipped, archive, info, name := _tidy(name))
            if stat.S_ISLNK(info.external_attr >> 16):
                with open() as contents:
                    target = contents.read(_MAX_LINK_BYTES).decode(errors="surrogateescape")
                yield Entry(name, target=_target(name, target))
            else:
                yield Entry(name, info.file_size, open)


def _zip_name(info: zipfile.ZipInfo) -> str:
    name = info.filename.replace("\\", "/")  # as PowerShell writes it
    try:
        # macOS and Linux write UTF-8 without saying so.
        return name if info.flag_bits & _ZIP_UTF_8 else name.encode("cp437").decode()
    except UnicodeError:
        return name


def _open_zipped(archive: zipfile.ZipFile, info: zipfile.ZipInfo, name: str) -> IO[bytes]:
    if info.flag_bits & _ZIP_ENCRYPTED:
        raise Unreadable(f"its file {name!r} is encrypted; unpack it with its password first")
    if info.compress_type not in _ZIP_METHODS:
        method = zipfile.compressor_names.get(info.compress_type, info.compress_type)  # type: ignore[attr-defined]
        problem = f"its file {name!r} is compressed by the method {method}, which mrkube lacks"
        raise Unreadable(f"{problem}; unpack it first")
    if info.compress_type == zipfile.ZIP_LZMA:  # zipfile expands as many bytes as it is asked for
        return io.BufferedReader(_Contents(archive.open(info), "zip", _LZMA_BYTES), _LZMA_BYTES)
    if info.compress_type != zipfile.ZIP_BZIP2:
        return archive.open(info)
    # zipfile would expand bzip2 without a bound on memory, so the member is opened as if it were
    # stored. That loses zip's CRC, but bzip2 has a checksum of its own.
    packed: Any = copy.copy(info)
    packed.compress_type, packed.file_size = zipfile.ZIP_STORED, info.compress_size
    del packed.CRC
    return compression.open_as(archive.open(packed), "bzip2")


class _Contents(io.RawIOBase):
    def __init__(self, file: Any, kind: str, most: int = _BLOCK_BYTES) -> None:
        self._file = file
        self._kind = kind
        self._most = most

    def readinto(self, buffer: "WriteableBuffer") -> int:
        with _damage_named(self._kind):
            return int(self._file.readinto(memoryview(buffer)[: self._most]))

    def readable(self) -> bool:
        return True


@contextmanager
def _damage_named(kind: str) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        cause = str(error) or "it ends early"
        raise Unreadable(
            f"the archive is damaged or truncated, or is not {kind} ({cause});"
            " if it is no archive, set input.compression to none"
        ) from None


def _target(link: str, target: str) -> str:
    """A target outside the archive keeps its leading / or .., and so names no member."""
    return posixpath.normpath(posixpath.join(posixpath.dirname(link), _as_text(target)))


def _tidy(name: str) -> str:
    return posixpath.normpath(_as_text(name)).lstrip("/")


def _as_text(name: str) -> str:
    """A path has to fit into a message and into an environment variable."""
    saved = name.encode(errors="surrogateescape")
    return saved.decode(errors="backslashreplace").replace("\0", r"\x00")
