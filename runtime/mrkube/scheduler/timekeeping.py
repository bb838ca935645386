"""Attributes a job's wall-clock time to one phase of one step at a time, and estimates the rest."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from mrkube.model.attempt import Kind
from mrkube.model.ledger import Timed
from mrkube.model.measures import Clock
from mrkube.model.messages import Estimate
from mrkube.scheduler.preliminaries import PreflightStage
from mrkube.scheduler.stage import Stage
from mrkube.scheduler.tasks import Tasks

# An estimate from less than this would only mislead.
ESTIMATE_AFTER_SECONDS = 2
_PRELIMINARIES = {Kind.SAMPLE: "sampling", Kind.RESTORE: "restoring"}


class Timekeeper:
    def __init__(self, date: float) -> None:
        self._tasks: Tasks | None = None
        self._phase = "", ""  # a step and a kind of task
        self._ms = round(1000 * date)
        self._clocks: defaultdict[str, dict[str, Clock]] = defaultdict(dict)  # not yet journaled
        self.own_ms = Counter[tuple[str, str]]()  # by phase, under this coordinator alone
        self._start = date, 0  # When the current tasks first ran, and how many were done by then.

    def follow(self, stage: Stage | None, date: float) -> None:
        """Call this after each event."""
        # A preflight's time belongs to no step.
        tasks = stage.current_tasks() if stage and not isinstance(stage, PreflightStage) else None
        if tasks is not self._tasks:
            self._catch_up(date)
            self._tasks, self._start = tasks, (date, tasks.done if tasks else 0)
            self._phase = (
                (stage.node.step.name, tasks.kind.name.lower()) if stage and tasks else ("", "")
            )

    def note_slots(self, slots: int, idle: int, date: float) -> None:
        """Call this at each tick."""
        self._add(Clock(0, slots, idle, peak_slots=slots))
        if self._tasks and not slots:  # Time without slots says nothing of the tasks' pace.
            self._start = date, self._tasks.done

    def take_entries(self, date: float) -> Iterator[Timed]:
        self._catch_up(date)
        clocks, self._clocks = self._clocks, defaultdict(dict)
        return (Timed(step, own) for step, own in clocks.items())

    def unjournaled(self, step: str, date: float) -> dict[str, Clock]:
        self._catch_up(date)
        return self._clocks.get(step, {})

    def estimate(self, running: Sequence[tuple[float, float]], date: float) -> Estimate | None:
        """Each running task comes with the share of it that is done, and the seconds that took."""
        unfinished = sum(share for share, _ in running)
        (since, before), tasks = self._start, self._tasks
        if not tasks or date - since < ESTIMATE_AFTER_SECONDS or tasks.complete:
            return None
        if not (done := min(tasks.done + unfinished, 0.999 * len(tasks.all))):
            return None
        percent = int(100 * done / len(tasks.all))
        preliminary = _PRELIMINARIES.get(tasks.kind, "")
        if done - before < len(tasks.all) / 200:
            return Estimate(percent, None, preliminary)
        seconds = (date - since) * (len(tasks.all) - done) / (done - before)
        # One large task may outlast all the others.
        alone = (age * (1 - share) / share for share, age in running if share > 0.02)
        seconds = max([seconds, *alone])
        return Estimate(percent, max(1, int(float(f"{seconds:.2g}"))), preliminary)

    def _catch_up(self, date: float) -> None:
        before, self._ms = self._ms, max(self._ms, round(1000 * date))
        self._add(Clock(self._ms - before))
        self.own_ms[self._phase] += self._ms - before

    def _add(self, clock: Clock) -> None:
        step, kind = self._phase
        if step and clock != Clock():
            self._clocks[step][kind] = self._clocks[step].get(kind, Clock()) + clock
