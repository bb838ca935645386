"""Where a step's finished map outputs are."""

from collections import Counter, defaultdict
from collections.abc import Callable
from hashlib import blake2b

from mrkube.model.attempt import Assignment, Kind, MapOutput, Source, Tally, add_up, bundle_name
from mrkube.model.messages import Holding
from mrkube.scheduler.workers import Worker

# A worker, or the name of a bundle in storage.
Holder = Worker | str


class MapOutputs:
    def __init__(self, stage: str, step: str, count_skipped: Callable[[Tally], int]) -> None:
        self._stage = stage
        self._step = step
        self._count_skipped = count_skipped
        self._outputs: dict[int, tuple[MapOutput, Holder]] = {}
        self._held: defaultdict[Holder, set[int]] = defaultdict(set)
        self._bytes: Counter[Holder] = Counter()
        self._sources: tuple[Source, ...] | None = None
        self._changed: dict[Worker, None] = {}  # the workers whose holdings need a new name
        self._holdings: dict[Worker, Holding] = {}
        # The workers that have yet to index their holdings, and when each was asked.
        self.indexing: dict[Worker, float] = {}
        # By worker, the deadline for handing its outputs over, if they cannot be fetched or
        # indexed.
        self.handovers: dict[Worker, float] = {}
        # The workers that were asked to hand over only so that they can be released, and whether
        # each is still copying. Nothing is lost if such a handover fails, or takes long.
        self.retiring: dict[Worker, bool] = {}
        self.handed_over: set[str] = set()  # the workers whose outputs count only in bundles
        self.skipped = 0
        self.counters: Counter[str] = Counter()

    def digest(self, index: int) -> int:
        return self._outputs[index][0].digest

    def add(self, output: MapOutput, holder: Holder) -> None:
        self._outputs[output.index] = output, holder
        self._held[holder].add(output.index)
        self._bytes[holder] += self._size_of(output)
        self._note_change(holder)
        self.skipped += self._count_skipped(output.tally)
        self.counters.update(output.tally.counters)

    def remove(self, index: int) -> None:
        output, holder = self._outputs.pop(index)
        self._held[holder].remove(index)
        self._bytes[holder] -= self._size_of(output)
        if not self._held[holder]:
            del self._held[holder], self._bytes[holder]
        self._note_change(holder)
        self.skipped -= self._count_skipped(output.tally)
        self.counters.subtract(output.tally.counters)

    def held_by(self, holder: Holder) -> list[int]:
        return sorted(self._held.get(holder, ()))

    def holds(self, worker: Worker) -> bool:
        return worker in self._held

    def is_handing_over(self, worker: Worker) -> bool:
        return worker in self.handovers or self.retiring.get(worker, False)

    def bytes_of(self, worker: Worker) -> int:
        return self._bytes[worker]

    def holder_of(self, index: int) -> Holder:
        return self._outputs[index][1]

    def shuffle_digest(self) -> str:
        """A digest of all map outputs. A map that runs again may give a different output."""
        digests = b"".join(self.digest(index).to_bytes(8) for index in range(len(self._outputs)))
        return blake2b(digests, digest_size=16).hexdigest()

    def tally(self) -> Tally:
        return add_up(self._outputs[index][0].tally for index in range(len(self._outputs)))

    def tallies(self) -> list[Tally]:
        return [output.tally for output, _ in self._outputs.values()]

    def copied(self) -> tuple[MapOutput, ...]:
        return tuple(output for output, _ in self._outputs.values() if output.copy)

    def are_as_given(self, reduce: Assignment | None) -> bool:
        """Whether no output has been lost, moved or made again since that reduce was assigned."""
        return reduce is not None and reduce.sources is self._sources

    def order_indexes(self, new_name: Callable[[], str], now: float) -> list[Worker]:
        """Call this while all maps are done. Returns the workers that have yet to be asked."""
        workers = [worker for worker in self._changed if self.holds(worker)]
        self._changed.clear()
        for worker in workers:
            maps = tuple(self.held_by(worker))
            digests = tuple(map(self.digest, maps))
            self._holdings[worker] = Holding(self._stage, new_name(), maps, digests)
            self.indexing[worker] = now
        return workers

    def unindexed(self, worker: Worker) -> Holding | None:
        return self._holdings[worker] if worker in self.indexing else None

    def sources(self) -> tuple[Source, ...]:
        """Shared by all reduces, so that state does not grow with maps times reduces."""
        if self._sources is None:
            self._sources = tuple(map(self._source_of, self._held))
        return self._sources

    def _source_of(self, holder: Holder) -> Source:
        if isinstance(holder, Worker):
            holding = self._holdings[holder]
            return Source(holder.id, holder.address, holding.name, holding.maps[0])
        maps = self.held_by(holder)
        is_whole = bundle_name(self._outputs[index][0] for index in maps) == holder
        return Source("", "", holder, maps[0], () if is_whole else tuple(maps))

    def _size_of(self, output: MapOutput) -> int:
        return output.tally.built_in(self._step, Kind.MAP, "output_bytes")

    def _note_change(self, holder: Holder) -> None:
        self._sources = None
        if isinstance(holder, Worker):
            self._changed[holder] = None
            self._holdings.pop(holder, None)
            self.indexing.pop(holder, None)
