"""The requests that mrkube makes of an object store. A failure is an `OSError`."""

import io
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import copy_context
from datetime import timedelta
from functools import cache, partial
from posixpath import basename
from typing import TYPE_CHECKING, BinaryIO, TypeVar, cast

import obstore

from mrkube.storage import clouds, remote
from mrkube.storage.clouds import InvalidKey, Store, plain_errors
from mrkube.storage.entry import Deletions, Entry
from mrkube.storage.retrying import with_retries

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer
    from obstore import GetOptions, GetResult, ObjectMeta

T = TypeVar("T")
R = TypeVar("R")

AT_A_TIME = 16
# S3 takes 10,000 chunks in an upload, so one part of the output can have 156 GiB.
UPLOAD_BYTES = 16 << 20
# S3 copies no more than 5 GB in one request.
S3_COPY_LIMIT = 5 * 10**9
# A store answers a copy when it is done. This only ends the wait on a connection that is dead.
COPY_TIMEOUT = timedelta(hours=6)
# A store is trusted to carry out a request that it has accepted within this time, to which a copy
# adds the time for its bytes.
SETTLE_SECONDS = 2
COPY_BYTES_PER_SECOND = 20 << 20


def bucket_and_key(url: str) -> tuple["Bucket", str]:
    bucket, key = clouds.split(url)
    return bucket_at(bucket), key


@cache
def bucket_at(url: str) -> "Bucket":
    return Bucket(url)


class Bucket:
    """A bucket connects on first use. `signed` is imported late, so slots need not load urllib3."""

    def __init__(self, url: str) -> None:
        self.url = url
        self.scheme = url.partition("://")[0]
        self._region = ""  # as the environment says, unless S3 has named another
        self._is_located = self.scheme != "s3"
        self._clients: dict[tuple[str, timedelta | None, timedelta], Store] = {}

    # Reading

    def walk(self, folder: str, is_wanted: Callable[[str], bool] = bool) -> list[Entry]:
        """All objects in a folder, at any depth.

        A subfolder that cannot be listed counts as empty, unless `is_wanted` is true of it.
        """
        try:
            return [*map(_entry, self._ask(lambda store: store.list(folder).collect(), False))]
        except InvalidKey:
            if self.scheme == "s3":
                return self._list_s3(folder, delimiter="")[0]
        # One key that obstore cannot name fails a whole listing, so we try to go around it.
        entries, folders = self._list_level(folder)
        for inner in folders:
            try:
                entries += self.walk(inner, is_wanted)
            except InvalidKey:
                if is_wanted(inner):
                    raise
                entries.append(Entry(f"{inner}/", 0, ""))
        return entries

    def children(self, folder: str) -> dict[str, int | None]:
        """The names in a folder, with each object's size."""
        entries, folders = self._list_level(folder)
        sizes = {basename(entry.key): entry.size for entry in entries if entry.key != folder}
        return {**sizes, **{basename(inner): None for inner in folders if inner != folder}}

    def head(self, key: str) -> Entry | None:
        with suppress(FileNotFoundError):
            return _entry(self._get(key, {"head": True}).meta)
        return None

    def is_file(self, key: str) -> bool:
        """False if there is no such object, or if it says that it stands for a folder."""
        try:
            attributes = self._get(key, {"head": True}).attributes
        except FileNotFoundError:
            return False
        said = {name.lower(): value.lower() for name, value in attributes.items()}
        is_folder = said.get("content-type", "").startswith("application/x-directory")
        return not is_folder and said.get("hdi_isfolder") != "true"

    def read(self, key: str, options: "GetOptions | None" = None) -> tuple[Entry, "ReadableBuffer"]:
        """Reads with one request, so the bytes must be few enough to come before its time-out."""

        def fetch() -> tuple[Entry, "ReadableBuffer"]:
            got = self._get(key, options or {})
            with plain_errors():
                return _entry(got.meta), got.bytes()

        return with_retries(self.url, fetch)

    def open(self, entry: Entry) -> BinaryIO:
        """One version of an object. Once there is another, reading raises `FileNotFoundError`."""
        tag = f'"{entry.etag}"' if entry.etag else None
        return remote.open_ranges(
            entry.size, lambda *span: self.read(entry.key, {"range": span, "if_match": tag})[1]
        )

    # Writing

    def put(self, key: str, data: bytes) -> None:
        self._ask(lambda store: store.put(key, data), is_quick=len(data) < UPLOAD_BYTES)

    def create(self, key: str, data: bytes) -> bool:
        with suppress(FileExistsError):
            self._ask(lambda store: store.put(key, data, mode="create"))
            return True
        return False

    @contextmanager
    def writer(self, key: str, size: int = UPLOAD_BYTES) -> Iterator[BinaryIO]:
        """Once `size` bytes are written, it is a multipart upload, which can be aborted."""
        if not self._is_located:  # an upload cannot be repeated in another region
            with suppress(PermissionError):
                self.head(key)
        client = self._client(retries=clouds.LONG_RETRIES)
        with plain_errors():
            upload = obstore.open_writer(
                client, key, buffer_size=min(size, UPLOAD_BYTES), max_concurrency=1
            )
        yield cast(BinaryIO, _Writer(upload))
        with plain_errors():
            upload.close()

    def abort_uploads(self, key: str) -> None:
        """Only S3 is asked. Azure drops uncommitted blocks when their blob is next written."""
        from mrkube.storage import signed

        if self.scheme == "s3":
            signed.abort_s3_uploads(self.url, self._region, key)

    def can_copy(self, size: int) -> bool:
        return self.scheme != "s3" or size <= S3_COPY_LIMIT

    def copy(self, source: Entry, target: str) -> None:
        """Returns when the store has stopped copying, which does not show that all went well."""
        request = partial(
            self._ask_once,
            lambda store: store.copy(source.key, target),
            COPY_TIMEOUT,
            clouds.LONG_RETRIES,
        )
        try:
            request()
        except FileExistsError:  # Azure refuses while an earlier copy is pending
            self._await_pending_copy(source, target)
            request()
        self._await_pending_copy(source, target)

    def delete(self, keys: Sequence[str]) -> None:
        with suppress(FileNotFoundError):
            self._ask(lambda store: store.delete(keys))

    def sign_deletions(self, entries: Sequence[Entry], seconds: int) -> Deletions:
        from mrkube.storage import signed

        keys, start = [entry.key for entry in entries], time.time()
        urls = signed.sign(self.url, self._client(), "DELETE", keys, seconds)
        if urls is None:
            return Deletions([partial(self.delete, keys)], 0)
        requests: list[Callable[[], None]] = [
            partial(signed.delete, self.url, url, entry, int(start), start + seconds)
            for url, entry in zip(urls, entries, strict=True)
        ]
        return Deletions(requests, time.time() + seconds)

    # Time and threads, which the simulation replaces along with the requests

    def settling_time(self, size: int) -> float:
        return SETTLE_SECONDS + size / COPY_BYTES_PER_SECOND

    def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    def map(self, action: Callable[[T], R], items: Iterable[T]) -> list[R]:
        """Runs several actions at once. After a failure, it starts no more and awaits the rest."""
        from concurrent.futures import ThreadPoolExecutor

        context = copy_context()  # The threads must use the caller's `Retrier`.
        with ThreadPoolExecutor(AT_A_TIME) as threads:
            return list(threads.map(lambda item: context.copy().run(action, item), items))

    def _client(
        self, timeout: timedelta | None = None, retries: timedelta = clouds.SILENT_RETRIES
    ) -> Store:
        if (key := (self._region, timeout, retries)) not in self._clients:
            config = {"region": self._region} if self._region else {}
            self._clients[key] = clouds.connect(self.url, timeout, retries, **config)
        return self._clients[key]

    def _ask(self, request: Callable[[Store], T], is_quick: bool = True) -> T:
        return with_retries(self.url, partial(self._ask_once, request), is_quick)

    def _ask_once(self, request: Callable[[Store], T], *timing: timedelta) -> T:
        """obstore follows no redirect, so S3 is asked for the region if the first request fails."""
        was_located, client = self._is_located, self._client(*timing)
        try:
            with plain_errors():
                answer = request(client)
        except (FileNotFoundError, FileExistsError, PermissionError, InvalidKey):
            self._is_located = True
            raise
        except OSError as error:
            if was_located and "redirect" in str(error) and self._region:
                raise OSError(
                    f"{self.url} is in the region {self._region}, which {clouds.address(self.url)}"
                    " does not serve; unset AWS_ENDPOINT_URL, or name that region's endpoint"
                ) from None
            if was_located or not self._locate():
                raise
            return self._ask_once(request, *timing)
        self._is_located = True
        return answer

    def _locate(self) -> bool:
        from mrkube.storage import signed

        if region := signed.region_of(self.url):
            self._region, self._is_located = region, True
        return bool(region)

    def _get(self, key: str, options: "GetOptions") -> "GetResult":
        try:
            return self._ask(lambda store: store.get(key, options=options))
        except OSError as error:
            # Google unpacks such an object as it sends it, and so cannot tell its length.
            if self.scheme == "gs" and "Content-Length Header missing" in str(error):
                raise OSError(
                    f"{self.url}/{key} is stored with Content-Encoding: gzip, which mrkube cannot"
                    " read; store it without that header, under a name that ends in .gz"
                ) from None
            raise

    def _list_level(self, folder: str) -> tuple[list[Entry], Sequence[str]]:
        """The objects and the folders that are directly in a folder."""
        try:
            page = self._ask(lambda store: store.list_with_delimiter(folder), False)
        except InvalidKey as error:
            if self.scheme == "s3":
                return self._list_s3(folder, delimiter="/")
            raise InvalidKey(f"{error}; rename the objects that are named so") from None
        return [*map(_entry, page["objects"])], page["common_prefixes"]

    def _list_s3(self, folder: str, delimiter: str) -> tuple[list[Entry], list[str]]:
        from mrkube.storage import signed

        return signed.list_s3(self.url, self._region, folder and f"{folder}/", delimiter)

    def _await_pending_copy(self, source: Entry, target: str) -> None:
        """Azure may accept a copy at once, and make it later."""
        from mrkube.storage import signed

        start = time.monotonic()
        while self.scheme == "az":
            waited = time.monotonic() - start
            status = signed.copy_status(self.url, self._client(), target)
            if status is None and waited < clouds.LONG_RETRIES.total_seconds():
                # The target is empty until the copy is done.
                copy = self.head(target)
                status = "pending" if copy and source.size > copy.size == 0 else "success"
            if status == "success":
                return
            if status != "pending":
                raise OSError(f"the copy to {target} has the status {status or 'unknown'}")
            time.sleep(min(0.1 + waited / 4, 5))


class _Writer(io.RawIOBase):
    def __init__(self, upload: "obstore.WritableFile") -> None:
        self._upload = upload

    def write(self, data: "ReadableBuffer") -> int:
        with plain_errors():
            return self._upload.write(bytes(data))


def _entry(found: "ObjectMeta") -> Entry:
    # Azure quotes a tag in a header, but not in a listing.
    etag = (found["e_tag"] or "").replace('"', "")
    return Entry(found["path"], found["size"], etag, found["last_modified"].timestamp())
