"""What a job's user is told of it."""

from collections import deque

from mrkube import __version__
from mrkube.model.attempt import Failure
from mrkube.model.job import Job
from mrkube.model.messages import JobStatus, Notice, Phase, Progress
from mrkube.model.report import Report
from mrkube.scheduler.stage import Stage

MAX_NOTICES = 20


class Bulletin:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._notices: deque[Notice] = deque(maxlen=MAX_NOTICES)
        self.stage: Stage | None = None  # the latest, even once it is over
        self.last_failure: Failure | None = None

    def post(self, text: str) -> None:
        number = self._notices[-1].number + 1 if self._notices else 1
        self._notices.append(Notice(number, text[:300]))

    def status(self, workers: int, outcome: Report | Failure | None = None) -> JobStatus:
        stage, report = self.stage, outcome if isinstance(outcome, Report) else None
        if outcome is None:
            phase = Phase.RUNNING if stage else Phase.PENDING
        else:
            phase = Phase.SUCCEEDED if report else Phase.FAILED
        maps, reduces = stage.progress() if stage else (Progress(), Progress())
        so_far = stage.counters() if stage else {}
        return JobStatus(
            id=self._job.id,
            name=self._job.name,
            phase=phase,
            step=stage.step + 1 if stage else 0,
            steps=len(self._job.steps),
            maps=maps,
            reduces=reduces,
            workers=workers,
            notices=tuple(self._notices),
            counters=report.counters if report else so_far,
            warnings=report.warnings if report else (),
            failure=outcome if isinstance(outcome, Failure) else None,
            output=self._job.output.location,
            version=__version__,
            last_failure=self.last_failure,
        )
