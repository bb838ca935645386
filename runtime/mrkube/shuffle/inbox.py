"""The runs that a reduce has fetched: in memory up to a budget, and in a scratch file beyond it."""

import os
from dataclasses import dataclass, field
from typing import BinaryIO, NamedTuple

from zlib_ng.zlib_ng import crc32

from mrkube.kernel import Merger
from mrkube.model.messages import Slice
from mrkube.shuffle.blob import Damaged

WINDOW_BYTES = 32 << 10
# A merge holds a window on each run that is on disk, and its current key.
MERGE_BYTES = 16 << 20


class _Run(NamedTuple):
    place: bytes | tuple[int, int, int]
    longest_key: int

    @property
    def merge_bytes(self) -> int:
        return 0 if isinstance(self.place, bytes) else max(WINDOW_BYTES, self.longest_key)


@dataclass
class _Arriving:
    offset: int | None  # in the scratch file, if that is where it goes
    pieces: list[bytes] = field(default_factory=list)
    size: int = 0
    checksum: int = 0


class Inbox:
    def __init__(self, budget: int, scratch: BinaryIO) -> None:
        self._free = budget
        self._scratch = scratch
        self._scratch_size = 0
        self._arriving: dict[tuple[int, int], _Arriving] = {}
        self._runs: dict[tuple[int, int], _Run] = {}
        self.size = 0

    def receive(self, slice: Slice, data: bytes) -> None:
        self.size += len(data)
        key = slice.map, slice.run
        run = self._arriving.pop(key, None) or self._make_room(slice.run_size)
        if run.offset is None:
            run.pieces.append(data)
        else:
            self._scratch.seek(run.offset + run.size)
            self._scratch.write(data)
        run.size += len(data)
        run.checksum = crc32(data, run.checksum)
        if run.size < slice.run_size:
            self._arriving[key] = run
        elif (run.size, run.checksum) != (slice.run_size, slice.run_checksum):
            raise Damaged(slice.map, "a run fails its checksum")
        elif run.offset is None:
            self._runs[key] = _Run(b"".join(run.pieces), slice.longest_key)
        else:
            self._runs[key] = _Run(self._extent(run.offset, run.size), slice.longest_key)

    def merger(self) -> Merger:
        for map, _ in self._arriving:
            raise Damaged(map, "a run ends early")
        # By map, then spill: ties go to the earlier run, so a key's values come in input order.
        runs = [run for _, run in sorted(self._runs.items())]
        self._runs.clear()
        while len(batches := _batches(runs)) > 1:
            runs = [self._merge_to_disk(batch) for batch in batches]
        return Merger([run.place for run in runs], WINDOW_BYTES)

    def _make_room(self, size: int) -> _Arriving:
        if 2 * size <= self._free:  # joining its pieces holds it twice for a moment
            self._free -= size
            return _Arriving(None)
        self._scratch_size += size
        return _Arriving(self._scratch_size - size)

    def _merge_to_disk(self, runs: list[_Run]) -> _Run:
        start = self._scratch.seek(0, os.SEEK_END)
        Merger([run.place for run in runs], WINDOW_BYTES).write_to(self._scratch.write)
        longest_key = max(run.longest_key for run in runs)
        return _Run(self._extent(start, self._scratch.tell() - start), longest_key)

    def _extent(self, offset: int, size: int) -> tuple[int, int, int]:
        self._scratch.flush()
        return self._scratch.fileno(), offset, size


def _batches(runs: list[_Run]) -> list[list[_Run]]:
    """Neighbours that can be merged at once: at least two, so that each pass gets somewhere."""
    batches: list[list[_Run]] = [[]]
    held = 0
    for run in runs:
        if len(batches[-1]) >= 2 and held + run.merge_bytes > MERGE_BYTES:
            batches.append([])
            held = 0
        batches[-1].append(run)
        held += run.merge_bytes
    return batches
