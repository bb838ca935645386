"""The MapReduceJob resource. The CRD is generated from this model."""

import base64
from collections.abc import Collection
from pathlib import PurePosixPath
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    ConfigDict,
    Field,
    ValidationInfo,
    field_validator,
    model_validator,
)

from mrkube.model.files import MAX_FILES_BYTES, included_name
from mrkube.spec.base import Positive, Section, Text
from mrkube.spec.graph import Graph
from mrkube.spec.paths import InputPath, OutputPath
from mrkube.spec.pods import EnvVar, PodTemplate, Pool, Resources, Workers
from mrkube.spec.work import Input, Output, Step, Tasks

NAME_PATTERN = r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$"

# The fields that can change once a job exists. None of them bears on its result.
MUTABLE = {
    "workers",
    "min_workers",
    "resources",
    "suspend",
    "active_deadline_seconds",
    "ttl_seconds_after_finished",
}

NEEDS_FROM = "each needs from, the step or side output that it takes"
NO_SKIPPING_FOR_COMMANDS = "has no effect on a streaming first step, whose mapper must skip them"


def _base64(text: str) -> str:
    try:
        base64.b64decode("".join(text.split()), validate=True)
    except ValueError:
        raise ValueError("is not Base64; give what `base64 FILE` prints, or use files") from None
    return "".join(text.split())


Base64 = Annotated[
    str, AfterValidator(_base64), Field(json_schema_extra={"pattern": r"^[A-Za-z0-9+/=\s]*$"})
]


class JobSpec(Section):
    input: Input
    """The files to read."""

    more_inputs: Annotated[list[Input], Field(max_length=100)] = []
    """Further inputs, each with the fields of input."""

    args: dict[str, Any] = {}
    """Name to JSON value. Each is given to the functions that have a keyword-only parameter of
    its name, put for ${name} in paths, and an environment variable of streaming commands."""

    files: Annotated[dict[str, str], Field(max_length=10_000)] = {}
    """Name to text. They are laid in the tasks' working folder, which is on sys.path."""

    binary_files: Annotated[dict[str, Base64], Field(max_length=10_000)] = {}
    """Name to Base64, for files that are not text. They are laid beside files."""

    include: Annotated[list[InputPath], Field(max_length=100)] = []
    """Files and folders of code, laid beside files under their last names. mrkube submit packs
    them. After kubectl apply, they start where the input's paths do."""

    side_inputs: Annotated[dict[str, InputPath], Field(max_length=100)] = {}
    """Name to a file or folder in storage, of any size. It appears beside files, read-only."""

    requirements: list[Text] = []
    """Lines of a pip requirements file, installed for the job alone before its tasks start.
    Relative paths start where the input's do."""

    steps: Annotated[list[Step], Field(min_length=1, max_length=100)]
    """The steps, in the order in which they run."""

    output: Output
    """Where and how the result is written."""

    more_outputs: Annotated[list[Output], Field(max_length=16)] = []
    """Further results, each with the fields of output and a folder of its own. Nothing appears in
    any until every task is done, and the _SUCCESS of output comes last."""

    tasks: Tasks = Field(default_factory=Tasks)
    """What happens when tasks fail, hang or lag."""

    resume: Literal["auto", "always", "never"] = "auto"
    """What a new run takes over from an unfinished one. auto keeps work whose code, input and
    dependencies are unchanged, except in a step whose code failed the job. always keeps that
    too, and never keeps nothing."""

    cache: OutputPath | None = None
    """A folder that keeps finished work, so that later runs redo only what changed."""

    workers: Workers = 2
    """The most worker pods. A job has no more than its tasks can use. kubectl scale sets it."""

    min_workers: Annotated[int, Field(ge=0, le=10_000)] = 1
    """The fewest worker pods while the job runs, unless workers is lower."""

    resources: Resources = Field(default_factory=Resources)
    """Each worker's resources, which set its slots and memory budget. 1 CPU and 1Gi if unset.
    A change replaces the workers, and repeats no finished task."""

    image: Text | None = None
    """The pods' image. Unset, it is the one that the operator was installed with."""

    claim_name: Text | None = None
    """A PersistentVolumeClaim that every pod can write to. Relative paths start at its root."""

    env: list[EnvVar] = []
    """Environment variables, as on a container."""

    env_from: list[dict[str, Any]] = []
    """Secrets and ConfigMaps to take environment variables from, as on a container."""

    pod_template: PodTemplate | None = None
    """Laid over the pods that the operator makes: node selectors, tolerations, volumes, a service
    account, sidecars, labels."""

    coordinator_pod_template: PodTemplate | None = None
    """For the coordinator's pod, in place of podTemplate."""

    suspend: bool = False
    """Whether the job is to have no pods for now. Resuming repeats no finished task."""

    active_deadline_seconds: Positive | None = None
    """The job fails this long after it was submitted, or last resumed. Time in Kubernetes' queues
    does not count."""

    ttl_seconds_after_finished: Annotated[int, Field(ge=0, le=2**31 - 1)] | None = None
    """A job in a cluster is deleted this long after its end. Its output stays."""

    @property
    def inputs(self) -> list[Input]:
        return [self.input, *self.more_inputs]

    @property
    def outputs(self) -> list[Output]:
        return [self.output, *self.more_outputs]

    @property
    def graph(self) -> Graph:
        return Graph(self.inputs, self.steps)

    @property
    def pools(self) -> list[Pool]:
        numbers = range(1, len(self.steps) + 2)
        return list({pool.number: pool for pool in map(self.pool_of, numbers)}.values())

    def pool_of(self, number: int) -> Pool:
        """Steps count from 1. Those that mrkube adds to write outputs come after the user's."""
        own = [(step.resources, step.pod_template) for step in self.steps]
        if number > len(own) or own[number - 1] == (None, None):
            return Pool(0, self.resources, self.pod_template)
        resources, template = pods = own[number - 1]
        return Pool(own.index(pods) + 1, resources or self.resources, template or self.pod_template)

    def own_workers_of(self, number: int) -> int | None:
        return self.steps[number - 1].workers if number <= len(self.steps) else None

    def worker_bounds_of(self, number: int) -> tuple[int, int]:
        most = self.own_workers_of(number) or self.workers
        return min(self.min_workers, most), most

    @field_validator("files", "binary_files")
    @classmethod
    def _inside_working_folder(cls, files: dict[str, str], info: ValidationInfo) -> dict[str, str]:
        """Binary files come second, and are checked together with the others."""
        is_binary = info.field_name == "binary_files"
        texts = info.data.get("files", {}) if is_binary else files
        size = sum(len(text.encode()) for text in texts.values())
        if is_binary:
            size += sum(len(text.rstrip("=")) * 3 // 4 for text in files.values())
            for name in sorted(files.keys() & texts.keys()):
                raise ValueError(f"{name!r} is in files too; remove one")
        if size > MAX_FILES_BYTES:
            raise ValueError(
                f"the limit is {MAX_FILES_BYTES >> 20} MiB; name large data in sideInputs"
            )
        _check_names(texts | files)
        return files

    @field_validator("include", "side_inputs")
    @classmethod
    def _own_names(cls, given: Any, info: ValidationInfo) -> Any:
        fields = info.data | {str(info.field_name): given}
        names = {*fields.get("files", ()), *fields.get("binary_files", ())}
        for path in fields.get("include", ()):
            if included_name(path) in ("", ".", ".."):
                raise ValueError(f"{path} has no last name; list the files and folders in it")
        for name in *map(included_name, fields.get("include", ())), *fields.get("side_inputs", ()):
            if any(f"{other}/".startswith(f"{name}/") for other in names):
                raise ValueError(f"two things in the working folder would be called {name!r}")
            names.add(name)
        _check_names(names)
        return given

    @field_validator("steps")
    @classmethod
    def _sound_graph(cls, steps: list[Step], info: ValidationInfo) -> list[Step]:
        if inputs := _inputs_so_far(info):
            Graph(inputs, steps).check_steps(info.data.get("args", ()))
        return steps

    @field_validator("more_outputs")
    @classmethod
    def _have_sources(cls, more: list[Output]) -> list[Output]:
        if not all(output.from_ for output in more):
            raise ValueError(NEEDS_FROM)
        return more

    @field_validator("tasks")
    @classmethod
    def _no_skipping_for_commands(cls, tasks: Tasks, info: ValidationInfo) -> Tasks:
        inputs, steps = _inputs_so_far(info), info.data.get("steps")
        if tasks.max_bad_records and inputs and steps:
            graph = Graph(inputs, steps)
            if all(step.streaming for at, step in enumerate(steps) if graph.inputs_of(at)):
                raise ValueError(f"maxBadRecords {NO_SKIPPING_FOR_COMMANDS}")
        return tasks

    @model_validator(mode="after")
    def _outputs_have_sources(self) -> Self:
        self.graph.check_outputs(self.outputs)
        return self


def _check_names(names: Collection[str]) -> None:
    for name in names:
        if "\0" in name or {"", ".", ".."} & set(name.split("/")):
            raise ValueError(f"{name!r} must be a relative name, such as job.py or lib/util.py")
        if any(str(folder) in names for folder in PurePosixPath(name).parents):
            raise ValueError(f"{name!r} is inside another of the files")


def _inputs_so_far(info: ValidationInfo) -> list[Input]:
    """Empty if an input is invalid, since that fault has its own message."""
    data = info.data
    return [data["input"], *data["more_inputs"]] if {"input", "more_inputs"} <= data.keys() else []


class Metadata(Section):
    model_config = ConfigDict(extra="allow")

    name: Annotated[str, Field(max_length=63, pattern=NAME_PATTERN)]


class MapReduceJob(Section):
    """A MapReduce job: input files, steps of functions or commands, and an output folder."""

    api_version: Literal["mrkube.io/v1alpha1"]
    kind: Literal["MapReduceJob"]
    metadata: Metadata
    spec: JobSpec
    status: dict[str, Any] | None = Field(default=None, exclude=True)
