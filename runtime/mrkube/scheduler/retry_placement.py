"""Where a task runs again after a failure or a loss, and which attempt makes way for it."""

from collections.abc import Iterable

from mrkube.model import Reason
from mrkube.scheduler.health import Health
from mrkube.scheduler.retries import Retries
from mrkube.scheduler.retry_budget import FREE_LOSSES, MAX_FAILED_IN_A_ROW, RetryBudget
from mrkube.scheduler.scaling import Scaling
from mrkube.scheduler.tasks import Task, Tasks
from mrkube.scheduler.workers import Slot, Worker

# How long a task waits for a worker on which it has not failed. A last attempt waits longer.
OTHER_WORKER_SECONDS = 0.25
# How long a last attempt waits for a free slot on such a worker, before it preempts an attempt.
PREEMPTION_SECONDS = 1


class RetryPlacement:
    def __init__(self, retries: Retries, health: Health, scaling: Scaling) -> None:
        self._retries = retries
        self._health = health
        self._scaling = scaling
        self._preempting: Task | None = None  # the task for which an attempt last made way
        self._preempted_at = 0.0

    def takes_new_tasks(self, tasks: Tasks, worker: Worker) -> bool:
        failed = tasks.failed_by.get(worker.id, ())
        return sum(not task.done for task in failed) < MAX_FAILED_IN_A_ROW

    def choose_slot(self, task: Task, idle: Iterable[Slot]) -> Slot | None:
        """For a task that has failed, or has been lost. The slots may be an excluded worker's."""
        budget = self._retries.budget_of(task)
        if budget.waited < 0:
            return None
        # The wait for excluded workers begins only now, when the task could run on another.
        if budget.is_last_attempt and any(map(self._health.is_blamed, budget.untried())):
            task.last_resort_at = min(task.last_resort_at, self._health.now)
        workers = self._candidates(task, budget)
        # A worker that keeps dying is always among the newest, so only the oldest is considered.
        if task.losses >= FREE_LOSSES:
            may_wait = self._scaling.lacks_workers()
            workers = [w for w in workers[:1] if w.id in self._retries.proven or not may_wait]
        slots = [slot for slot in idle if slot.worker in workers]
        return min(slots, key=lambda slot: task.has_failed_on(slot.worker.id), default=None)

    def may_back_up(self, task: Task, worker: Worker) -> bool:
        """A backup must not end the job, so none starts after repeated losses or in a backoff."""
        is_due = task.losses < FREE_LOSSES and self._retries.budget_of(task).waited >= 0
        return is_due and not task.has_failed_on(worker.id)

    def choose_victim(self, tasks: Tasks, busy: Iterable[Slot]) -> Slot | None:
        """A busy slot to preempt for a task's last attempt.

        Without preemption, a plain bug would fail the job only once another worker's task had
        ended.
        """
        waiting = [task for task in tasks.retrying if self._may_preempt(task)]
        # One task at a time preempts, and it leaves its victim's slot time to come free.
        if (earlier := self._preempting) and earlier.tasks is tasks and not earlier.done:
            is_due = self._health.now >= self._preempted_at + PREEMPTION_SECONDS
            waiting = [earlier] if is_due and earlier in waiting else []
        if not waiting:
            return None
        budget = self._retries.budget_of(waiting[0])
        untried = list(filter(budget.is_due_on, budget.untried()))
        started = {slot: slot.work.started for slot in busy if slot.work and slot.worker in untried}
        if not started:
            return None
        self._preempting, self._preempted_at = waiting[0], self._health.now
        return max(started, key=started.__getitem__)

    def _may_preempt(self, task: Task) -> bool:
        budget = self._retries.budget_of(task)
        return (
            budget.is_last_attempt
            and budget.waited >= PREEMPTION_SECONDS
            and task.charges[-1].failure.reason is not Reason.STORAGE_ERROR
        )

    def _candidates(self, task: Task, budget: RetryBudget) -> list[Worker]:
        """The workers that may have the task now, oldest first. With none, it waits for one."""
        usable, more_may_come = self._health.usable(), self._scaling.lacks_workers()
        if budget.is_last_attempt and ((untried := budget.untried()) or more_may_come):
            return list(filter(budget.is_due_on, self._for_last_attempt(task, untried)))
        if task.needs_other_worker and (len(usable) > 1 or more_may_come):
            return [worker for worker in usable if worker.id != task.charges[-1].worker]
        if budget.waited < OTHER_WORKER_SECONDS:
            return [worker for worker in usable if not task.has_failed_on(worker.id)] or usable
        return usable

    def _for_last_attempt(self, task: Task, untried: list[Worker]) -> list[Worker]:
        """The workers on which a task's last attempt may run.

        A worker that keeps dying comes back untried each time. So after repeated losses, a worker
        that has finished a task gets the next turn.
        """
        if task.losses < FREE_LOSSES or not task.was_just_lost:
            return untried
        workers = [*untried, *self._health.usable()]
        return [worker for worker in workers if worker.id in self._retries.proven] or untried
