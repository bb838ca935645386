"""A job cut down to a trial, which writes its pairs for people, and leaves the outputs alone."""

from msgspec.structs import replace

from mrkube import spec
from mrkube.model import JobError, Reason
from mrkube.model.job import SHOWN, SPARE_FILES, Job
from mrkube.model.messages import Trial
from mrkube.plan.job import compile_job
from mrkube.spec.work import Output
from mrkube.storage import File


def compile_trial(
    manifest: spec.MapReduceJob, job_id: str, root: str, trial: Trial
) -> tuple[spec.JobSpec, Job]:
    given = manifest.spec
    steps, shown = given.steps, [given.graph.source_of(output) for output in given.outputs]
    if trial.until:
        steps = steps[: _number_of(trial.until, given)]
        shown = [given.graph.names[len(steps) - 1], *steps[-1].side_outputs]
        if trial.until in steps[-1].side_outputs:
            shown = [trial.until]
    main, *more = (
        Output.model_construct(path=f"{trial.folder}/{at}-{name}", from_=name, format=SHOWN)
        for at, name in enumerate(dict.fromkeys(shown))
    )
    # An input that only later steps read need not exist yet.
    read = [input for at in range(len(steps)) for input in given.graph.inputs_of(at)]
    input, *more_inputs = (each for each in given.inputs if each in read)
    changes = {"steps": steps, "output": main, "more_outputs": more, "cache": None}
    changes |= {"input": input, "more_inputs": more_inputs}
    given = given.model_copy(update=changes)
    job = compile_job(manifest.model_copy(update={"spec": given}), job_id, root)
    # An argument may be used only by steps or outputs that the trial leaves out.
    used = compile_job(manifest, job_id, root).path_args
    path_args = tuple(job.args) if len(steps) < len(manifest.spec.steps) else used
    return given, replace(job, record_limit=trial.limit, path_args=path_args)


def first_files(files: list[File], limit: int) -> list[File]:
    """The files that can hold the first `limit` records."""
    return [file for file in files if file.size][: limit + SPARE_FILES] or files[:1]


def _number_of(step: str, job: spec.JobSpec) -> int:
    """The step may be given by its name, its number or one of its side outputs."""
    names = job.graph.names
    for number, (name, given) in enumerate(zip(names, job.steps, strict=True), 1):
        if step in (name, *given.side_outputs):
            return number
    if step.isdecimal() and 1 <= int(step) <= len(names):
        return int(step)
    raise JobError(Reason.INVALID_JOB, f"there is no step {step}; the job has {', '.join(names)}")
