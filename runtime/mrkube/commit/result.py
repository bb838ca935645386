"""The finished result in an output folder, and the report that vouches for it."""

import hashlib
import re
from collections.abc import Container, Iterator
from datetime import UTC, datetime
from posixpath import basename, dirname

import msgspec
from msgspec.structs import replace

from mrkube import storage
from mrkube.commit.damage import decode
from mrkube.commit.folders import expect_distinct, folders_of, names_within
from mrkube.formats import hive
from mrkube.formats.survey import NO_TYPE, Findings
from mrkube.model import JobError, Reason
from mrkube.model.advice import over_rounds, timing_of
from mrkube.model.attempt import Kind, Tally, side_output_topic
from mrkube.model.execution import Execution, Result
from mrkube.model.job import ROW_FORMATS, Node, Output, step_label
from mrkube.model.layout import PRIVATE
from mrkube.model.measures import Measures
from mrkube.model.report import (
    PART_NAME,
    PART_PREFIXES,
    SUCCESS,
    InputReport,
    PartReport,
    Report,
    StepReport,
    Timings,
    part_name,
)
from mrkube.storage import Folder
from mrkube.version import __version__

_SKIPS_OF_TRIAL = 20  # A trial leaves no report, so its warnings list this many skipped records.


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
    return _contents(folder, output, own)[0]


def _contents(folder: Folder, output: Output, own: Container[str]) -> tuple[list[str], list[str]]:
    """The earlier result's parts, and what else other programs would read with the new result."""
    earlier = replaceable_report(folder, output, own)
    vouched = (part.name for part in earlier.parts) if earlier else ()
    ours = set(filter(PART_NAME.fullmatch, vouched))
    prefix = PART_PREFIXES[output.part_names]
    names = names_within(folder, output, ours)
    present = sorted(name for name in names if name in ours or basename(name).startswith(prefix))
    for name in present:
        if name not in ours:
            raise JobError(
                Reason.OUTPUT_EXISTS,
                f"{output.path} has a file {name} that no {SUCCESS} vouches for, so mrkube will not"
                " replace it; remove it, or choose another output",
            )
    others = set(names) - ours - set(folders_of(names))
    partitions = (name for name in others if "=" in name and "/" not in name and folder.list(name))
    alike = (name for name in others if name.endswith(f".{output.format}"))
    return present, sorted({*partitions, *alike}) if output.format in ROW_FORMATS else []


def make_commit(execution: Execution, at: int, folder: Folder, now: float) -> Commit:
    """The commit for the job's output with the index `at`, which lies in `folder`."""
    writer, output = execution.writer_of(at), execution.job.outputs[at]
    if not has_parts(execution, Result(writer), folder):
        raise JobError(
            Reason.STORAGE_ERROR,
            f"parts that workers wrote are not in {output.path}/{PRIVATE};"
            " all workers and the coordinator must share that storage",
        )
    own = {execution.job.id, *execution.ledger.runs} if at else ()
    report, (old_parts, foreign) = _report(execution, at, now), _contents(folder, output, own)
    for name in foreign[:1]:
        warning = f"{output.path} also has {name}, which programs that read the folder will mix in"
        report = replace(report, warnings=(*report.warnings, warning))
    expect_distinct(folder, output, [*old_parts, *(part.name for part in report.parts)])
    files = tuple(part.file for part in execution.parts(Result(writer)))
    return Commit(report, files, tuple(old_parts))


def report_if_equal(execution: Execution, at: int, folder: Folder) -> Report | None:
    """The folder's report, if its result is what this finished execution would put there."""
    if not (found := read_report(folder, execution.job.outputs[at].path)):
        return None
    fields = "format", "separator", "inputs", "parts", "counters", "skipped", "partition_by"
    wanted = _report(execution, at, execution.ledger.started)
    if any(getattr(found, field) != getattr(wanted, field) for field in fields):
        return None
    try:
        replaceable_parts(folder, execution.job.outputs[at], own={found.job_id})
        written = folder.modified(SUCCESS)
        # Only a part that may have been edited since is worth reading.
        checks = folder.map(
            lambda part: folder.modified(part.name) < written or is_in_place(folder, part),
            found.parts,
        )
    except (FileNotFoundError, JobError):  # Taking the output will tell what is wrong with it.
        return None
    return found if all(checks) else None


def is_in_place(folder: Folder, part: PartReport) -> bool:
    """The name alone proves nothing: it may be the old result's part."""
    try:
        with folder.open(part.name) as file:
            digest = hashlib.file_digest(file, "sha256")  # type: ignore[call-overload]
    except FileNotFoundError:
        return False
    return bool(digest.hexdigest() == part.sha256)


def has_parts(execution: Execution, result: Result, folder: Folder) -> bool:
    home = execution.folder(result)
    sizes = {f"{home}/{name}": size for name, size in folder.list(home).items()}
    return all(sizes.get(part.file) == part.size for part in execution.parts(result))


def _report(execution: Execution, at: int, now: float) -> Report:
    job, ledger, output = execution.job, execution.ledger, execution.job.outputs[at]
    total = execution.total(execution.nodes)
    inputs = {(p.path, p.location): p.size for split in ledger.plan.splits for p in split}
    measures = execution.measures()
    return Report(
        # A result that version 0.2.0 can read keeps the version that it knows.
        version=2 if output.format in ROW_FORMATS else 1,
        mrkube_version=__version__,
        job_id=job.id,
        name=job.name,
        format=output.format,
        separator=output.separator,
        inputs=tuple(InputReport(path, size) for (path, _), size in inputs.items()),
        steps=tuple(
            _step_report(execution, node, measures[node.step.name])
            for node in execution.latest_by_step()
        ),
        parts=_parts(execution, at),
        counters=total.counters,
        skipped=total.skipped,
        warnings=(*ledger.plan.warnings, *_warnings(execution, total)),
        timings=Timings(_time(ledger.started), _time(now), round(now - ledger.started, 3)),
        resumed=ledger.resumed,
        partition_by=_field_types(execution, at),
    )


def _parts(execution: Execution, at: int) -> tuple[PartReport, ...]:
    output, writer = execution.job.outputs[at], execution.writer_of(at)
    return tuple(
        PartReport(
            file.folder + part_name(output, index, execution.part_count(writer)),
            file.size,
            file.pairs,
            file.sha256,
            file.none_keys,
            file.none_values,
        )
        for index, part in enumerate(execution.of(writer).ordered_parts())
        for file in part.files
    )


def _field_types(execution: Execution, at: int) -> dict[str, str]:
    if not (fields := execution.job.outputs[at].partition_by):
        return {}
    found = Findings(execution.schemas(execution.writer_of(at))).field_types
    return {field: found.get(field, NO_TYPE) for field in fields}


def _step_report(execution: Execution, node: Node, measures: list[Measures]) -> StepReport:
    parts = execution.of(node).parts.values()
    clocks = execution.ledger.clocks.get(node.step.name, {})
    return StepReport(
        maps=execution.map_count(node),
        reduces=execution.partitions(node),
        workers=tuple(sorted({part.worker for part in parts})),
        bytes_from_peers=sum(part.bytes_from_peers for part in parts),
        name=node.step.name,
        rounds=max(1, node.round),
        cached=execution.ledger.reuses.get(node.step.name),
        timing=timing_of(
            node.step, node.reads_input, execution.partitions(node), over_rounds(measures), clocks
        ),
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
    refuted = {side_output_topic(part.name) for part in total.side_parts}
    warnings += (text for topic, text in total.warnings.items() if topic not in refuted)
    warnings += (
        f"input.select names {field!r}, and no record has a value for it"
        for field, has_value in total.selected.items()
        if not (has_value or execution.job.record_limit)
    )
    for loop in execution.job.loops:
        own = execution.total(node for node in execution.nodes if node.name in loop.nodes)
        # On a few records, a counter that is spelt as in the code may well stay at 0.
        literals = repr(loop.counter), f'"{loop.counter}"'
        texts = execution.job.files.values() if execution.job.record_limit else ()
        is_excused = any(literal in text for text in texts for literal in literals)
        if loop.counter and loop.counter not in own.counters and not is_excused:
            warnings.append(
                f"a loop ended after one round, since nothing has counted {loop.counter} in it"
            )
    steps = execution.job.steps
    warnings += (
        warning
        for at in range(len(execution.job.outputs))
        for warning in _misread_folders(execution, at)
    )
    if members := sum(total.built_in(s.name, Kind.MAP, "members_left_out") for s in steps):
        warnings.append(f"members of archives left out: {members}; the tasks' logs say which")
    if execution.job.is_trial:
        warnings += (f"skipped {record}" for record in total.skipped[:_SKIPS_OF_TRIAL])
    elif skipped := len(total.skipped):
        warnings.append(f"bad records skipped: {skipped}; {SUCCESS} lists them")
    return warnings


def _misread_folders(execution: Execution, at: int) -> Iterator[str]:
    output = execution.job.outputs[at]
    for field in output.partition_by:
        folders = (hive.texts_in(dirname(part.name)) for part in _parts(execution, at))
        texts = {folder.get(field, hive.NULL) for folder in folders} - {hive.NULL}
        numbers: dict[str, float] = {**hive.guess_numbers(texts)}
        if not numbers and all(re.fullmatch(r"-?\d+(\.\d+)?", text) for text in texts):
            # Only Polars reads such names as floats.
            numbers = {text: float(text) for text in texts if "." in text}
        changed = [pair for pair in numbers.items() if pair[0] != str(pair[1])]
        for text, number in sorted(changed)[:1]:
            yield (
                f"in {output.path}, other programs would read {field}={text} as the number"
                f" {number}, unless they are told that {field} is a string"
            )


def _time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds")
