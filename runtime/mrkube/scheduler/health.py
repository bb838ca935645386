"""Finds workers that fail tasks which others finish, and gives them no work for a while."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import count

from mrkube.model import Reason
from mrkube.model.attempt import Failure, Trouble
from mrkube.scheduler.tasks import Charge, Task
from mrkube.scheduler.workers import Worker

# Each exclusion lasts twice as long as the one before, and each success halves the next.
FIRST_EXCLUSION_SECONDS = 10
LONGEST_EXCLUSION_SECONDS = 300


@dataclass
class _WorkerHealth:
    """`succeeded` and `failed` come from `Health.moment`, and only tell the order of events."""

    succeeded: int = 0
    failed: int = 0
    streak: int = 0  # its failures since it last succeeded
    excluded_until: float | None = None  # This stays set until the worker succeeds again.
    exclusion_seconds: int = FIRST_EXCLUSION_SECONDS
    complaint: str = ""


class Health:
    def __init__(self, workers: Mapping[str, Worker]) -> None:
        self.now = 0.0
        self.changed_at = 0.0  # when a worker last came or went
        # Only this pool's workers get tasks. It changes only for a job with pods of its own.
        self.pool = 0
        self._workers = workers
        self._records: dict[str, _WorkerHealth] = {}
        self._moments = count(1)

    def moment(self) -> int:
        return next(self._moments)

    def note_arrival(self, worker: Worker) -> None:
        self._records[worker.id], self.changed_at = _WorkerHealth(), self.now

    def note_departure(self, worker: Worker) -> None:
        del self._records[worker.id]
        self.changed_at = self.now

    def present(self, pool: int | None = None) -> list[Worker]:
        pool = self.pool if pool is None else pool
        return [w for w in self._workers.values() if not w.leaving and w.capacity.pool == pool]

    def usable(self) -> list[Worker]:
        """The workers that are not suspect or, if all are suspect, all of them."""
        present = self.present()
        return [worker for worker in present if not self.is_suspect(worker)] or present

    def takes_work(self, worker: Worker) -> bool:
        if worker.capacity.pool != self.pool:
            return False
        until = self._records[worker.id].excluded_until
        return until is None or self.now >= until or worker in self.usable()

    def has_succeeded_since(self, charge: Charge) -> bool:
        record = self._records.get(charge.worker)
        return record is not None and record.succeeded > charge.moment

    def trouble(self) -> Trouble | None:
        for worker in filter(self.is_suspect, self.present()):
            return Trouble(Reason.WORKER_EXCLUDED, self._records[worker.id].complaint)
        return None

    def note_failure(self, worker: Worker, failure: Failure) -> str | None:
        """Returns a complaint, if the worker was being tried again and is now excluded anew."""
        record = self._records[worker.id]
        record.failed = self.moment()
        record.streak += 1
        return self.exclude(worker, failure) if self.is_blamed(worker) else None

    def note_success(self, worker: Worker, task: Task) -> Iterator[tuple[Worker, str]]:
        """Excludes workers that failed this task and still fail. Yields each with a complaint."""
        record = self._records[worker.id]
        record.succeeded, record.streak, record.excluded_until = self.moment(), 0, None
        record.exclusion_seconds = max(FIRST_EXCLUSION_SECONDS, record.exclusion_seconds // 2)
        for charge in {charge.worker: charge for charge in task.charges}.values():
            # If the successful worker has also failed since, the two may have met the same outage.
            if self._is_still_failing(charge) and record.failed < charge.moment:
                other = self._workers[charge.worker]
                if complaint := self.exclude(other, charge.failure):
                    yield other, complaint

    def exclude(self, worker: Worker, failure: Failure) -> str | None:
        """Returns the complaint, unless the worker is getting no work already."""
        record = self._records[worker.id]
        if record.excluded_until is not None and self.now < record.excluded_until:
            return None
        seconds = record.exclusion_seconds
        how = "where others do not" if record.excluded_until is None else "again"
        record.excluded_until = self.now + seconds
        record.exclusion_seconds = min(2 * seconds, LONGEST_EXCLUSION_SECONDS)
        record.complaint = (
            f"{worker} fails {how}, and gets no work for {seconds} s: {failure.summary}"
        )
        return record.complaint

    def is_blamed(self, worker: Worker) -> bool:
        return self.is_suspect(worker) and worker not in self.usable()

    def is_suspect(self, worker: Worker) -> bool:
        return self._records[worker.id].excluded_until is not None

    def _is_still_failing(self, charge: Charge) -> bool:
        """One failure of the user's code may be chance."""
        record = self._records.get(charge.worker)
        enough = 2 if charge.failure.reason.is_of_user_code or charge.failure.is_transient else 1
        return record is not None and record.succeeded < charge.moment and record.streak >= enough
