"""Input files on a web server. A URL names one file: it is never a folder or a glob."""

import hashlib
import os
import re
import tempfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import lru_cache, partial
from pathlib import Path, PurePosixPath
from typing import BinaryIO, NamedTuple

import urllib3

from mrkube.model import JobError, Reason
from mrkube.model.paths import without_secrets
from mrkube.storage import remote, web
from mrkube.storage.patterns import File

# The pauses come to half a minute.
_RETRIES = urllib3.Retry(
    total=None,
    connect=7,
    read=7,
    status=7,
    other=0,
    redirect=10,
    backoff_factor=0.25,
    status_forcelist=(429, 500, 502, 503, 504),
    raise_on_status=False,
)
# The stamp of a file whose server gives no ranges, or does not tell its versions apart, is a
# digest of its bytes. Such a file is downloaded whole.
_DIGEST = "sha256-"


class _Version(NamedTuple):
    size: int
    stamp: str


class WebFiles:
    def locate(self, path: str, root: str) -> str:
        return path.partition("#")[0]

    def find(self, pattern: str, root: str) -> Iterator[File]:
        """It asks with GET, since a signed URL is good for that method alone."""
        url, path = self.locate(pattern, root), without_secrets(pattern)
        try:
            with _get(url, (0, 1)) as response:
                version = _version(response)
            version = version or _download(url, lambda chunk: None)
        except OSError as error:
            raise JobError(Reason.INPUT_NOT_FOUND, f"cannot read {path}: {error}") from None
        yield File(path, url, version.size, version.stamp)

    def walk(self, location: str, skips: Callable[[str], bool]) -> Iterator[File]:
        return (file._replace(path="") for file in self.find(location, ""))

    def has_folder(self, location: str) -> bool:
        return False  # The web has no way to ask.

    def open(self, location: str, stamp: str) -> BinaryIO:
        """Reading raises `FileNotFoundError` once the file with this stamp is gone."""
        if not stamp.startswith(_DIGEST):
            size = int(stamp.partition("-")[0])
            return remote.open_ranges(size, partial(_fetch, location, stamp))
        copy, size = _downloaded(location, stamp)
        return remote.open_ranges(
            size, lambda start, end: os.pread(copy.fileno(), end - start, start)
        )

    def local_copy(
        self, file: BinaryIO, location: str, scratch: Path
    ) -> AbstractContextManager[str]:
        name = PurePosixPath(without_secrets(location)).name
        return remote.local_copy(file, name, scratch)


@contextmanager
def _get(url: str, span: tuple[int, int] | None = None) -> Iterator[urllib3.BaseHTTPResponse]:
    headers = {"Accept-Encoding": "identity"}
    if span:
        headers["Range"] = f"bytes={span[0]}-{span[1] - 1}"
    response = web.request("GET", url, headers, _RETRIES, preload_content=False)
    try:
        # An empty file has no range at all, and 416 says so.
        if response.status not in ((200, 206, 416) if span else (200,)):
            kind: type[OSError] = FileNotFoundError if response.status in (404, 410) else OSError
            kind = ConnectionError if response.status in _RETRIES.status_forcelist else kind
            raise kind(f"the server answers {response.status} {response.reason}")
        with web.plain_errors():
            yield response
    finally:
        response.close()
        response.release_conn()


def _version(response: urllib3.BaseHTTPResponse) -> _Version | None:
    """None unless the response is a range of a file whose changes would show."""
    headers = response.headers
    span = re.fullmatch(r"bytes \d+-\d+/(\d+)", headers.get("Content-Range", ""))
    tag = headers.get("ETag") or headers.get("Last-Modified")
    is_encoded = headers.get("Content-Encoding", "identity") != "identity"
    if response.status != 206 or not span or not tag or is_encoded:
        return None
    return _Version(int(span[1]), f"{span[1]}-{tag}")


def _fetch(url: str, stamp: str, start: int, end: int) -> bytes:
    with _get(url, (start, end)) as response:
        version = _version(response)
        if not version or version.stamp != stamp:
            raise FileNotFoundError(without_secrets(url))
        if not response.headers["Content-Range"].startswith(f"bytes {start}-"):
            raise OSError("the server sent another range than the one asked for")
        data = response.read()
    if not 0 < len(data) <= end - start:
        raise OSError("the server sent another range than the one asked for")
    # A server may send only the beginning of a range.
    rest = start + len(data)
    return data if rest == end else data + _fetch(url, stamp, rest, end)


@lru_cache(maxsize=1)
def _downloaded(url: str, stamp: str) -> tuple[BinaryIO, int]:
    """The latest download is kept, since the next split is likely to be of the same file."""
    copy = tempfile.TemporaryFile()  # noqa: SIM115
    version = _download(url, copy.write)
    if version.stamp != stamp:
        copy.close()
        raise FileNotFoundError(without_secrets(url))
    copy.flush()
    return copy, version.size


def _download(url: str, write: Callable[[bytes], object]) -> _Version:
    digest, size = hashlib.sha256(), 0
    # Some servers say that a .gz file is encoded with gzip, which leaves it a .gz file.
    decode = not without_secrets(url).lower().endswith((".gz", ".tgz"))
    with _get(url) as response:
        for chunk in response.stream(1 << 20, decode_content=decode):
            write(chunk)
            digest.update(chunk)
            size += len(chunk)
    return _Version(size, _DIGEST + digest.hexdigest())
