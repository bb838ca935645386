"""What a failure or a loss costs a task, and when it ends the job.

A task ends its job only when it has failed on workers that can do other tasks, or on all there are.
"""

from msgspec.structs import replace

from mrkube.model.attempt import Failure
from mrkube.model.job import Job
from mrkube.scheduler.health import Health
from mrkube.scheduler.limits import check_skipped
from mrkube.scheduler.retry_budget import FREE_LOSSES, RetryBudget
from mrkube.scheduler.scaling import Scaling
from mrkube.scheduler.tasks import Charge, Task, Tasks
from mrkube.scheduler.workers import Worker

# An attempt may fail only to have its bad records confirmed. A backup or a sick worker makes that
# happen more than once, so this many such failures cost nothing.
FREE_UNCONFIRMED = 3
# How long a last attempt waits before the user is told.
OVERDUE_SECONDS = 5


class Retries:
    def __init__(self, job: Job, health: Health, scaling: Scaling) -> None:
        self._limits = job.limits
        self._health = health
        self._scaling = scaling
        self.proven: set[str] = set()  # the workers that have finished a task of this job

    def budget_of(self, task: Task) -> RetryBudget:
        return RetryBudget(task, self._limits.max_attempts, self._health)

    def note_success(self, task: Task, worker: Worker, has_skipped: bool) -> None:
        # The records were bad after all, so the workers that failed on them were not at fault.
        if has_skipped:
            task.charges = tuple(each for each in task.charges if not each.failure.suspects)
        self.proven.add(worker.id)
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
        task.was_just_lost = False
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

    def overdue(self, tasks: Tasks) -> Failure | None:
        """The latest failure of a task that has waited too long for a slot for its last attempt."""
        for budget in map(self.budget_of, tasks.retrying):
            if budget.is_last_attempt and budget.waited >= OVERDUE_SECONDS:
                return budget.counted[-1].failure
        return None

    def is_backing_off(self, tasks: Tasks) -> bool:
        """Whether a backoff is all that keeps idle slots from work."""
        return not tasks.ready and any(self.budget_of(task).waited < 0 for task in tasks.retrying)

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

    def _ends_job(self, task: Task) -> bool:
        budget = self.budget_of(task)
        proven = {charge.worker for charge in budget.counted} & self.proven
        if len(proven) >= self._limits.max_attempts:
            return True
        return budget.is_spent and not (budget.untried() or self._scaling.lacks_workers())

    def _verdict(self, task: Task) -> Failure:
        """The job's failure. A sick worker may have failed last, and must not hide the cause."""
        workers = {worker.id: worker for worker in self._health.present()}
        counted = [charge for charge in task.charges if charge.counts]
        latest = {each.worker: each for each in counted if each.worker in workers}
        failure = max([counted[-1], *latest.values()], key=_relevance).failure
        lines = [failure.message]
        if len(counted) > 1 and not failure.reason.is_final:
            lines.append(f"The task failed {len(counted)} times.")
        others = {each.failure.kind: each for each in latest.values()}
        others.pop(failure.kind, None)
        lines += (f"On {workers[c.worker]}: {c.failure.summary}" for c in others.values())
        return replace(failure, message="\n".join(lines))


def _relevance(charge: Charge) -> tuple[bool, bool, int]:
    """A worker on which the user's code has run knows more than one that could not start it."""
    reason = charge.failure.reason
    has_run = reason.is_of_user_code and not reason.is_invalid_job
    return has_run, not charge.failure.is_transient, charge.moment
