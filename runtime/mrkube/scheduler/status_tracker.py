"""Keeps what one job's status and page are made of."""

from collections import deque

from msgspec.structs import replace

from mrkube.model.attempt import Failure, Kind, Tally
from mrkube.model.execution import Execution
from mrkube.model.history import LoopView, Pace, StepView, View
from mrkube.model.job import Job, Node
from mrkube.model.measures import Clock
from mrkube.model.messages import JobStatus, Notice, Phase, Progress, Usage
from mrkube.model.report import Report
from mrkube.scheduler.history import History
from mrkube.scheduler.stage import Stage
from mrkube.scheduler.timekeeping import Timekeeper
from mrkube.version import __version__

MAX_NOTICES = 20
_NOTICE_LENGTH = 2000  # A notice may include a stack trace.


class StatusTracker:
    def __init__(self, job: Job, date: float) -> None:
        self._job = job
        self._notices: deque[Notice] = deque(maxlen=MAX_NOTICES)
        self.stage: Stage | None = None  # the latest, even once it is over
        self.last_failure: Failure | None = None
        self.history = History(date)
        self.timekeeper = Timekeeper(date)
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
        """If this coordinator only found a finished result, its report has the time."""
        if isinstance(outcome, Report) and not self.stage:
            return outcome.timings.finished_at()
        return date

    def view(self, workers: int, date: float, outcome: Report | Failure | None = None) -> View:
        history, resumed, execution, stage = self.history, self.resumed, self.execution, self.stage
        current = stage.tallies() if stage and not stage.done else []
        steps = self._steps(execution, current, date) if execution else []
        skipped = [*(execution.past.total.skipped if execution else ()), *history.skipped]
        skipped += (record for tally in current for record in tally.skipped)
        if isinstance(outcome, Report):
            skipped = list(outcome.skipped)
            if not (stage and stage.done):  # A predecessor did all the work.
                reports = zip(self._job.steps, outcome.steps, strict=False)
                steps = [StepView(step, _all(s.maps), _all(s.reduces)) for step, s in reports]
                resumed = True
        status, now = self.status(workers, outcome), history.since(date)
        status = replace(status, output="") if self._job.is_trial else status
        started = execution.ledger.started if execution and self.resumed else history.began
        timeline = history.timeline(date)
        return View(
            status,
            history.began,
            now,
            resumed,
            steps,
            timeline,
            min(started, history.began),
            tuple(skipped),
        )

    def _steps(self, execution: Execution, current: list[Tally], date: float) -> list[StepView]:
        measures, steps = execution.measures(), []
        for node in execution.latest_by_step():
            name = node.step.name
            clocks = dict(execution.ledger.clocks.get(name, {}))
            for phase, clock in self.timekeeper.unjournaled(name, date).items():
                clocks[phase] = clocks.get(phase, Clock()) + clock
            is_current = self.stage is not None and self.stage.node.step.name == name
            own = tuple(tally.measures for tally in current) if is_current else None
            step = self._step(execution, node)
            steps.append(replace(step, clocks=clocks, measures=tuple(measures[name]), current=own))
        return steps

    def _step(self, execution: Execution, node: Node) -> StepView:
        job, counts = self._job, (execution.map_count(node), execution.partitions(node))
        if self.stage and self.stage.node.id == node.id:
            maps, reduces = self.stage.progress()
        else:
            is_done = execution.is_done(node)
            maps, reduces = (_all(n) if is_done else Progress(total=n) for n in counts)
        edges = *job.node(node.name).sources, *job.node(node.name).broadcasts
        loop = job.loop_of(node)
        ends_loop = loop and loop.nodes[-1] == node.name
        return StepView(
            node.step,
            maps,
            reduces,
            self._pace(node.step.name, Kind.MAP),
            self._pace(node.step.name, Kind.REDUCE),
            parts=execution.of(node).parts.copy(),
            round=node.round,
            mappers=tuple(dict.fromkeys(source.mapper for source in node.sources)),
            only_writes=bool(job.only_writes(node)),
            writes=None if node.output is None else job.outputs[node.output].path,
            reuse=execution.ledger.reuses.get(node.step.name),
            sources=tuple(edge.name for edge in edges),
            after=tuple({maker: None for edge in edges for maker in edge.nodes[:1]}),
            reads_input=node.reads_input,
            loop=LoopView(job.node(loop.nodes[0]).step.name, loop.at_most, loop.counter)
            if loop and ends_loop
            else None,
        )

    def _pace(self, step: str, kind: Kind) -> Pace | None:
        pace = self.history.paces.get((step, kind))
        return pace and replace(pace, ms=self.timekeeper.own_ms[step, kind.name.lower()])


def _all(tasks: int) -> Progress:
    return Progress(done=tasks, total=tasks)
