"""What a task's failures so far leave it: how many attempts, how soon, and on which workers."""

import math
import re
from collections import Counter

from mrkube.model.attempt import Failure
from mrkube.scheduler.health import Health
from mrkube.scheduler.tasks import Charge, Task
from mrkube.scheduler.workers import Worker

# Workers die for many reasons. A task is taken for the cause only once it has been lost with its
# worker more often than this.
FREE_LOSSES = 3
# A worker that has failed this many tasks in a row gets no new ones until one of them is done.
MAX_FAILED_IN_A_ROW = 3
LONGEST_BACKOFF_SECONDS = 60
# How long a task that would end its job waits for excluded workers, which may be unable to run it.
LAST_RESORT_SECONDS = 60


class RetryBudget:
    """A view of one task at one moment. It changes nothing, so make a new one after each event."""

    def __init__(self, task: Task, max_attempts: int, health: Health) -> None:
        self._task = task
        self._max_attempts = max_attempts
        self._health = health
        self.counted = _counted(task, health)
        is_final = task.charges and task.charges[-1].failure.reason.is_final
        self._limit = 1 if is_final else max_attempts

    @property
    def is_last_attempt(self) -> bool:
        """Whether the task has failed, and may end its job if it fails once more."""
        return len(self.counted) >= max(1, self._limit - 1)

    @property
    def is_spent(self) -> bool:
        return len(self.counted) >= self._limit

    @property
    def backoff(self) -> float:
        """In seconds. With four attempts, a task outlasts a transient fault of 42 s."""
        is_transient = self.counted and self.counted[-1].failure.is_transient
        return _backoff(len(self.counted)) if is_transient else 0

    @property
    def waited(self) -> float:
        """The seconds since the backoff ended, which are negative until then."""
        if not (charges := self._task.charges):
            return math.inf
        return self._health.now - charges[-1].time - self.backoff

    def is_due_on(self, worker: Worker) -> bool:
        """An excluded worker's failures do not delay the task, so it has a backoff of its own."""
        if not (self._health.is_blamed(worker) and (charges := self._task.charges_on(worker.id))):
            return True
        return self._health.now >= charges[-1].time + _backoff(len(charges))

    def untried(self) -> list[Worker]:
        """The workers, oldest first, that have yet to show that they too would fail in this way."""
        if not self._task.charges:
            return []
        tried = self._tried()
        return [w for w in self._health.usable() if w.id not in tried] or self._last_resorts()

    def _tried(self) -> set[str]:
        task = self._task
        kind = task.charges[-1].failure.kind
        # A worker that only asked to have bad records confirmed may yet finish the task.
        charges = [each for each in task.charges if each.counts or not each.failure.suspects]
        tried = {charge.worker for charge in charges if charge.failure.kind == kind}
        failures = Counter(charge.worker for charge in charges)
        tried.update(worker for worker in failures if failures[worker] >= self._max_attempts)
        # A worker that fails other tasks in this way need not be shown this one.
        enough = min(self._limit, MAX_FAILED_IN_A_ROW)
        for worker, others in task.tasks.failed_by.items():
            if sum(failure.kind == kind for failure in others.values()) >= enough:
                tried.add(worker)
        return tried

    def _last_resorts(self) -> list[Worker]:
        """The excluded workers that still get a try, since what ails them may not touch this task.

        Each gets one, or the usual number if its failures are transient.
        """
        if self._health.now >= self._task.last_resort_at + LAST_RESORT_SECONDS:
            return []
        return [
            worker
            for worker in filter(self._health.is_blamed, self._health.present())
            if len(charges := self._task.charges_on(worker.id)) < self._max_attempts
            if all(charge.failure.is_transient for charge in charges)
        ]


def _counted(task: Task, health: Health) -> list[Charge]:
    """The failures that count towards the task's limit.

    Another worker's failure counts only if it resembles the latest one, or if that worker has
    succeeded since, which shows that the worker was not at fault.
    """
    if not task.charges or not (latest := task.charges[-1]).counts:
        return []
    return [
        charge
        for charge in task.charges
        if charge.counts and charge.failure.is_transient == latest.failure.is_transient
        if charge.worker == latest.worker
        or _normalised(charge.failure) == _normalised(latest.failure)
        or health.has_succeeded_since(charge)
    ]


def _backoff(failures: int) -> float:
    return float(min(2 * 4 ** (failures - 1), LONGEST_BACKOFF_SECONDS))


def _normalised(failure: Failure) -> str:
    """The failure's summary without addresses, ids and times, which differ between attempts."""
    return re.sub(r"\w*\d\w*", "", failure.summary)
