"""Files, folders and archives of this machine, as a job's `files` and `binaryFiles`."""

import base64
import os
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import IO

from mrkube.manifest.hadoop.paths import path_of
from mrkube.manifest.hadoop.refusal import unsupported
from mrkube.manifest.imports import files_in
from mrkube.model import JobError, Reason
from mrkube.model.files import MAX_FILES_BYTES
from mrkube.model.paths import is_url, without_secrets


class Shipment:
    def __init__(self) -> None:
        self._contents: dict[str, bytes] = {}
        self._names: dict[Path, str] = {}
        self._room = MAX_FILES_BYTES

    def __contains__(self, name: str) -> bool:
        return os.path.normpath(name) in self._contents

    def name_of(self, path: str) -> str | None:
        """What tasks call this file of this machine, if they have it."""
        return self._names.get(Path(os.path.abspath(path)))

    def add(self, url: str, name: str = "") -> None:
        """A file or a folder, under its own name by default."""
        source = _local(url)
        for path in files_in(source) if source.is_dir() else [source]:
            shipped = PurePosixPath(name or source.name, path.relative_to(source))
            self._names.setdefault(path, str(shipped))
            with path.open("rb") as file:
                self._put(shipped, file)

    def unpack(self, url: str, name: str = "") -> None:
        """An archive, as a folder that has the archive's name by default."""
        source = _local(url)
        try:
            for member, file in _members(source):
                self._put(PurePosixPath(name or source.name, member), file)
        except (tarfile.TarError, zipfile.BadZipFile, zlib.error, EOFError, KeyError, RuntimeError):
            message = (
                f"{url} cannot be unpacked as zip or tar; ship it as a file to leave it packed"
            )
            raise JobError(Reason.INVALID_JOB, message) from None

    def fields(self) -> dict[str, dict[str, str]]:
        fields: dict[str, dict[str, str]] = {}
        for name, content in self._contents.items():
            if _is_text(content):
                fields.setdefault("files", {})[name] = content.decode()
            else:
                fields.setdefault("binaryFiles", {})[name] = base64.b64encode(content).decode()
        return fields

    def _put(self, name: PurePosixPath, file: IO[bytes]) -> None:
        content = file.read(MAX_FILES_BYTES + 1)
        if str(name) not in self._contents:
            self._room -= len(content)
        if self._room < 0:
            raise JobError(
                Reason.INVALID_JOB,
                f"with {name}, the job's files are above the limit of {MAX_FILES_BYTES >> 20} MiB;"
                " put large ones in the image, or have the job read them by their full paths",
            )
        if self._contents.setdefault(str(name), content) != content:
            message = f"two of the job's files are called {name}; rename one, as in PATH#NAME"
            raise JobError(Reason.INVALID_JOB, message)


def _local(url: str) -> Path:
    if is_url(path := path_of(url)):
        raise unsupported(f"shipping {without_secrets(url)}", "copy it to this machine first")
    return Path(os.path.abspath(path))


def _members(archive: Path) -> Iterator[tuple[str, IO[bytes]]]:
    if zipfile.is_zipfile(archive):
        with zipfile.ZipFile(archive) as zipped:
            for entry in zipped.infolist():
                if not entry.is_dir():
                    yield entry.filename, zipped.open(entry)
        return
    with tarfile.open(archive) as tar:
        for member in tar:
            if file := tar.extractfile(member):
                yield member.name, file


def _is_text(content: bytes) -> bool:
    return b"\0" not in content and content.decode(errors="ignore").encode() == content
