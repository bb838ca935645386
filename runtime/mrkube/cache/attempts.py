"""What attempts take from the cache, and add to it. A fault of the cache never fails an attempt."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import BinaryIO

from msgspec.structs import replace

from mrkube import storage
from mrkube.cache import copies
from mrkube.cache.copies import Damaged
from mrkube.model.attempt import (
    CACHE_TOPIC,
    Attempt,
    CachedMap,
    MapOutput,
    Part,
    Restoration,
    Tally,
)
from mrkube.model.errors import cannot_write, is_transient_io
from mrkube.model.job import Cache, Job
from mrkube.storage import Folder


class AttemptCache:
    """For the attempts that one process runs."""

    def __init__(
        self,
        job: Job,
        cache: Cache,
        beat: Callable[[], None],
        folder_at: Callable[[str], Folder] = storage.folder_at,
    ) -> None:
        self._outputs = job.outputs
        self._cache = cache
        self._beat = beat
        self._folder_at = folder_at
        self._records: set[Restoration] = set()  # the dependency records that are restored already
        self._warning = ""  # for the current attempt
        # Once the cache has been unreachable, later attempts do not wait for it again.
        self._is_away = False

    def restore(self, restoration: Restoration) -> bool:
        output = self._outputs[restoration.output]
        try:
            with self._folder_at(output.location).writer(restoration.file) as file:
                self._fetch(restoration.copy, file)
        except Damaged:
            return False
        except OSError as error:
            raise cannot_write(output.path, error) from None
        return True

    def restore_map(self, cached: CachedMap, blob: BinaryIO) -> bool:
        """If it fails, the blob is left empty."""
        record, *files = cached.restorations
        with suppress(Damaged):
            if cached.output:
                self._fetch(cached.output.copy, blob)
            if (record in self._records or self.restore(record)) and all(map(self.restore, files)):
                self._records.add(record)
                return True
        blob.seek(0)
        blob.truncate()
        self._warning = (
            f"files in the cache {self._cache.path} were gone or damaged; their maps ran"
        )
        return False

    def save_output(self, attempt: Attempt, output: MapOutput, blob: BinaryIO) -> MapOutput:
        """A loop's later rounds change with any change before them, so their maps are not kept."""
        copy = ""
        if attempt.round <= 1:
            blob.seek(0)
            sha256 = hashlib.file_digest(blob, "sha256").hexdigest()  # type: ignore[call-overload]
            blob.seek(0)
            copy = self._save(attempt, "map", sha256, copies.blocks_of(blob))
        return replace(output, copy=copy, tally=self._save_tally(attempt, output.tally))

    def save_part(self, attempt: Attempt, part: Part, output: int) -> Part:
        copy = part.file and self._save(attempt, "part", part.sha256, self._read(part.file, output))
        inner = tuple(self.save_part(attempt, each, output) for each in part.in_folders)
        tally = self._save_tally(attempt, part.tally) if not part.folder else part.tally
        return replace(part, copy=copy, in_folders=inner, tally=tally)

    def _save_tally(self, attempt: Attempt, tally: Tally) -> Tally:
        side_parts = tuple(
            replace(part, copy=self._save(attempt, "side", part.sha256, self._read(part.file, 0)))
            for part in tally.side_parts
        )
        warnings = {CACHE_TOPIC: self._warning} if self._warning else {}
        self._warning = ""
        return replace(tally, side_parts=side_parts, warnings=tally.warnings | warnings)

    def _save(self, attempt: Attempt, kind: copies.Kind, sha256: str, data: Iterable[bytes]) -> str:
        if self._is_away:
            return ""
        try:
            cache, home = self._folder_at(self._cache.location), self._cache.home
            blocks = self._beating(data)
            return copies.save(cache, home, attempt.step, attempt.round, kind, sha256, blocks)
        except copies.FAULTS as error:
            self._is_away = is_transient_io(error)
            self._warning = f"some work is not kept in the cache {self._cache.path}: {error}"
            return ""

    def _fetch(self, copy: str, file: BinaryIO) -> None:
        if self._is_away:
            raise Damaged
        try:
            file.writelines(
                self._beating(copies.fetch(self._folder_at(self._cache.location), copy))
            )
        except Damaged as error:
            self._is_away = is_transient_io(error.__cause__ or error)
            raise

    def _read(self, name: str, output: int) -> Iterator[bytes]:
        with self._folder_at(self._outputs[output].location).open(name) as file:
            yield from copies.blocks_of(file)

    def _beating(self, blocks: Iterable[bytes]) -> Iterator[bytes]:
        for block in blocks:
            self._beat()
            yield block
