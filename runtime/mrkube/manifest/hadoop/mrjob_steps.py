"""An MRJob as a job of streaming steps, each of whose programs is the script itself."""

import re
import shlex
from collections.abc import Sequence
from pathlib import Path

from mrkube.manifest.envelope import Manifest, Note, manifest_around
from mrkube.manifest.hadoop import settings as names
from mrkube.manifest.hadoop import translation
from mrkube.manifest.hadoop.mrjob_description import Description, Step, describe
from mrkube.manifest.hadoop.refusal import NO_JAVA, unsupported
from mrkube.manifest.hadoop.settings import Settings
from mrkube.manifest.hadoop.shipping import Shipment
from mrkube.manifest.hadoop.translation import Fields, Programs, expect_text, grouped
from mrkube.manifest.imports import modules_beside
from mrkube.model import JobError, Reason

_SORT_VALUES = {
    names.KEY_FIELDS: "2",
    names.PARTITIONER: "KeyFieldBasedPartitioner",
    names.PARTITION_BY: "-k1,1",
}
_SORT_BY_KEY = r"LC_ALL=C sort -s -t $'\t' -k1,1"

# mrjob's own options, by its names for them. Those that are in neither table are noted.
_TRANSLATED = "cmdenv", "jobconf", "upload_files", "upload_dirs", "upload_archives", "conf_paths"
_REFUSED = {
    "output_dir": "give -o before the --",
    "hadoop_extra_args": "give settings with -D",
    "py_files": "put the modules beside the script, or in the image",
    **dict.fromkeys(
        ["setup", "bootstrap", "bootstrap_actions", "python_bin", "task_python_bin", "sh_bin"],
        "prepare an image, or add requirements to what `mrkube submit --dry-run` prints",
    ),
}


def manifest_of_mrjob(script: Path, args: Sequence[str], note: Note) -> Manifest | None:
    """None if the script has no MRJob."""
    if not (job := describe(script, args)):
        return None
    _expect_supported(script, job, note)
    layers = [_SORT_VALUES] if job.sort_values else []
    layers += [job.jobconf, {names.PARTITIONER: job.partitioner} if job.partitioner else {}]
    each = [Settings(*layers, step.jobconf) for step in job.steps]
    translation.expect_line_input("HADOOP_INPUT_FORMAT", job.input_format, each[0])
    if ignored := dict.fromkeys(name for settings in each for name in settings.ignored()):
        note(f"ignoring what only tunes Hadoop: {', '.join(ignored)}")
    spec = {
        "input": {"format": "path"} if job.steps[0].input_manifest else {},
        "args": Settings(job.jobconf).variables() | job.cmdenv,
        **_shipment(script, job).fields(),
        "steps": [_step(job, number, settings, note) for number, settings in enumerate(each)],
        "output": translation.output_of(each[-1], note),
        "tasks": translation.tasks_of(Settings(*layers, *(step.jobconf for step in job.steps))),
    }
    spec = {name: value for name, value in spec.items() if value or name == "input"}
    return manifest_around(spec, Settings(*layers).text(names.NAME, script.stem))


def _expect_supported(script: Path, job: Description, note: Note) -> None:
    if not job.steps:
        message = f"{script} has no steps; give its MRJob a mapper, a reducer or steps()"
        raise JobError(Reason.INVALID_JOB, message)
    for number, step in enumerate(job.steps, 1):
        if step.type != "streaming":
            kind = "".join(word.capitalize() for word in step.type.split("_"))
            raise unsupported(f"the {kind}Step (step {number})", "mrkube runs MRSteps alone")
        if step.input_manifest and number > 1:
            raise unsupported(f"mapper_raw in step {number}", "only the first step reads files")
    expect_text("HADOOP_OUTPUT_FORMAT", job.output_format, "TextOutputFormat")
    if job.libjars:
        raise unsupported("LIBJARS", NO_JAVA)
    if job.inputs:
        raise unsupported(f"input after the -- ({job.inputs[0]})", "give it before")
    if (option := job.runner_options.get("conf_paths")) and option != "--no-conf":
        raise unsupported(f"mrjob's {option}", "give the file's options on the command line")
    for name, option in job.runner_options.items():
        if name in _REFUSED:
            raise unsupported(f"mrjob's {option}", _REFUSED[name])
    options = [option for name, option in job.runner_options.items() if name not in _TRANSLATED]
    if ignored := [*options, *filter(None, [job.conf])]:
        note(f"ignoring what is for mrjob's own runners: {', '.join(ignored)}")


def _shipment(script: Path, job: Description) -> Shipment:
    shipment = Shipment()
    for name, path in job.files.items():
        shipment.add(path, name)
    for name, path in job.archives.items():
        shipment.unpack(path, name)
    for module in modules_beside(script):
        if (name := str(module.relative_to(script.parent))) not in shipment:
            shipment.add(str(module), name)
    return shipment


def _step(job: Description, number: int, settings: Settings, note: Note) -> Fields:
    step = job.steps[number]
    mapper, combiner, reducer = (_command(job, number, role) for role in Programs._fields)
    shuffles = bool(reducer) and settings.number(names.REDUCES) != 0
    if combiner and not reducer:  # Hadoop would skip it, but mrjob's own runners do not
        sort = "LC_ALL=C sort" if job.sort_values else _SORT_BY_KEY
        mapper, combiner = f"{mapper or 'cat'} | {sort} | {combiner}", None
    programs = Programs(mapper, combiner, reducer)
    return translation.step_of(_with_own_settings(programs, step, job), settings, shuffles, note)


def _command(job: Description, number: int, role: str) -> str | None:
    step = job.steps[number]
    if not (task := getattr(step, role)):
        return None
    if task.command:  # which mrjob gives to no shell
        try:
            return shlex.join(shlex.split(task.command))
        except ValueError as error:
            message = f"the {role}_cmd of step {number + 1} is no command: {error}"
            raise JobError(Reason.INVALID_JOB, message) from None
    words = ["python", f"./{job.script}", f"--step-num={number}", f"--{role}", *job.args]
    if role == "mapper" and step.input_manifest:
        words = ["python", "-P", "-m", f"{__package__}.mapper_raw", *words]
    if not task.pre_filter:
        return shlex.join(words)
    pre_filter = grouped(task.pre_filter)
    if re.search(r"grep\b", pre_filter):  # whose 1 means only that no line matched
        pre_filter = f"{{ {pre_filter} || [ $? = 1 ]; }}"
    return f"{pre_filter} | {shlex.join(words)}"


def _with_own_settings(programs: Programs, step: Step, job: Description) -> Programs:
    """`args` are for all steps, so those of one step are set by its commands."""
    variables = Settings(step.jobconf).variables()
    own = {name: value for name, value in variables.items() if name not in job.cmdenv}
    return Programs(*(each and translation.exporting(own, each) for each in programs))
