"""The runs that a reduce has fetched: in memory up to a budget, and in a scratch file beyond it."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import starmap
from typing import BinaryIO, NamedTuple

from mrkube.kernel import DamagedRun, Merger, Receiver, Runs
from mrkube.model.attempt import Source
from mrkube.shuffle.failures import FetchFailed

WINDOW_BYTES = 32 << 10
# A merge holds a window on each run that is on disk, and its current key.
MERGE_BYTES = 16 << 20


class _Run(NamedTuple):
    place: bytes | tuple[int, int, int]
    longest_key: int

    @property
    def merge_bytes(self) -> int:
        return 0 if isinstance(self.place, bytes) else max(WINDOW_BYTES, self.longest_key)


class Inbox:
    def __init__(self, sources: Sequence[Source], budget: int, scratch: BinaryIO) -> None:
        self._scratch = scratch
        self._runs = Runs(budget, scratch.fileno())
        self._sources = {source.name: source for source in sources}
        self._receivers = {source.name: Receiver(self._runs, source.only) for source in sources}

    def size_from(self, source: Source) -> int:
        return self._receivers[source.name].size

    def receive(self, source: str, data: bytes) -> None:
        """Takes the next bytes from the source of this name."""
        with self._from(source) as receiver:
            receiver.add(data)

    def merger(self) -> Merger:
        for source in self._sources:
            with self._from(source) as receiver:
                receiver.close()
        places, longest_keys = self._runs.take_all()
        if self._runs.scratch_size:
            runs = list(starmap(_Run, zip(places, longest_keys, strict=True)))
            del places
            while len(batches := _batches(runs)) > 1:
                runs = [self._merge_to_disk(batch) for batch in batches]
            places = [run.place for run in runs]
        return Merger(places, WINDOW_BYTES)

    @contextmanager
    def _from(self, source: str) -> Iterator[Receiver]:
        try:
            yield self._receivers[source]
        except DamagedRun as error:
            raise FetchFailed(self._sources[source], error, error.map) from None

    def _merge_to_disk(self, runs: list[_Run]) -> _Run:
        start = self._scratch.seek(0, os.SEEK_END)
        Merger([run.place for run in runs], WINDOW_BYTES).write_to(self._scratch.write)
        self._scratch.flush()
        extent = self._scratch.fileno(), start, self._scratch.tell() - start
        return _Run(extent, max(run.longest_key for run in runs))


def _batches(runs: list[_Run]) -> list[list[_Run]]:
    """Groups neighbouring runs to merge at once: at least two, so that each pass leaves fewer."""
    batches: list[list[_Run]] = [[]]
    held = 0
    for run in runs:
        if len(batches[-1]) >= 2 and held + run.merge_bytes > MERGE_BYTES:
            batches.append([])
            held = 0
        batches[-1].append(run)
        held += run.merge_bytes
    return batches
