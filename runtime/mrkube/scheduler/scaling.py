"""How many workers a job can use, and which of them it can spare.

This applies only to a job with pods of its own, which tells the operator what to start and stop. A
worker is released only once its buckets are in storage, however long copying them takes.
"""

import math
from collections.abc import Iterator

from mrkube.model import Reason
from mrkube.model.job import Job
from mrkube.model.pools import Demand, Placement
from mrkube.scheduler.health import Health
from mrkube.scheduler.stage import Stage
from mrkube.scheduler.tasks import Task
from mrkube.scheduler.workers import Worker

# How long a worker stays after the tasks last needed it.
IDLE_SECONDS = 3
# If released workers are needed again within this time, and that happens twice, idle workers are
# kept for longer.
RETURN_SECONDS = 30
LONGEST_IDLE_SECONDS = 120
# Copying buckets may cost more than keeping their worker. So a worker first idles for as long as
# the copy would take at this rate.
HANDOVER_BYTES_A_SECOND = 50 << 20
# A task that fails is tried on so many workers, if the job may have them.
WORKERS_TO_CONFIRM = 3
# Once a retry has run for this long, no spare worker is kept for the attempt after it.
RETRY_SECONDS = 60
# How long a failing task waits for a worker that the job should have, before it ends the job.
MISSING_WORKER_SECONDS = 60
MISSING_POD_SECONDS = 300  # A pod may have to wait for a new node, and for its image.


class Scaling:
    def __init__(self, job: Job, health: Health) -> None:
        self._job = job
        self._health = health
        self.bounds = 0, 0  # the fewest and the most workers
        self._stage: Stage | None = None
        self._placement: Placement | None = None  # of the latest stage
        self._idle_seconds: float = IDLE_SECONDS
        self._needs: dict[tuple[int, int], float] = {}  # when a pool last needed so many workers
        self._needed = 0
        self._spare_since: dict[Worker, float] = {}
        self._failing: dict[Task, None] = {}
        self._recalled: set[int] = set()  # the pools whose workers have been called back
        self._expected = 0
        self._expected_since = health.now
        self._unreached = 0  # a number of workers that was waited for, and not reached

    def enter(self, stage: Stage | None) -> None:
        self._stage = stage
        self._failing.clear()
        self._spare_since.clear()
        if stage and (placement := self._job.placement_of(stage.node.step.name)):
            if placement is not self._placement:
                self.bounds = placement.least, placement.most
                self._unreached = 0
            self._placement, self._health.pool = placement, placement.worker.pool
        self._needed = 0

    def note_failure(self, task: Task) -> None:
        if self._placement:
            self._failing[task] = None
            self._measure()

    def note_departure(self) -> None:
        """Call this while the worker is still among those that are present."""
        if not self._placement:  # Whoever started the worker will presumably start another.
            self._expected = max(self._expected, len(self._health.present()))

    def lacks_workers(self) -> bool:
        health = self._health
        grace = MISSING_POD_SECONDS if self._placement else MISSING_WORKER_SECONDS
        since = max(self._expected_since, health.changed_at)
        return health.now < since + grace and len(health.present()) < self._expected

    def admits(self, worker: Worker) -> bool:
        """Enforces a step's own `workers` while workers of the previous step are still there."""
        if not (self._placement and self._placement.is_limited) or worker.is_busy:
            return True
        return sum(each.is_busy for each in self._health.present()) < self._placement.most

    def tick(self) -> Iterator[Worker]:
        """Yields the workers that are now to hand their buckets over."""
        if not (self._placement and self._stage):
            return
        self._measure()
        now, outputs, pool = self._health.now, self._stage.outputs, self._health.pool
        spare = self._ranked(pool)[max(self._peak(pool), self.bounds[0]) :]
        holders = [worker for worker in spare if outputs.holds(worker) and not worker.is_busy]
        self._spare_since = {worker: self._spare_since.get(worker, now) for worker in holders}
        for worker, since in self._spare_since.items():
            is_due = now >= since + outputs.bytes_of(worker) / HANDOVER_BYTES_A_SECOND
            if is_due and worker not in outputs.retiring:
                outputs.retiring[worker] = True
                yield worker

    def demands(self, awaited: int) -> tuple[Demand, ...]:
        """`awaited` workers have yet to report what they hold. Until then, none is released."""
        if not self._placement:
            return ()
        demands = []
        for pool in dict.fromkeys(each.worker.pool for each in self._job.placements):
            ranked = self._ranked(pool)
            needed = self._count_needed() if pool == self._health.pool else 0
            retained = max(needed, self._peak(pool), sum(map(self._is_in_use, ranked)))
            if awaited:
                needed, retained = min(needed, 1), len(ranked) + awaited
            keep = tuple(worker.pod for worker in ranked[: max(retained, self.bounds[0])])
            demands.append(Demand(pool, needed, retained, keep))
        return tuple(demands)

    def _measure(self) -> None:
        now, needed, (least, most) = self._health.now, self._count_needed(), self.bounds
        expected = max(least, min(needed, most))
        if (present := len(self._health.present())) >= self._unreached:
            self._unreached = 0
        if present < self._expected and not self.lacks_workers():
            self._unreached = max(self._unreached, self._expected)
        if expected > max(self._expected, self._unreached):
            self._expected_since = now
        if needed > self._needed and expected > present:
            self._note_recall(expected)
        self._needed, self._expected = needed, expected
        horizon = now - self._idle_seconds - RETURN_SECONDS
        self._needs = {need: at for need, at in self._needs.items() if at > horizon}
        self._needs[self._health.pool, needed] = now
        self._failing = {task: None for task in self._failing if not task.done}

    def _note_recall(self, count: int) -> None:
        """Workers that come and go in each round of a loop would cost more than they save."""
        pool = self._health.pool
        moments = [at for (of, needed), at in self._needs.items() if of == pool and needed >= count]
        if moments and not self._is_recent(last := max(moments)):
            if pool in self._recalled:
                self._idle_seconds = min(2 * (self._health.now - last), LONGEST_IDLE_SECONDS)
            self._recalled.add(pool)

    def _count_needed(self) -> int:
        if not (self._stage and self._placement):
            return 0
        present, tasks = self._health.present(), self._stage.current_tasks()
        attempts = len(tasks.all) - tasks.done
        # Memory may leave a worker fewer slots than the manifest promises.
        capacity = present[0].capacity if present else self._placement.worker
        needed = math.ceil(attempts / capacity.slots_for(self._stage.node.step.cpus_per_task))
        if self._job.limits.backups and any(map(_has_stalled, present)):
            needed += 1
        suspects = sum(map(self._health.is_suspect, present))
        if len(present) - suspects < needed:
            needed += suspects
        return max(needed, self._needed_to_confirm_failures())

    def _needed_to_confirm_failures(self) -> int:
        """A failure is believed only once other workers have had it too."""
        doubted = (
            task
            for task in self._failing
            if task.charges
            if not task.attempts or self._health.now < task.charges[-1].time + RETRY_SECONDS
        )
        tried = (len({charge.worker for charge in task.charges}) for task in doubted)
        return min(max(tried, default=-1) + 1, WORKERS_TO_CONFIRM)

    def _peak(self, pool: int) -> int:
        needs = self._needs.items()
        return max((n for (of, n), at in needs if of == pool and self._is_recent(at)), default=0)

    def _is_recent(self, moment: float) -> bool:
        return self._health.now < moment + self._idle_seconds

    def _is_in_use(self, worker: Worker) -> bool:
        return worker.is_busy or bool(self._stage and self._stage.outputs.holds(worker))

    def _ranked(self, pool: int) -> list[Worker]:
        """The pool's workers, the most valuable first."""

        def value(worker: Worker) -> tuple[bool, bool, bool, int]:
            held = self._stage.outputs.bytes_of(worker) if self._stage else 0
            is_healthy = not self._health.is_suspect(worker)
            return worker.is_busy, self._is_in_use(worker), is_healthy, held

        return sorted(self._health.present(pool), key=value, reverse=True)


def _has_stalled(worker: Worker) -> bool:
    troubles = (slot.work.trouble for slot in worker.slots.values() if slot.work)
    return any(trouble and trouble.reason is Reason.STALLED for trouble in troubles)
