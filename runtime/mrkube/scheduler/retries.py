"""What a failure or a loss costs a task, when and where it runs again, and when the job ends.

A task ends its job only when it has failed on workers that can do other tasks, or on all there are.
"""

import re
from collections import Counter
from collections.abc import Iterable

from msgspec.structs import replace

from mrkube.model import Reason
from mrkube.model.attempt import Failure
from mrkube.model.job import Job
from mrkube.scheduler.health import Health
from mrkube.scheduler.limits import check_skipped
from mrkube.scheduler.scaling import Scaling
from mrkube.scheduler.tasks import Charge, Task, Tasks
from mrkube.scheduler.workers import Slot, Worker

# Workers die for many reasons. A task is taken for the cause only once it has been lost with its
# worker more often than this.
FREE_LOSSES = 3
# An attempt may fail only to have its bad records confirmed. A backup or a sick worker makes that
# happen more than once, so this many such failures cost nothing.
FREE_UNCONFIRMED = 3
# A worker that has failed this many tasks in a row gets no new ones until one of them is done.
MAX_FAILED_IN_A_ROW = 3
# How long a task waits for a worker on which it has not failed. A last attempt waits longer.
OTHER_WORKER_SECONDS = 0.25
# How long a last attempt waits for a free slot on such a worker, before it preempts an attempt.
PREEMPTION_SECONDS = 1
# How long a last attempt waits before the user is told.
OVERDUE_SECONDS = 5
LONGEST_BACKOFF_SECONDS = 60
# How long a task that would end its job waits for excluded workers, which may be unable to run it.
LAST_RESORT_SECONDS = 60


class Retries:
    def __init__(self, job: Job, health: Health, scaling: Scaling) -> None:
        self._limits = job.limits
        self._health = health
        self._scaling = scaling
        self._proven: set[str] = set()  # the workers that have finished a task of this job
        self._preempting: Task | None = None

    # What happens

    def note_success(self, task: Task, worker: Worker, has_skipped: bool) -> None:
        # The records were bad after all, so the workers that failed on them were not at fault.
        if has_skipped:
            task.charges = tuple(each for each in task.charges if not each.failure.suspects)
        self._proven.add(worker.id)
        task.tasks.failed_by.pop(worker.id, None)

    def forgive(self, tasks: Tasks, worker: Worker) -> None:
        """The worker is at fault, so what it has failed costs the tasks nothing."""
        for task in tasks.failed_by.pop(worker.id, ()):
            task.charges = tuple(
                charge._replace(counts=False) if charge.worker == worker.id else charge
                for charge in task.charges
            )

    def charge_failure(self, task: Task, worker: Worker, failure: Failure) -> Failure | None:
        """Counts a failed attempt against its task. Returns the job's failure, if the job ends."""
        tasks = task.tasks
        tasks.failed_attempts += 1
        if failure.reason.is_of_data:
            return failure
        unconfirmed = sum(bool(charge.failure.suspects) for charge in task.charges)
        is_free = (
            self._health.is_blamed(worker)
            or self._note_crash(task, failure)
            or (failure.suspects and unconfirmed < FREE_UNCONFIRMED)
        )
        task.charges += (
            Charge(worker.id, self._health.moment(), self._health.now, failure, not is_free),
        )
        task.failed_at, task.was_just_lost = self._health.now, False
        tasks.note_setback(task)
        self._scaling.note_failure(task)
        if is_free:
            # A batch that crashes is not skipped, but mapped a record at a time.
            skipped = sum(place.record > 0 for place in task.skip)
            return check_skipped(skipped, self._limits, failure.message)
        tasks.failed_by.setdefault(worker.id, {})[task] = failure
        return self._verdict(task) if self._ends_job(task) else None

    def charge_loss(self, task: Task, failure: Failure) -> Failure | None:
        task.losses += 1
        task.was_just_lost = True
        task.tasks.note_setback(task)
        if task.losses - FREE_LOSSES < self._limits.max_attempts:
            return None
        return Failure(failure.reason, f"{failure.message}\nThis happened {task.losses} times.")

    def delay_of(self, task: Task) -> float:
        """The backoff in seconds. With four attempts, a task outlasts a transient fault of 42 s."""
        if not (counted := self._counted(task)) or not counted[-1].failure.is_transient:
            return 0
        return _backoff(len(counted))

    def overdue(self, tasks: Tasks) -> Failure | None:
        """The latest failure of a task that has waited too long for a slot for its last attempt."""
        for task in tasks.retrying:
            if self._is_last_attempt(task) and self._waited(task) >= OVERDUE_SECONDS:
                return task.charges[-1].failure
        return None

    def is_backing_off(self, tasks: Tasks) -> bool:
        """Whether a backoff is all that keeps idle slots from work."""
        return not tasks.ready and any(self._waited(task) < 0 for task in tasks.retrying)

    # Where tasks go

    def takes_new_tasks(self, tasks: Tasks, worker: Worker) -> bool:
        failed = tasks.failed_by.get(worker.id, ())
        return sum(not task.done for task in failed) < MAX_FAILED_IN_A_ROW

    def choose_slot(self, task: Task, idle: Iterable[Slot]) -> Slot | None:
        """For a task that has failed, or has been lost. The slots may be an excluded worker's."""
        if (waited := self._waited(task)) < 0:
            return None
        if not (slots := list(idle)):
            return None
        untried, workers = self._untried(task), self._health.usable()
        if self._is_last_attempt(task) and (untried or self._scaling.lacks_workers()):
            workers = [w for w in self._for_last_attempt(task, untried) if self._is_due(task, w)]
            if untried and self._health.is_blamed(untried[0]):
                task.last_resort_at = min(task.last_resort_at, self._health.now)
        elif task.needs_other_worker and (len(workers) > 1 or self._scaling.lacks_workers()):
            workers = [worker for worker in workers if worker.id != task.charges[-1].worker]
        elif waited < OTHER_WORKER_SECONDS:
            workers = [worker for worker in workers if self.is_new_to(task, worker)] or workers
        # A worker that keeps dying is always among the newest, so only the oldest is considered.
        if task.losses >= FREE_LOSSES:
            workers = [
                w for w in workers[:1] if w.id in self._proven or not self._scaling.lacks_workers()
            ]
        slots = [slot for slot in slots if slot.worker in workers]
        return min(slots, key=lambda slot: not self.is_new_to(task, slot.worker), default=None)

    def _for_last_attempt(self, task: Task, untried: list[Worker]) -> list[Worker]:
        """The workers on which a task's last attempt may run.

        A worker that keeps dying comes back untried each time. So after repeated losses, a worker
        that has finished a task gets the next turn.
        """
        if task.losses < FREE_LOSSES or not task.was_just_lost:
            return untried
        workers = [*untried, *self._health.usable()]
        return [worker for worker in workers if worker.id in self._proven] or untried

    def _is_due(self, task: Task, worker: Worker) -> bool:
        """An excluded worker's failures do not delay the task, so it has a backoff of its own."""
        if not (self._health.is_blamed(worker) and (charges := task.charges_on(worker.id))):
            return True
        return self._health.now >= charges[-1].time + _backoff(len(charges))

    def may_back_up(self, task: Task, worker: Worker) -> bool:
        """A backup must not end the job, so none starts after repeated losses or in a backoff."""
        is_due = task.losses < FREE_LOSSES and self._waited(task) >= 0
        return is_due and self.is_new_to(task, worker)

    def is_new_to(self, task: Task, worker: Worker) -> bool:
        return not task.charges_on(worker.id)

    def choose_victim(self, tasks: Tasks, busy: Iterable[Slot]) -> Slot | None:
        """A busy slot to preempt for a task's last attempt.

        Without preemption, a plain bug would fail the job only once another worker's task had
        ended.
        """
        waiting = [
            task
            for task in tasks.retrying
            if self._is_last_attempt(task) and self._waited(task) >= PREEMPTION_SECONDS
            if task.charges[-1].failure.reason is not Reason.STORAGE_ERROR
        ]
        if (earlier := self._preempting) and earlier.tasks is tasks and not earlier.done:
            waiting = [task for task in waiting if task is earlier]
        for task in waiting[:1]:
            untried = [worker for worker in self._untried(task) if self._is_due(task, worker)]
            victims = [(s.work.started, s) for s in busy if s.work and s.worker in untried]
            if victims:
                self._preempting, task.failed_at = task, task.failed_at + self._waited(task)
                return max(victims, key=lambda victim: victim[0])[1]
        return None

    # Judging

    def _note_crash(self, task: Task, failure: Failure) -> bool:
        """Notes at which record the task crashed, and returns whether the crash costs no attempt.

        If bad records may be skipped, a second crash at the same record skips that record, and a
        crash counts only if the one before it was at another record.
        """
        if not (failure.place and self._limits.max_bad_records):
            return False
        if failure.place in task.skip:  # The attempt began before the record was skipped.
            return True
        if failure.place == task.suspect:
            task.skip, task.suspect = (*task.skip, failure.place), None
            return True
        cleared, task.suspect = task.suspect, failure.place
        return cleared is None

    def _failures(self, task: Task) -> int:
        return len(self._counted(task))

    def _counted(self, task: Task) -> list[Charge]:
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
            or self._health.has_succeeded_since(charge)
        ]

    def _limit(self, task: Task) -> int:
        return 1 if task.charges[-1].failure.reason.is_final else self._limits.max_attempts

    def _is_last_attempt(self, task: Task) -> bool:
        failures = self._failures(task)
        return failures > 0 and failures >= self._limit(task) - 1

    def _ends_job(self, task: Task) -> bool:
        proven = {charge.worker for charge in self._counted(task)} & self._proven
        if len(proven) >= self._limits.max_attempts:
            return True
        is_spent = self._failures(task) >= self._limit(task)
        return is_spent and not (self._untried(task) or self._scaling.lacks_workers())

    def _untried(self, task: Task) -> list[Worker]:
        """The workers, oldest first, that have yet to show that they too would fail in this way."""
        if not task.charges:
            return []
        kind, enough = _kind(task.charges[-1].failure), min(self._limit(task), MAX_FAILED_IN_A_ROW)
        # A worker that only asked to have bad records confirmed may yet finish the task.
        charges = [each for each in task.charges if each.counts or not each.failure.suspects]
        failures = Counter(charge.worker for charge in charges)
        tried = {charge.worker for charge in charges if _kind(charge.failure) == kind}
        tried.update(worker for worker in failures if failures[worker] >= self._limits.max_attempts)
        for worker, others in task.tasks.failed_by.items():
            if sum(_kind(failure) == kind for failure in others.values()) >= enough:
                tried.add(worker)
        untried = [worker for worker in self._health.usable() if worker.id not in tried]
        return untried or self._last_resorts(task)

    def _last_resorts(self, task: Task) -> list[Worker]:
        """The excluded workers that still get a try, since what ails them may not touch this task.

        Each gets one, or the usual number if its failures are transient.
        """
        if self._health.now >= task.last_resort_at + LAST_RESORT_SECONDS:
            return []
        return [
            worker
            for worker in filter(self._health.is_blamed, self._health.present())
            if len(charges := task.charges_on(worker.id)) < self._limits.max_attempts
            if all(charge.failure.is_transient for charge in charges)
        ]

    def _verdict(self, task: Task) -> Failure:
        """The job's failure. A sick worker may have failed last, and must not hide the cause."""
        workers = {worker.id: worker for worker in self._health.present()}
        counted = [charge for charge in task.charges if charge.counts]
        latest = {each.worker: each for each in counted if each.worker in workers}
        failure = max([counted[-1], *latest.values()], key=_relevance).failure
        lines = [failure.message]
        if len(counted) > 1 and not failure.reason.is_final:
            lines.append(f"The task failed {len(counted)} times.")
        others = {_kind(each.failure): each for each in latest.values()}
        others.pop(_kind(failure), None)
        lines += (f"On {workers[c.worker]}: {c.failure.summary}" for c in others.values())
        return replace(failure, message="\n".join(lines))

    def _waited(self, task: Task) -> float:
        """The seconds since the task's backoff ended, which are negative until then."""
        return self._health.now - task.failed_at - self.delay_of(task)


def _backoff(failures: int) -> float:
    return float(min(2 * 4 ** (failures - 1), LONGEST_BACKOFF_SECONDS))


def _relevance(charge: Charge) -> tuple[bool, bool, int]:
    """A worker on which the user's code has run knows more than one that could not start it."""
    reason = charge.failure.reason
    has_run = reason.is_of_user_code and not reason.is_invalid_job
    return has_run, not charge.failure.is_transient, charge.moment


def _kind(failure: Failure) -> tuple[Reason, bool]:
    """An outage on one worker says nothing of a lasting fault on another."""
    return failure.reason, failure.is_transient


def _normalised(failure: Failure) -> str:
    """The failure's summary without addresses, ids and times, which differ between attempts."""
    return re.sub(r"\w*\d\w*", "", failure.summary)
