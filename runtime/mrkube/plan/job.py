"""From the user's manifest to the job that the runtime runs."""

import base64
import json
import sys
from itertools import permutations
from typing import Any

import msgspec
from msgspec.structs import replace

from mrkube import spec, storage
from mrkube.model import JobError, Reason, arguments, quantity
from mrkube.model.env import is_credential, plain_env
from mrkube.model.job import Cache, Input, Job, Limits, Output
from mrkube.model.keys import digest
from mrkube.model.layout import cache_home
from mrkube.model.paths import check_output, without_secrets
from mrkube.model.pools import Capacity, Placement
from mrkube.plan.graph import compile_graph
from mrkube.spec import work
from mrkube.version import __version__


def compile_job(manifest: spec.MapReduceJob, job_id: str, root: str) -> Job:
    given = manifest.spec
    graph = compile_graph(given)
    outputs = [
        _compile_output(output, in_order, given.args, root)
        for output, in_order in zip(given.outputs, graph.in_order, strict=True)
    ]
    _expect_own_folders(outputs)
    paths = [output.path for output in given.outputs]
    paths += (path for input in given.inputs for path in input.paths)
    paths += [*given.side_inputs.values(), given.cache or ""]
    env = plain_env([variable.model_dump(by_alias=True) for variable in given.env])
    job = Job(
        id=job_id,
        name=manifest.metadata.name,
        environment=_environment(given, env),
        inputs=msgspec.convert(given.inputs, tuple[Input, ...], from_attributes=True),
        nodes=graph.nodes,
        loops=graph.loops,
        output=outputs[0],
        more_outputs=tuple(outputs[1:]),
        limits=msgspec.convert(given.tasks, Limits, from_attributes=True),
        files=given.files,
        binary_files={name: base64.b64decode(text) for name, text in given.binary_files.items()},
        env=env,
        root=root,
        requirements=tuple(given.requirements),
        args={name: json.dumps(value, sort_keys=True) for name, value in given.args.items()},
        path_args=tuple(sorted({name for path in paths for name in arguments.names_in(path)})),
        resume=given.resume,
        allowances=_allowances(given),
        deadline_seconds=given.active_deadline_seconds,
    )
    return replace(job, cache=_compile_cache(given.cache, given, job)) if given.cache else job


def place_steps(given: spec.JobSpec, job: Job) -> tuple[Placement, ...]:
    placements = []
    for number, step in enumerate(job.steps, 1):
        pool = given.pool_of(number)
        cpus, gpus = quantity.whole(pool.resources.cpu), pool.resources.gpus
        worker = Capacity(gpus or cpus, cpus, gpus, pool.number)
        is_limited = given.own_workers_of(number) is not None
        placements.append(Placement(step.name, *given.worker_bounds_of(number), worker, is_limited))
    return tuple(placements)


def _compile_output(given: work.Output, in_order: bool, args: dict[str, Any], root: str) -> Output:
    path = arguments.fill_in(given.path, args, check_output)
    output = {**dict(given), "path": path, "location": storage.locate(path, root)}
    if given.compression == "none":
        del output["compression"]
    return msgspec.convert(output | {"in_order": in_order}, Output)


def _expect_own_folders(outputs: list[Output]) -> None:
    for one, other in permutations(outputs, 2):
        if _is_within(one.location, other.location):
            message = (
                f"the outputs {one.path} and {other.path} overlap; give each a folder of its own"
            )
            raise JobError(Reason.INVALID_JOB, message)


def _compile_cache(path: str, given: spec.JobSpec, job: Job) -> Cache:
    path = arguments.fill_in(path, given.args, check_output)
    location = storage.locate(path, job.root)
    for output in job.outputs:
        if _is_within(location, output.location) or _is_within(output.location, location):
            message = f"the cache {path} overlaps the output {output.path}; keep it elsewhere"
            raise JobError(Reason.INVALID_JOB, message)
    # A job that writes to a new folder each night is known by its inputs and its steps.
    inputs = [arguments.fill_in(each, given.args) for input in given.inputs for each in input.paths]
    work = job.root, [*map(without_secrets, inputs)], job.nodes
    return Cache(path, location, cache_home(digest(job.output.location), digest(work)))


def _is_within(location: str, folder: str) -> bool:
    return f"{location}/".startswith(f"{folder}/")


def _environment(given: spec.JobSpec, env: dict[str, str]) -> str:
    # The clouds' variables set up storage. If the job's code reads one, its tasks record that.
    variables = {
        name: value
        for name, value in env.items()
        if not (is_credential(name) or name.startswith(("AWS_", "AZURE_", "GOOGLE_")))
    }
    # The requirements are not in it, since tasks record which packages they import.
    # With a cache, tasks import other modules and record more, so their work is not the same.
    return digest([__version__, sys.version_info[:2], given.image, variables, bool(given.cache)])


def _allowances(given: spec.JobSpec) -> str:
    resources = [given.resources, *(step.resources for step in given.steps if step.resources)]
    memories = [(each.requests | each.limits).get("memory") for each in resources]
    return digest([dict(given.tasks), *(memory and quantity.whole(memory) for memory in memories)])
