"""Says how each job stands, from what the scheduler knows. It decides nothing."""

from collections.abc import Iterator

from msgspec.structs import replace

from mrkube.model import Reason
from mrkube.model.attempt import Failure, LiveProgress, Trouble
from mrkube.model.history import View
from mrkube.model.messages import (
    Estimate,
    JobStatus,
)
from mrkube.model.report import Report
from mrkube.scheduler.events import (
    Closed,
)
from mrkube.scheduler.health import Health
from mrkube.scheduler.job import ScheduledJob
from mrkube.scheduler.slots import Slots
from mrkube.scheduler.workers import Worker

# A standing coordinator runs jobs without end. Its queue has the earlier ones' statuses.
MAX_ENDED = 100


class Statuses:
    def __init__(
        self,
        jobs: dict[str, ScheduledJob],
        workers: dict[str, Worker],
        slots: Slots,
        health: Health,
    ) -> None:
        self._jobs = jobs
        self._workers = workers
        self._slots = slots
        self._health = health
        self._ended: dict[str, JobStatus] = {}

    def of(self, job: str) -> JobStatus | None:
        if not (found := self._jobs.get(job)):
            return self._ended.get(job)
        status = found.tracker.status(len(self._workers))
        slots = sum(len(worker.slots) for worker in self._workers.values())
        usage = replace(status.usage, slots=slots, idle_slots=len(self._slots.idle))
        trouble = self.trouble_of(found)
        estimate = self._estimate_for(found)
        return replace(
            status, trouble=trouble, demands=found.demands(), usage=usage, estimate=estimate
        )

    def view(self, job: str, outcome: Report | Failure | None = None) -> View:
        """The job as of the last event or, given an outcome, as it will be once it has closed."""
        view = (found := self._jobs[job]).tracker.view(
            len(self._workers), self._slots.date, outcome
        )
        if outcome:
            return view
        status = replace(view.status, estimate=self._estimate_for(found))
        return replace(
            view,
            status=status,
            live_progress=tuple(report for report, _ in self._live_progress(found)),
        )

    def note_slots(self, job: ScheduledJob) -> None:
        """Slots that wait for storage or a backoff say nothing of a job's pace, or of its skew."""
        assert job.stage
        trouble, idle = self.trouble_of(job), len(self._slots.idle)
        slots = idle + sum(map(len, self._slots.busy.values()))
        is_storage_away = trouble and trouble.reason is Reason.STORAGE_UNAVAILABLE
        if is_storage_away or job.retries.is_backing_off(job.stage.current_tasks()):
            slots = idle = 0
        job.tracker.timekeeper.note_slots(slots, idle, self._slots.date)

    def note_closed(self, job: ScheduledJob, event: Closed) -> None:
        # A stopped job no longer waits for storage, so it may close with a storage error. The
        # reason why it was stopped is reported instead.
        outcome = event.outcome if isinstance(event.outcome, Report) else job.stop_reason
        ended_at = job.tracker.ended_at(event.outcome, self._slots.date)
        if event.is_unchanged:
            job.notify("nothing has changed, so the output is left as it is")
            job.tracker.stage = None
        status = job.tracker.status(len(self._workers), outcome or event.outcome)
        self._ended[event.job] = replace(status, page=event.page, ended_at=ended_at)
        if len(self._ended) > MAX_ENDED:
            del self._ended[next(iter(self._ended))]

    def trouble_of(self, job: ScheduledJob) -> Trouble | None:
        if job.outage:
            return Trouble(Reason.STORAGE_UNAVAILABLE, job.outage)
        troubles = (slot.work and slot.work.trouble for slot in self._slots.of_job(job))
        return next(filter(None, troubles), None) or self._health.trouble()

    def _live_progress(self, job: ScheduledJob) -> Iterator[tuple[LiveProgress, float]]:
        """For each task, the progress report and the age of the attempt that has come furthest."""
        for slots in self._slots.busy.values():
            works = (s.work for s in slots if s.work and s.work.attempt.job == job.job.id)
            reports = [
                (work.live_progress, self._health.now - work.started)
                for work in works
                if work.live_progress
            ]
            yield from sorted(reports, key=lambda each: each[0].share)[-1:]

    def _estimate_for(self, job: ScheduledJob) -> Estimate | None:
        running = [(report.share, age) for report, age in self._live_progress(job)]
        return job.tracker.timekeeper.estimate(running, self._slots.date)
