"""A job's splits and partition counts."""

from collections.abc import Callable
from functools import partial

from msgspec.structs import replace

from mrkube import spec
from mrkube.model import quantity
from mrkube.model.arguments import fill_in
from mrkube.model.job import UNNAMED, Input, Job, Plan, Split, default_partitions
from mrkube.model.messages import Submission
from mrkube.plan import hive
from mrkube.plan.cutting import Cutting
from mrkube.plan.headers import expect_headers
from mrkube.plan.job import compile_job, place_steps
from mrkube.plan.listing import list_files, warn_of_left_out
from mrkube.plan.side_inputs import find_side_inputs
from mrkube.plan.splits import Splitter, make_splits
from mrkube.plan.trial import compile_trial, first_files
from mrkube.storage import File


def prepare(
    job_id: str, submission: Submission, in_pods: bool = False
) -> tuple[Job, Callable[[], Plan]]:
    """The job at once, and its plan on demand: listing takes time, and may never be needed."""
    manifest = spec.validate_json(submission.manifest)
    if submission.trial:
        given, job = compile_trial(manifest, job_id, submission.root, submission.trial)
    else:
        given, job = manifest.spec, compile_job(manifest, job_id, submission.root)
    job = replace(job, profiles=submission.profiles)
    # The pods have the job's `env` already, including what only the kubelet can fill in.
    if in_pods:
        job = replace(job, env={}, placements=place_steps(manifest.spec, job))
    return job, partial(_make_plan, given, job)


def _make_plan(given: spec.JobSpec, job: Job) -> Plan:
    # A name is read twice only if two inputs read it in different ways.
    found: dict[tuple[object, int], tuple[File, int]] = {}
    listings, splitters = [], []
    for index, (input, settings) in enumerate(zip(given.inputs, job.inputs, strict=True)):
        paths = [fill_in(path, given.args) for path in input.paths]
        is_parquet = input.format == "parquet"
        listings.append(list_files(paths, job.root, job.destinations, is_parquet))
        files = listings[-1].files
        alike = job.inputs.index(settings)
        if input.format == "csv" and not (input.columns or input.header):
            expect_headers(files[: job.record_limit or None], settings)
        for identity, file in listings[-1].by_identity.items():
            # Even a chmod changes `touched`, so only a job with a cache, whose results may be kept
            # for months, goes by it.
            kept = file if job.cache else file._replace(touched=0)
            found.setdefault((identity, alike), (kept, index))
        size = quantity.whole(input.split_size) if input.split_size else None
        columns = hive.folder_columns(files, input.format)
        cutting = Cutting(settings, _is_read_by_programs(job, settings))
        splitters.append(Splitter(index, files, size, cutting, columns))
    # A split has the files of one source, since each source may have a mapper of its own.
    splits: list[Split] = []
    if job.record_limit:  # An input's reader must see all of its records, to stop at the limit.
        for index, splitter in enumerate(splitters):
            files = sorted(file for file, input in found.values() if input == index)
            splits += filter(
                None, [tuple(map(splitter.whole, first_files(files, job.record_limit)))]
            )
    else:
        for name in dict.fromkeys(input.name for input in job.inputs):
            own = sorted(each for each in found.values() if job.inputs[each[1]].name == name)
            splits += make_splits((file, splitters[index]) for file, index in own)
    total = 0 if job.record_limit else sum(file.size for file, _ in found.values())
    default = default_partitions(total)
    partitions = {s.name: (s.partitions or default) if s.shuffles else 0 for s in job.steps}
    warnings = [warning for listing in listings for warning in listing.warnings]
    warnings += warn_of_left_out(listings)
    return Plan(tuple(splits), partitions, tuple(warnings), tuple(find_side_inputs(given, job)))


def _is_read_by_programs(job: Job, input: Input) -> bool:
    edges = (edge for node in job.nodes if node.step.streaming for edge in node.sources)
    return any(edge.name == (input.name or UNNAMED) for edge in edges)
