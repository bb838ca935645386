"""What is done when a worker cannot fetch from a peer. Either may be at fault, or nobody."""

from collections.abc import Iterable, Mapping
from enum import Enum, auto

from mrkube.model.attempt import Source
from mrkube.scheduler.health import Health
from mrkube.scheduler.shuffle import MapOutputs
from mrkube.scheduler.workers import Worker

# After a first failure, the worker takes no reduce that needs the peer for this long.
PAUSE_SECONDS = 1
HANDOVER_SECONDS = 120
INDEXING_SECONDS = 60


class Remedy(Enum):
    RETRY = auto()
    HAND_OVER = auto()
    EXCLUDE = auto()  # Exclude the worker that could not fetch.


class Links:
    def __init__(self, workers: Mapping[str, Worker], health: Health) -> None:
        self._workers = workers
        self._health = health

    def can_fetch(self, worker: Worker, outputs: MapOutputs) -> bool:
        return not any(
            outputs.holds(peer := self._workers[name])
            and (peer in outputs.handovers or self._health.now < failed_at + PAUSE_SECONDS)
            for name, failed_at in worker.cannot_reach.items()
        )

    def note_failure(self, worker: Worker, peer: Worker, outputs: MapOutputs) -> Remedy:
        now = self._health.now
        is_lasting = now >= worker.cannot_reach.setdefault(peer.id, now) + PAUSE_SECONDS
        if not is_lasting or not outputs.holds(peer) or peer in outputs.handovers:
            return Remedy.RETRY
        others = [other for other in self._health.usable() if other is not worker]
        is_alone = others and not any(peer.id in other.cannot_reach for other in others)
        if is_alone and len(worker.cannot_reach) > 1 and peer is not worker:
            return Remedy.EXCLUDE
        outputs.handovers[peer] = now + HANDOVER_SECONDS
        return Remedy.HAND_OVER

    def note_unindexed(self, worker: Worker, outputs: MapOutputs, has_failed: bool) -> bool:
        """Returns whether the worker must hand its outputs over, which needs no local disk."""
        now = self._health.now
        is_late = now >= outputs.indexing[worker] + INDEXING_SECONDS
        if worker in outputs.handovers or not (has_failed or is_late):
            return False
        outputs.handovers[worker] = now + HANDOVER_SECONDS
        return True

    def note_success(self, worker: Worker, sources: Iterable[Source]) -> None:
        for source in sources if worker.cannot_reach else ():
            worker.cannot_reach.pop(source.worker, None)

    def forget(self, peer: Worker) -> None:
        for worker in self._workers.values():
            worker.cannot_reach.pop(peer.id, None)
