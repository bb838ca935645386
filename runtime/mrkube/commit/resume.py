"""Which of the work that a journal tells of may be taken over, and whether it is still there."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial

from msgspec.structs import replace

from mrkube.commit.damage import expect
from mrkube.commit.journal import INCONSISTENT, State
from mrkube.commit.result import has_parts
from mrkube.model import JobError, Reason
from mrkube.model.attempt import MapOutput
from mrkube.model.execution import Execution, Result
from mrkube.model.job import Job, Node, Plan, step_label
from mrkube.model.keys import Key, keys_of
from mrkube.model.ledger import Ledger
from mrkube.model.report import Resumption
from mrkube.model.retention import needed_results, needed_to_start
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
        self._folders = folders
        self._execution: Execution | None = None
        self._stale: dict[str, str] = {}  # by a node's id, why its work must be done again
        self.reason: str | None = None  # why some of it is of no use
        if state.ledger is None:
            self.reason = "the unfinished work is an older mrkube's, or for a further output"
        elif self.is_same_run:
            # A restarted coordinator keeps its plan, even if its patterns now find more files.
            _expect_fit(state.ledger, job)
            self._examine(state.ledger, state.ledger.plan)
        elif job.resume == "never":
            self.reason = "resume is set to never"
        else:
            self._examine(state.ledger, plan())

    @property
    def is_same_run(self) -> bool:
        return self.state.ledger is not None and self.state.ledger.job == self._job.id

    @property
    def is_same_work(self) -> bool:
        old, new = self.state.ledger, self._execution
        return bool(old and new and old.keys == new.ledger.keys and not self.reason)

    def folders_to_check(self) -> dict[str, str]:
        """By step, the dependency folders to check. Only a worker can see what tasks see."""
        if not (execution := self._execution) or self.is_same_run:
            return {}
        stale, current = self._first_stale(execution), execution.current()
        folders, unrecorded = {}, {}
        for node in execution.before(stale) if stale else execution.up_to(current):
            step = node.step.name
            if step in folders or self._folders[0].list(execution.dependencies_folder(step)):
                folders[step] = execution.dependencies_folder(step)
            elif execution.of(node).parts or (node.id == current.id and self.stored):
                unrecorded[step] = _MISSING
        self.note_changes(unrecorded)
        return folders

    def note_changes(self, changes: Mapping[str, str]) -> None:
        """Each of these steps starts again whole, for the reason given."""
        if execution := self._execution:
            self._note_stale(execution, {execution.first_of(s).id: c for s, c in changes.items()})

    def take_over(self, lineage: str) -> Execution | None:
        """Keeps all that is still good, if anything is. What starts again gets this lineage."""
        if not (execution := self._execution):
            return None
        # A lower atMost must not cost the later rounds, which a higher one can still resume.
        if execution.exhausted_loop and not self._first_stale(execution):
            raise execution.exhausted_loop.error()
        is_intact = cache(partial(self._is_intact, execution))
        needed = needed_results(execution, execution.current())
        missing = {result.node.id: _MISSING for result in needed if not is_intact(result)}
        self._note_stale(execution, missing | self._stale)
        if stale := self._first_stale(execution):
            earlier = reversed(execution.up_to(stale))
            first = next(n for n in earlier if all(map(is_intact, needed_to_start(execution, n))))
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

    def _examine(self, old: Ledger, plan: Plan) -> None:
        """Only the nodes before the first one with another key can be kept."""
        keys = keys_of(self._job, plan)
        equal, change = _compare(self._job, old.keys, keys)
        if not equal:
            self.reason = change
            return
        nodes = {id: node for id, node in old.nodes.items() if _name_in(id) in equal}
        ledger = replace(old, keys=keys, plan=plan, nodes=nodes)
        self._execution = execution = Execution(self._job, ledger)
        _expect_consistent(execution)
        # A task records what it has read before its result appears. So the results that are
        # found now are covered by the records that a preflight finds later.
        self.stored = _stored_outputs(execution, self._folders[0])
        self.note_changes(_failed_steps(execution))
        if change:
            first = next(node for node in execution.nodes if node.name not in equal)
            self._note_stale(execution, {first.id: change})

    def _is_intact(self, execution: Execution, result: Result) -> bool:
        if execution.folder(result) not in execution.ledger.retained:
            return not execution.parts(result)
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
        ledger.job, ledger.idle_restarts = self._job.id, 0
        ledger.roster.clear()
        ledger.failures.clear()
        ledger.verdicts, ledger.reuses = {}, {}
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


def _compare(job: Job, old: dict[str, Key], new: dict[str, Key]) -> tuple[list[str], str | None]:
    """The names of the nodes that both runs begin with, and how the next one differs."""
    equal: list[str] = []
    olds = iter(old.values())
    for node in job.nodes:
        key = next(olds, Key(job.environment, "", ""))
        if change := new[node.name].change_since(key, node.step.name):
            return equal, change
        equal.append(node.name)
    return equal, None


def _name_in(id: str) -> str:
    """A node's id without its round."""
    return re.sub(r"\.[0-9]+$", "", id)


def _failed_steps(execution: Execution) -> dict[str, str]:
    """The steps whose code failed the last run, and that therefore start again.

    The user may have fixed the cause in a way that no recorded dependency shows. A step is resumed
    if `tasks` or the memory has changed, since that is then taken to be the fix.
    """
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
    """This same job wrote the ledger, so only damage can make the two disagree."""
    partitions = {step: bool(count) for step, count in ledger.plan.partitions.items()}
    expect(partitions == {step.name: step.shuffles for step in job.steps}, INCONSISTENT)
    inputs = {split[0].input for split in ledger.plan.splits}
    expect(all(input in range(len(job.inputs)) for input in inputs), INCONSISTENT)


def _expect_consistent(execution: Execution) -> None:
    for node in execution.up_to(execution.current()):
        parts = range(execution.part_count(node))
        expect(all(index in parts for index in execution.of(node).parts), INCONSISTENT)


def _count_restart(ledger: Ledger) -> None:
    ledger.idle_restarts += 1
    if ledger.idle_restarts > MAX_IDLE_RESTARTS:
        raise JobError(
            Reason.RESTARTING,
            f"the coordinator has restarted {ledger.idle_restarts} times with no task finishing in"
            " between; see its log, and its memory limit",
        )
