"""Which of the work that a journal tells of may be taken over, and whether it is still there."""

from collections.abc import Callable, Mapping, Sequence

from mrkube.commit.damage import expect
from mrkube.commit.journal import NONSENSE, State
from mrkube.commit.result import has_parts
from mrkube.model import JobError, Reason
from mrkube.model.attempt import MapOutput
from mrkube.model.execution import Execution, Result
from mrkube.model.job import Job, Node, Plan, step_label
from mrkube.model.ledger import Ledger
from mrkube.model.report import Resumption
from mrkube.shuffle import handover
from mrkube.storage import Folder

MAX_IDLE_RESTARTS = 10

_MISSING = "files of the unfinished run are missing"


class Unfinished:
    """What a predecessor has left, be it of an earlier run or of this one."""

    def __init__(
        self, state: State, job: Job, plan: Callable[[], Plan], folders: Sequence[Folder]
    ) -> None:
        """There is a folder for each of the job's outputs."""
        self.state = state
        self.stored: list[MapOutput] = []
        self._job = job
        self._plan = plan
        self._folders = folders
        self._execution: Execution | None = None
        self._stale: dict[str, str] = {}  # by a node's id, why its work must be done again
        # Why some of it is of no use.
        self.reason = _difference(state.ledger, job, plan)
        if state.ledger and not self.reason:
            _expect_fit(state.ledger, job)
            self._execution = execution = Execution(job, state.ledger)
            _expect_sense(execution)
            # A task records what it has read before its result appears. So the results that are
            # found now are covered by the records that a preflight finds later.
            self.stored = _stored_outputs(execution, folders[0])
            self.note_changes(_failed_steps(execution))

    @property
    def is_same_run(self) -> bool:
        return self.state.ledger is not None and self.state.ledger.job == self._job.id

    def folders_to_check(self) -> dict[str, str]:
        """The dependencies that a worker must check, since only it can see what tasks see."""
        if not (execution := self._execution) or self.is_same_run:
            return {}
        stale, current = self._first_stale(execution), execution.current()
        nodes = execution.before(stale) if stale else execution.up_to(current)
        steps = dict.fromkeys(node.step.name for node in nodes)
        folders = {step: execution.dependencies_folder(step) for step in steps}
        return {step: folder for step, folder in folders.items() if self._folders[0].list(folder)}

    def note_changes(self, changes: Mapping[str, str]) -> None:
        """Each of these steps starts again whole, for the reason given."""
        if execution := self._execution:
            self._note_stale(execution, {execution.first_of(s).id: c for s, c in changes.items()})

    def take_over(self, lineage: str) -> Execution | None:
        """Keeps all that is still good, if anything is. What starts again gets this lineage."""
        if not (execution := self._execution):
            return None
        # A lower atMost must not cost the later rounds, which a higher one can still resume.
        if execution.unsettled and not self._first_stale(execution):
            raise execution.unsettled.error()
        # Other results have been released, and may be on their way out.
        needed = execution.needed_results(execution.current())
        intact = {result for result in needed if self._is_intact(execution, result)}
        missing = {result.node.id: _MISSING for result in needed - intact}
        self._note_stale(execution, missing | self._stale)
        if stale := self._first_stale(execution):
            earlier = reversed(execution.up_to(stale))
            first = next(node for node in earlier if execution.needed_to_start(node) <= intact)
            if not execution.before(first):
                return None
            execution.forget_from(first, lineage)
            self.stored = []
        if self.is_same_run:
            _count_restart(execution.ledger)
            # Attempts may have run ahead of the journal. Their files go now, so none may count.
            execution.keep_only(execution.up_to(execution.current()), lineage)
        else:
            self._inherit(execution)
        return execution

    def _is_intact(self, execution: Execution, result: Result) -> bool:
        output = None if result.side_output else result.node.output
        return has_parts(execution, result, self._folders[output or 0])

    def _note_stale(self, execution: Execution, reasons: dict[str, str]) -> None:
        self._stale |= reasons
        if node := self._first_stale(execution):
            self.reason = self._stale[node.id]

    def _first_stale(self, execution: Execution) -> Node | None:
        begun = execution.up_to(execution.current())
        return next((node for node in begun if node.id in self._stale), None)

    def _inherit(self, execution: Execution) -> None:
        ledger, current = execution.ledger, execution.current()
        ledger.job, ledger.plan, ledger.idle_restarts = self._job.id, self._plan(), 0
        ledger.roster.clear()
        ledger.failures.clear()
        ledger.inherited_maps = {output.digest for output in self.stored}
        # No step of a loop is finished while the loop goes on.
        loop = self._job.loop_of(current)
        first_unfinished = self._job.node(loop.nodes[0]) if loop else current
        ledger.resumed = Resumption(
            steps=self._job.number_of(first_unfinished.step) - 1,
            rounds=max(0, current.round - 1),
            maps=len({output.index for output in self.stored}),
            parts=len(execution.of(current).parts),
            redone_because=self.reason,
        )


def would_discard(state: State, job: Job) -> bool:
    """Whether the job, by its spec alone, has no use for this work."""
    return not state.ledger or state.ledger.fingerprint != job.fingerprint or job.resume == "never"


def _difference(ledger: Ledger | None, job: Job, plan: Callable[[], Plan]) -> str | None:
    if ledger is None:
        return "the unfinished work is an older mrkube's, or for another job's further output"
    if ledger.fingerprint != job.fingerprint:
        return "the code or the settings have changed"
    if ledger.job == job.id:
        # A restarted coordinator keeps its plan, even if its patterns now find more files.
        return None
    if job.resume == "never":
        return "resume is set to never"
    if (ledger.plan.splits, ledger.plan.partitions) != (plan().splits, plan().partitions):
        return "the input has changed"
    return None


def _failed_steps(execution: Execution) -> dict[str, str]:
    """Unless other allowances are the remedy for a failure, it may be one that cannot be seen."""
    job, ledger = execution.job, execution.ledger
    if job.resume != "auto" or ledger.job == job.id:
        return {}
    return {
        step.name: f"the last run failed in the code of {step_label(step.name)}"
        for step in job.steps
        if ledger.failures.get(step.name) == job.allowances
    }


def _stored_outputs(execution: Execution, folder: Folder) -> list[MapOutput]:
    """A displaced run's workers may have handed over more since their work was checked."""
    ledger = execution.ledger
    found = handover.find_stored(folder, execution.stage(execution.current()))
    return [
        each for each in found if each.job == ledger.job or each.digest in ledger.inherited_maps
    ]


def _expect_fit(ledger: Ledger, job: Job) -> None:
    """The fingerprints are equal, so only damage can make it another job's."""
    partitions = {step: bool(count) for step, count in ledger.plan.partitions.items()}
    expect(partitions == {step.name: step.shuffles for step in job.steps}, NONSENSE)
    inputs = {split[0].input for split in ledger.plan.splits}
    expect(all(input in range(len(job.inputs)) for input in inputs), NONSENSE)


def _expect_sense(execution: Execution) -> None:
    for node in execution.up_to(execution.current()):
        parts = range(execution.part_count(node))
        expect(all(index in parts for index in execution.of(node).parts), NONSENSE)


def _count_restart(ledger: Ledger) -> None:
    ledger.idle_restarts += 1
    if ledger.idle_restarts > MAX_IDLE_RESTARTS:
        raise JobError(
            Reason.RESTARTING,
            f"the coordinator has restarted {ledger.idle_restarts} times with no task finishing in"
            " between; see its log, and its memory limit",
        )
