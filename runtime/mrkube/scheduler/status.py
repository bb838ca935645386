"""What a job's user is told of it."""

from collections import deque
from copy import copy
from datetime import datetime

from mrkube.model.attempt import Failure, Kind
from mrkube.model.execution import Execution
from mrkube.model.history import StepView, View
from mrkube.model.job import Job, Node
from mrkube.model.messages import JobStatus, Notice, Phase, Progress, Usage
from mrkube.model.report import Report
from mrkube.scheduler.history import History
from mrkube.scheduler.stage import Stage
from mrkube.version import __version__

MAX_NOTICES = 20
_NOTICE_LENGTH = 2000  # One may have a stack.


class StatusTracker:
    def __init__(self, job: Job, date: float) -> None:
        self._job = job
        self._notices: deque[Notice] = deque(maxlen=MAX_NOTICES)
        self.stage: Stage | None = None  # the latest, even once it is over
        self.last_failure: Failure | None = None
        self.history = History(date)
        self.execution: Execution | None = None
        self.resumed = False
        self.lost_workers = 0
        self._retries = 0

    def note_retry(self, failure: Failure) -> None:
        self.last_failure = failure
        self._retries += 1

    def post(self, text: str) -> None:
        number = self._notices[-1].number + 1 if self._notices else 1
        self._notices.append(Notice(number, text[:_NOTICE_LENGTH]))

    def status(self, workers: int, outcome: Report | Failure | None = None) -> JobStatus:
        stage, report = self.stage, outcome if isinstance(outcome, Report) else None
        if outcome is None:
            phase = Phase.RUNNING if stage else Phase.PENDING
        else:
            phase = Phase.SUCCEEDED if report else Phase.FAILED
        maps, reduces = stage.progress() if stage else (Progress(), Progress())
        so_far = stage.counters() if stage else {}
        known = self.execution.ledger.plan.warnings if self.execution else ()
        number = self._job.number_of(stage.node.step) if stage else 0
        name = stage.node.step.name if stage else ""
        return JobStatus(
            id=self._job.id,
            name=self._job.name,
            phase=phase,
            step=number,
            steps=len(self._job.steps),
            maps=maps,
            reduces=reduces,
            workers=workers,
            notices=tuple(self._notices),
            counters=report.counters if report else so_far,
            warnings=report.warnings if report else known,
            failure=outcome if isinstance(outcome, Failure) else None,
            output=self._job.output.location,
            version=__version__,
            last_failure=self.last_failure,
            step_name=name if name != f"step{number}" else "",
            round=stage.node.round if stage else 0,
            usage=Usage(retries=self._retries, lost_workers=self.lost_workers),
        )

    def ended_at(self, outcome: Report | Failure, date: float) -> float:
        """A coordinator that has only found the result goes by what that says."""
        if isinstance(outcome, Report) and not self.stage:
            return datetime.fromisoformat(outcome.timings.finished).timestamp()
        return date

    def view(self, workers: int, date: float, outcome: Report | Failure | None = None) -> View:
        history, resumed, execution = self.history, self.resumed, self.execution
        steps = (
            [self._step(execution, node) for node in execution.latest_by_step()]
            if execution
            else []
        )
        if isinstance(outcome, Report) and not (self.stage and self.stage.done):
            # A predecessor did all the work.
            reports = zip(self._job.steps, outcome.steps, strict=False)
            steps = [StepView(step, _all(done.maps), _all(done.reduces)) for step, done in reports]
            resumed = True
        status, now = self.status(workers, outcome), history.since(date)
        return View(status, history.began, now, resumed, steps, history.timeline(date))

    def _step(self, execution: Execution, node: Node) -> StepView:
        counts = execution.map_count(node), execution.partitions(node)
        if self.stage and self.stage.node.id == node.id:
            maps, reduces = self.stage.progress()
        else:
            is_done = execution.is_done(node)
            maps, reduces = (_all(n) if is_done else Progress(total=n) for n in counts)
        map_pace, reduce_pace = (
            copy(self.history.paces.get((node.step.name, kind))) for kind in (Kind.MAP, Kind.REDUCE)
        )
        output = self._job.only_writes(node)
        return StepView(
            node.step,
            maps,
            reduces,
            map_pace,
            reduce_pace,
            parts=execution.of(node).parts.copy(),
            round=node.round,
            mappers=tuple(dict.fromkeys(source.mapper for source in node.sources)),
            writes=output.path if output else None,
            reuse=execution.ledger.reuses.get(node.step.name),
        )


def _all(tasks: int) -> Progress:
    return Progress(done=tasks, total=tasks)
