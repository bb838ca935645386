"""What a run on this machine would take from its cache, found without running any task."""

import os
from collections.abc import Iterator
from contextlib import closing
from itertools import count

from mrkube import manifest, plan, storage
from mrkube.cache.run import RunCache
from mrkube.model import JobError, Reason
from mrkube.model.attempt import Assignment, Attempt, Kind
from mrkube.model.execution import Execution
from mrkube.model.job import Job, Node, Plan, step_label
from mrkube.model.lookup import Lookup, adopt
from mrkube.model.report import Reuse
from mrkube.processes import Guard
from mrkube.task.channel import GaveUp, HungUp, Start
from mrkube.worker.process import SlotProcess


def forecast(given: manifest.Manifest) -> list[str]:
    """A sentence for each of the user's steps."""
    job, make_plan = plan.prepare(os.urandom(8).hex(), manifest.submission(given))
    if not job.cache:
        raise JobError(Reason.INVALID_JOB, "the job has no cache; set cache, or give --cache")
    os.environ.update(job.env)  # It may have the storage's credentials.
    lookup = RunCache(storage.folder_at(job.cache.location), job, job.cache).read()
    execution = Execution.start(job, make_plan(), "forecast", 0)
    records = sorted(set[str]().union(*lookup.records_to_check(job).values()))
    execution.ledger.verdicts = _check(job, execution.ledger.plan, records)
    if skip := lookup.skip(execution):
        execution = skip.after
    sentences = {step.name: Reuse().describe(step.name) for step in job.steps}
    running = set()
    for node in _undone(execution):
        if (step := node.step.name) not in running and (
            said := _why_it_may_run(lookup, execution, node)
        ):
            sentences[step] = said
            running.add(step)
    return [said for step, said in sentences.items() if not job.node(step).writes_for]


def _undone(execution: Execution) -> Iterator[Node]:
    """The nodes yet to run. `execution.nodes` grows as a loop's rounds are found to be done."""
    for at in count():
        if at == len(execution.nodes):
            return
        if not execution.is_done(node := execution.nodes[at]):
            yield node


def _why_it_may_run(lookup: Lookup, execution: Execution, node: Node) -> str | None:
    """Why the node may run. If it will not, it is marked as done."""
    step = node.step.name
    awaited = [each.node for each in execution.read_by(node) if not execution.is_done(each.node)]
    if awaited:
        if change := lookup.own_change(execution, node):
            return Reuse(change).describe(step)
        source = step_label(awaited[0].step.name)
        return f"{step_label(step)} is reused as far as the result of {source} comes out the same"
    if cached := lookup.whole(execution, node):
        is_next = node.id == execution.current().id
        if not is_next and (node.round or lookup.has_files_of(cached)):
            adopt(execution, node, cached)
            return None
    return lookup.explain(execution, node, len(lookup.maps(execution, node))).describe(step)


def _check(job: Job, its_plan: Plan, records: list[str]) -> dict[str, str]:
    """Checks the cache's dependency records in a slot's process, to see what tasks would see."""
    node = job.nodes[0]
    attempt = Attempt("preflight", job.id, "", node.name, node.step.name, Kind.PREFLIGHT, 0)
    assignment = Assignment(
        attempt, 0, job=job, side_inputs=its_plan.side_inputs, cached_records=tuple(records)
    )
    with closing(Guard()) as guard, closing(SlotProcess(guard.folder, job.env, 1)) as process:
        try:
            outcome = process.run(Start(assignment, 0, ""))
        except HungUp:
            message = "importing the job's modules ended its process"
            raise JobError(Reason.CRASHED, message) from None
    if isinstance(outcome, GaveUp):
        raise JobError(outcome.failure.reason, outcome.failure.message)
    assert outcome.preflight
    return outcome.preflight.verdicts
