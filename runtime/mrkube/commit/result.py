"""The finished result in an output folder, and the report that vouches for it."""

from collections.abc import Container
from datetime import UTC, datetime

import msgspec

from mrkube import storage
from mrkube.commit.damage import decode
from mrkube.model import JobError, Reason
from mrkube.model.attempt import Kind, Tally
from mrkube.model.execution import Execution, Result
from mrkube.model.job import SUFFIXES, Node, Output, step_label
from mrkube.model.layout import PRIVATE
from mrkube.model.report import (
    PART_PREFIXES,
    SUCCESS,
    InputReport,
    PartReport,
    Report,
    StepReport,
    Timings,
)
from mrkube.storage import Folder
from mrkube.version import __version__


class Commit(msgspec.Struct, frozen=True, tag=True):
    report: Report
    files: tuple[str, ...]  # where each of the report's parts was written
    old_parts: tuple[str, ...]


def read_report(folder: Folder, path: str) -> Report | None:
    data = storage.read(folder, SUCCESS)
    try:
        return None if data is None else decode(data, Report)
    except msgspec.DecodeError:
        raise JobError(
            Reason.OUTPUT_EXISTS,
            f"{path} has a {SUCCESS} that this version of mrkube did not write;"
            " remove that result, or choose another output",
        ) from None


def replaceable_report(folder: Folder, output: Output, own: Container[str] = ()) -> Report | None:
    """`own` has the ids of jobs whose results here may be replaced even without `overwrite`."""
    earlier = read_report(folder, output.path)
    if earlier and not output.overwrite and earlier.job_id not in own:
        raise JobError(
            Reason.OUTPUT_EXISTS,
            f"{output.path} already holds the result of the job {earlier.name};"
            " choose another output, or replace it with --overwrite or output.overwrite",
        )
    return earlier


def replaceable_parts(folder: Folder, output: Output, own: Container[str] = ()) -> list[str]:
    """The earlier result's parts. Raises unless the job may write here."""
    earlier = replaceable_report(folder, output, own)
    ours = {part.name for part in earlier.parts} if earlier else set()
    prefix = PART_PREFIXES[output.part_names]
    present = sorted(name for name in folder.list() if name in ours or name.startswith(prefix))
    for name in present:
        if name not in ours:
            raise JobError(
                Reason.OUTPUT_EXISTS,
                f"{output.path} has a file {name} that no {SUCCESS} vouches for, so mrkube will not"
                " replace it; remove it, or choose another output",
            )
    return present


def make_commit(execution: Execution, at: int, folder: Folder, now: float) -> Commit:
    """For the job's output with this index, whose folder this is."""
    writer, output = execution.writer_of(at), execution.job.outputs[at]
    if not has_parts(execution, Result(writer), folder):
        raise JobError(
            Reason.STORAGE_ERROR,
            f"parts that workers wrote are not in {output.path}/{PRIVATE};"
            " all workers and the coordinator must share that storage",
        )
    own = {execution.job.id, *execution.ledger.runs} if at else ()
    return Commit(
        _report(execution, at, now),
        tuple(part.file for part in execution.of(writer).ordered_parts()),
        tuple(replaceable_parts(folder, output, own)),
    )


def has_parts(execution: Execution, result: Result, folder: Folder) -> bool:
    home = execution.folder(result)
    sizes = {f"{home}/{name}": size for name, size in folder.list(home).items()}
    return all(sizes.get(part.file) == part.size for part in execution.parts(result))


def _report(execution: Execution, at: int, now: float) -> Report:
    job, ledger, output = execution.job, execution.ledger, execution.job.outputs[at]
    total = execution.total(execution.nodes)
    parts = execution.of(execution.writer_of(at)).ordered_parts()
    inputs = {(p.path, p.location): p.size for split in ledger.plan.splits for p in split}
    return Report(
        version=1,
        mrkube_version=__version__,
        job_id=job.id,
        name=job.name,
        format=output.format,
        separator=output.separator,
        inputs=tuple(InputReport(path, size) for (path, _), size in inputs.items()),
        steps=tuple(_step_report(execution, node) for node in execution.latest_by_step()),
        parts=tuple(
            PartReport(name, part.size, part.pairs, part.sha256, part.none_keys, part.none_values)
            for name, part in zip(_part_names(output, len(parts)), parts, strict=True)
        ),
        counters=total.counters,
        skipped=total.skipped,
        warnings=(*ledger.plan.warnings, *_warnings(execution, total)),
        timings=Timings(_time(ledger.started), _time(now), round(now - ledger.started, 3)),
        resumed=ledger.resumed,
    )


def _part_names(output: Output, count: int) -> list[str]:
    """Padded where the parts' order matters, so that their names sort in it."""
    is_parquet = output.format == "parquet"
    width = len(str(count - 1)) if output.in_order else 0
    if output.part_names == "hadoop":
        width = max(width, 5)
    suffix = SUFFIXES[output.compression] if output.compression and not is_parquet else ""
    prefix = PART_PREFIXES[output.part_names]
    return [f"{prefix}{index:0{width}}{suffix}" for index in range(count)]


def _step_report(execution: Execution, node: Node) -> StepReport:
    parts = execution.of(node).parts.values()
    return StepReport(
        maps=execution.map_count(node),
        reduces=execution.partitions(node),
        workers=tuple(sorted({part.worker for part in parts})),
        bytes_from_peers=sum(part.bytes_from_peers for part in parts),
        name=node.step.name,
        rounds=max(1, node.round),
    )


def _warnings(execution: Execution, total: Tally) -> list[str]:
    tallies = ((node.step.name, execution.tally(node)) for node in execution.nodes)
    mixed = dict.fromkeys(
        step for step, tally in tallies if tally.number_keys and tally.string_keys
    )
    warnings = [
        f"{step_label(step)} has both numbers and strings as keys,"
        ' and 42 and "42" are different keys'
        for step in mixed
    ]
    warnings += total.warnings.values()
    for loop in execution.job.loops:
        own = execution.total(node for node in execution.nodes if node.name in loop.nodes)
        if loop.counter and loop.counter not in own.counters:
            warnings.append(
                f"a loop ended after one round, since nothing has counted {loop.counter} in it"
            )
    steps = execution.job.steps
    if members := sum(total.built_in(s.name, Kind.MAP, "members_left_out") for s in steps):
        warnings.append(f"members of archives left out: {members}; the tasks' logs say which")
    if skipped := len(total.skipped):
        warnings.append(f"bad records skipped: {skipped}; {SUCCESS} lists them")
    return warnings


def _time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds")
