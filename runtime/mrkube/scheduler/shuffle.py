"""Where a step's finished map outputs are."""

from collections import Counter, defaultdict
from collections.abc import Callable
from hashlib import blake2b

from mrkube.model.attempt import Assignment, MapOutput, Source, Tally, add_up
from mrkube.scheduler.workers import Worker

# A worker, or the name of a bundle in storage.
Holder = Worker | str


class MapOutputs:
    def __init__(self, count_skipped: Callable[[Tally], int]) -> None:
        self._count_skipped = count_skipped
        self._outputs: dict[int, tuple[MapOutput, Holder]] = {}
        self._held: defaultdict[Holder, set[int]] = defaultdict(set)
        self._sources: tuple[Source, ...] | None = None
        # By worker, when its outputs must be in storage, since some peer cannot fetch them.
        self.handovers: dict[Worker, float] = {}
        self.handed_over: set[str] = set()  # the workers of which only bundles count
        self.skipped = 0
        self.counters: Counter[str] = Counter()

    def digest(self, index: int) -> int:
        return self._outputs[index][0].digest

    def add(self, output: MapOutput, holder: Holder) -> None:
        self._outputs[output.index] = output, holder
        self._held[holder].add(output.index)
        self._sources = None
        self.skipped += self._count_skipped(output.tally)
        self.counters.update(output.tally.counters)

    def remove(self, index: int) -> None:
        output, holder = self._outputs.pop(index)
        self._held[holder].remove(index)
        if not self._held[holder]:
            del self._held[holder]
        self._sources = None
        self.skipped -= self._count_skipped(output.tally)
        self.counters.subtract(output.tally.counters)

    def held_by(self, holder: Holder) -> list[int]:
        return sorted(self._held.get(holder, ()))

    def holds(self, worker: Worker) -> bool:
        return worker in self._held

    def holder_of(self, index: int) -> Holder:
        return self._outputs[index][1]

    def shuffle_digest(self) -> str:
        """Equal only for equal outputs. A map that runs again may well give another."""
        digests = b"".join(self.digest(index).to_bytes(8) for index in range(len(self._outputs)))
        return blake2b(digests, digest_size=16).hexdigest()

    def tally(self) -> Tally:
        return add_up(self._outputs[index][0].tally for index in range(len(self._outputs)))

    def are_as_given(self, reduce: Assignment | None) -> bool:
        """Whether none has been lost, moved or made again since that reduce was assigned."""
        return reduce is not None and reduce.sources is self._sources

    def sources(self) -> tuple[Source, ...]:
        """Shared by all reduces, so that state does not grow with maps times reduces."""
        if self._sources is None:
            self._sources = tuple(
                Source(
                    "" if isinstance(holder, str) else holder.id,
                    holder if isinstance(holder, str) else holder.address,
                    maps := tuple(sorted(held)),
                    tuple(map(self.digest, maps)),
                )
                for holder, held in self._held.items()
            )
        return self._sources
