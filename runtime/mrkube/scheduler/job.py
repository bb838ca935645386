"""One job in the scheduler: its way through its steps, to publishing or to failure."""

from collections import deque
from collections.abc import Callable, Container
from itertools import count

from mrkube import __version__
from mrkube.model import Reason
from mrkube.model.attempt import (
    Attempt,
    Failure,
    MapOutput,
    Part,
    Sample,
    Tally,
    buckets_folder,
    parts_folder,
)
from mrkube.model.job import Job
from mrkube.model.ledger import Discharged, Enlisted, Entry, Ledger, Progressed
from mrkube.model.messages import JobStatus, Notice, Phase, Progress
from mrkube.model.report import Report
from mrkube.scheduler import retries
from mrkube.scheduler.events import (
    Abandon,
    Instruction,
    Log,
    Open,
    Opened,
    Publish,
    Record,
    Release,
)
from mrkube.scheduler.stage import Stage
from mrkube.scheduler.tasks import Task
from mrkube.scheduler.workers import Worker

# How long a restarted coordinator waits for the rest of a job's workers once the first is back.
REJOIN_SECONDS = 10
MAX_NOTICES = 20


class ScheduledJob:
    _ledger: Ledger
    _attempt_prefix: str

    def __init__(self, job: Job, emit: Callable[[Instruction], None]) -> None:
        self.job = job
        self._emit = emit
        self.opening = True
        self._on_probation = False
        self.stage: Stage | None = None  # while there is work to do
        # Whether attempts other than those of the task in hand may have become useless.
        self.changed_course = False
        self._shown: Stage | None = None
        self._awaited: set[str] = set()
        self._wait_until: float | None = None
        self._attempts = count(1)
        self._last_failure: Failure | None = None
        self._notices: deque[Notice] = deque(maxlen=MAX_NOTICES)

    def open(self, event: Opened) -> None:
        self.opening, self._on_probation = False, event.on_probation
        self._ledger, self._attempt_prefix = event.ledger, event.attempt_prefix
        if event.notice:
            self.notify(event.notice)
        self._enter_stage()
        self.await_workers()
        self._check_skipped(self._ledger.steps[0].tally())
        if self.stage and self.stage.done:
            self._leave_stage(self.stage)
        for output in event.stored:
            self.add_output(output, None)

    def first_ready(self) -> Task | None:
        # Starting at once would repeat what the workers that are still on their way back hold.
        return self.stage.first_ready() if self.stage and not self._awaited else None

    def task_of(self, attempt: Attempt) -> Task | None:
        return self.stage.task_of(attempt) if self.stage else None

    def unique_name(self) -> str:
        return f"{self._attempt_prefix}-{next(self._attempts)}"

    def enlist(self, worker: Worker) -> None:
        if self.stage and worker.id not in self._ledger.roster:
            self._record(Enlisted(worker.id))

    def await_workers(self) -> None:
        if self.stage:
            self._awaited, self._wait_until = set(self._ledger.roster), None

    def welcome(self, worker: Worker, now: float) -> None:
        self._awaited.discard(worker.id)
        if self.stage and self._wait_until is None:
            self._wait_until = now + REJOIN_SECONDS

    def tick(self, now: float, connected: Container[str]) -> None:
        if self.stage and self._wait_until is not None and now >= self._wait_until:
            for worker in sorted(self._awaited):
                if worker not in connected:
                    self._record(Discharged(worker))
            self._awaited.clear()

    def add_output(self, output: MapOutput, worker: Worker | None) -> None:
        stage = self.stage
        if stage is None or output.stage != stage.id:
            return
        if worker and not output.stored:
            if worker.handed_over:
                return
            self.enlist(worker)
        if stage.add_output(output, None if output.stored else worker):
            self.changed_course = True
            self.notify("a map gave other output when it ran again, so the reduces start again")
        self._check_skipped(output.tally)

    def add_part(self, task: Task, part: Part) -> None:
        assert self.stage
        self.stage.add_part(task, part)
        self._check_skipped(part.tally)
        if self.stage and self.stage.done:
            self._leave_stage(self.stage)

    def pass_check(self) -> None:
        self.stage, self.opening, self.changed_course = None, True, True
        self._emit(Open(self.job.id))

    def add_sample(self, task: Task, sample: Sample) -> None:
        assert self.stage
        self.stage.add_sample(task, sample)
        if self.stage.samples.complete:
            self._enter_stage()

    def note_success(self, task: Task, attempt: Attempt) -> None:
        if self._ledger.idle_restarts:
            self._record(Progressed())
        if task.failures:
            self.notify(f"{attempt} succeeded after a failure: {task.last_failure}")

    def note_failure(self, task: Task, attempt: Attempt, failure: Failure) -> None:
        assert self.stage
        self._emit(Log(self.job.id, f"{attempt} failed: {failure.message}"))
        if failure.reason is not Reason.FETCH_FAILED:
            self._last_failure = failure
            self._fail_if(retries.charge_failure(task, failure, self.job.limits))
        elif failure.damaged is not None and self.stage.maps.all[failure.damaged].done:
            culprit = self.stage.maps.all[failure.damaged]
            self.stage.lose_output(culprit.index)
            self._fail_if(retries.charge_loss(culprit, failure, self.job.limits))

    def note_loss(self, task: Task, attempt: Attempt) -> None:
        message = f"{attempt} was running when its worker died; does it use too much memory?"
        self._last_failure = failure = Failure(Reason.WORKERS_LOST, message)
        self._fail_if(retries.charge_loss(task, failure, self.job.limits))

    def note_unreachable(self, worker: Worker) -> None:
        if self.stage and self.stage.outputs.held_by(worker):
            self.stage.outputs.unreachable.add(worker)
            self.notify(f"the worker {worker.id} gives no buckets, and will move them to storage")

    def lose_outputs(self, worker: Worker) -> int:
        return self.stage.lose_outputs(worker) if self.stage else 0

    def lose_worker(self, worker: Worker) -> None:
        if self.stage and worker.id in self._ledger.roster:
            how = "left" if worker.leaving else "was lost"
            lost = self.lose_outputs(worker)
            self.notify(f"the worker {worker.id} {how}; finished maps to run again: {lost}")
            self._record(Discharged(worker.id))

    def notify(self, text: str) -> None:
        number = self._notices[-1].number + 1 if self._notices else 1
        self._notices.append(Notice(number, text[:300]))
        self._emit(Log(self.job.id, text))

    def status(self, workers: int, outcome: Report | Failure | None = None) -> JobStatus:
        report = outcome if isinstance(outcome, Report) else None
        if outcome is None:
            phase = Phase.PENDING if self.opening else Phase.RUNNING
        else:
            phase = Phase.SUCCEEDED if report else Phase.FAILED
        maps, reduces = self._shown.progress() if self._shown else (Progress(), Progress())
        so_far = self._shown.counters() if self._shown else {}
        return JobStatus(
            id=self.job.id,
            name=self.job.name,
            phase=phase,
            step=self._shown.step + 1 if self._shown else 0,
            steps=len(self.job.steps),
            maps=maps,
            reduces=reduces,
            workers=workers,
            notices=tuple(self._notices),
            counters=report.counters if report else so_far,
            warnings=report.warnings if report else (),
            failure=outcome if isinstance(outcome, Failure) else None,
            output=self.job.output.location,
            version=__version__,
            last_failure=self._last_failure,
        )

    def _record(self, entry: Entry) -> None:
        self._ledger.apply(entry)
        if not self._on_probation:
            self._emit(Record(self.job.id, entry))

    def _leave_stage(self, stage: Stage) -> None:
        self.changed_course = True
        if stage.step + 1 == len(self.job.steps):
            self.stage = None
            self._emit(Publish(self.job.id, self._ledger))
            return
        inputs = [parts_folder(self._ledger.stage(stage.step - 1))] if stage.step else []
        self._emit(Release(self.job.id, (buckets_folder(stage.id), *inputs)))
        self._enter_stage()

    def _enter_stage(self) -> None:
        self._shown = self.stage = Stage(self.job, self._ledger, self._record, self._on_probation)

    def _check_skipped(self, latest: Tally) -> None:
        if self.stage and latest.skipped:
            skipped = max(self.stage.skipped, len(latest.skipped))
            self._fail_if(retries.check_skipped(skipped, self.job.limits, str(latest.skipped[-1])))

    def _fail_if(self, failure: Failure | None) -> None:
        if failure and self.stage:
            self.stage = None
            self.changed_course = True
            self._emit(Abandon(self.job.id, failure))
