"""The runs that a reduce has fetched: in memory up to a budget, and in a scratch file beyond it."""

import os
from dataclasses import dataclass, field
from typing import BinaryIO

from zlib_ng.zlib_ng import crc32

from mrkube.kernel import Merger
from mrkube.model.messages import Chunk, Slice
from mrkube.shuffle.blob import Damaged

WINDOW_BYTES = 32 << 10
# With their windows, this many runs on disk take 16 MiB to merge.
MAX_FAN_IN = 512

Run = bytes | tuple[int, int, int]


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
        self._runs: dict[tuple[int, int], Run] = {}
        self.size = 0

    def receive(self, chunk: Chunk) -> None:
        at = 0
        for slice in chunk.slices:
            self._receive_slice(slice, chunk.data[at : at + slice.length])
            at += slice.length
        self.size += at

    def merger(self) -> Merger:
        for map, _ in self._arriving:
            raise Damaged(map, "a run ends early")
        # By map, then spill: ties go to the earlier run, so a key's values come in input order.
        runs = [run for _, run in sorted(self._runs.items())]
        self._runs.clear()
        while sum(isinstance(run, tuple) for run in runs) > MAX_FAN_IN:
            starts = range(0, len(runs), MAX_FAN_IN)
            runs = [self._merge_to_disk(runs[start : start + MAX_FAN_IN]) for start in starts]
        return Merger(runs, WINDOW_BYTES)

    def _receive_slice(self, slice: Slice, data: bytes) -> None:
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
            self._runs[key] = b"".join(run.pieces)
        else:
            self._runs[key] = self._extent(run.offset, run.size)

    def _make_room(self, size: int) -> _Arriving:
        if 2 * size <= self._free:  # joining its pieces holds it twice for a moment
            self._free -= size
            return _Arriving(None)
        self._scratch_size += size
        return _Arriving(self._scratch_size - size)

    def _merge_to_disk(self, runs: list[Run]) -> Run:
        start = self._scratch.seek(0, os.SEEK_END)
        Merger(runs, WINDOW_BYTES).write_to(self._scratch.write)
        return self._extent(start, self._scratch.tell() - start)

    def _extent(self, offset: int, size: int) -> Run:
        self._scratch.flush()
        return self._scratch.fileno(), offset, size
