"""A job as the runtime sees it: checked, with its defaults filled in and its input cut up."""

from math import log2
from typing import Final, Literal

from msgspec import Struct

from mrkube.model.pools import Placement

# As a source, all the inputs that have no name.
UNNAMED = ""
IDENTITY = "identity"
HASH = "hash"
RANGE = "range"
# Reducers that the kernel runs, on the map side too.
FOLDS = ("sum", "min", "max", "count", "first")
InputFormat = Literal["lines", "jsonl", "csv", "parquet", "file", "stream", "path"]
OutputFormat = Literal["text", "jsonl", "csv", "parquet", "frames"]
# The output formats that have rows with fields. Their parts end in the format's name.
ROW_FORMATS = ("jsonl", "csv", "parquet")
# The input formats that have an `encoding`.
TEXT_FORMATS = ("lines", "jsonl", "csv", "file")
# The output format of a trial, which is for people to read and can show any pair.
SHOWN = "shown"
# A trial looks at this many more files of an input than it wants records, since some may have none.
SPARE_FILES = 10_000
BatchFormat = Literal["list", "arrow"]
LIST: Final = "list"
ARROW = "arrow"
# The input formats that can be read as Arrow's batches.
ARROW_FORMATS = ("lines", "jsonl", "csv", "parquet")
# The `encoding` that decodes nothing.
BYTES = "bytes"
# The `quote` of a file in which quotes are text like any other.
NO_QUOTE = "none"
# The codecs that input may have, with the suffixes that stand for each. Output gets the first.
CODECS = {
    "gzip": (".gz", ".gzip", ".bgz", ".bgzf"),
    "bzip2": (".bz2", ".bzip2"),
    "xz": (".xz", ".lzma"),
    "zstd": (".zst", ".zstd"),
    "lz4": (".lz4",),
    "deflate": (".deflate", ".zlib", ".zz"),
}
SUFFIXES = {codec: suffixes[0] for codec, suffixes in CODECS.items()}
MAX_PARTITIONS = 100_000
# Unless the user sets the number of partitions, there is about one for each this many bytes.
PARTITION_BYTES = 32 << 20
MAX_DEFAULT_PARTITIONS = 2000
FEW_PARTITIONS = 8
MAX_ROUNDS = 1000


class Input(Struct, frozen=True):
    format: str = "lines"
    encoding: str = "utf-8"
    encoding_errors: str = "strict"
    compression: str = "auto"
    delimiter: str | None = None
    skip_lines: int = 0
    columns: tuple[str, ...] = ()
    batch_size: int | None = None
    quote: str | None = None
    escape: str | None = None
    name: str | None = None
    batch_format: str = LIST
    select: tuple[str, ...] = ()

    @property
    def is_batched(self) -> bool:
        return bool(self.batch_size) or self.batch_format == ARROW


class Streaming(Struct, frozen=True):
    mapper: str | None = None
    combiner: str | None = None
    reducer: str | None = None
    separator: str = "\t"
    key_fields: int = 1
    field_separator: str = "\t"
    partition_by: str | None = None
    sort_by: str | None = None


class Step(Struct, frozen=True):
    name: str = "step1"
    mapper: str = IDENTITY
    combiner: str | None = None
    reducer: str | None = None
    partitioner: str = HASH
    sort_values: bool = False
    descending: bool = False
    partitions: int | None = None  # as the user asked; the plan has the number that holds
    streaming: Streaming | None = None
    join: bool = False
    side_outputs: tuple[str, ...] = ()
    batch_size: int | None = None
    batch_format: str = LIST
    cpus_per_task: int = 1

    @property
    def is_batched(self) -> bool:
        return bool(self.batch_size) or self.batch_format == ARROW

    @property
    def shuffles(self) -> bool:
        return bool((self.streaming or self).reducer)


class Edge(Struct, frozen=True):
    """Where some of a node's data comes from."""

    name: str  # of an input, a step or a side output
    nodes: tuple[str, ...] = ()  # the ids of the nodes that make it; none for an input
    mapper: str = IDENTITY


class Survey(Struct, frozen=True):
    """What an output must know of all the rows of one result, before it can write any."""

    result: str  # the name of a step or a side output
    names: bool = False  # of the columns
    types: bool = False
    partition_by: tuple[str, ...] = ()


class Node(Struct, frozen=True):
    """One pass over some data. A step is compiled to one node or more."""

    name: str
    step: Step
    sources: tuple[Edge, ...]
    broadcasts: tuple[Edge, ...] = ()
    samples: bool = False  # whether it only chooses the boundaries of a `range` step
    boundaries_from: str | None = None
    output: int | None = None  # which of the job's outputs it writes, if any
    surveys: tuple[Survey, ...] = ()
    writes_for: str | None = None  # the step whose pairs it writes, if it is no step of the user's
    round: int = 0  # from 1, once a loop has been unrolled
    schema: str | None = None  # the `module:NAME` of its output's schema
    # The input bytes per partition, for a node that reads other nodes' results. With 0, the plan's
    # number of partitions holds.
    partition_bytes: int = 0
    pod: str = ""  # a digest of the variables and volumes that its step's own pods add, if any

    @property
    def id(self) -> str:
        return f"{self.name}.{self.round}" if self.round else self.name

    @property
    def reads_input(self) -> bool:
        return not all(source.nodes for source in self.sources)

    @property
    def functions(self) -> list[tuple[str, str]]:
        """The role and the `module:function` of each of the user's functions, and of a schema."""
        step = self.step
        mappers = dict.fromkeys([step.mapper, *(source.mapper for source in self.sources)])
        roles = [("mapper", mapper) for mapper in mappers]
        roles += [
            (role, getattr(step, role) or "") for role in ("combiner", "reducer", "partitioner")
        ]
        roles.append(("schema", self.schema or ""))
        return [(role, function) for role, function in roles if ":" in function]

    @property
    def modules(self) -> set[str]:
        return {function.partition(":")[0] for _, function in self.functions}


class Loop(Struct, frozen=True):
    nodes: tuple[str, ...]
    at_most: int
    counter: str | None  # Another round follows while a round's total of this is above 0.
    # The mapper for the previous round's pairs, which replace the first source from round 2 on.
    mapper: str


class Output(Struct, frozen=True):
    path: str  # as the user spells it
    location: str
    format: str = "text"
    separator: str = "\t"
    overwrite: bool = False
    compression: str | None = None
    part_names: str = "mrkube"
    in_order: bool = False  # whether the order of its parts means something
    partition_by: tuple[str, ...] = ()


class Cache(Struct, frozen=True):
    path: str  # as the user spells it
    location: str
    home: str  # the folder in it to which this job writes


class Limits(Struct, frozen=True):
    max_attempts: int = 4
    timeout_seconds: int = 600
    deadline_seconds: int | None = None
    backups: bool = True
    max_bad_records: int = 0


class Job(Struct, frozen=True):
    id: str
    name: str
    environment: str  # a digest of what all steps run in: versions, image, packages, variables
    inputs: tuple[Input, ...]
    nodes: tuple[Node, ...]  # in the order in which they run
    output: Output
    limits: Limits = Limits()
    files: dict[str, str] = {}
    env: dict[str, str] = {}
    root: str = ""  # where relative paths start
    requirements: tuple[str, ...] = ()
    args: dict[str, str] = {}  # as JSON
    path_args: tuple[str, ...] = ()  # the `args` that paths use, which no function need take
    binary_files: dict[str, bytes] = {}
    resume: str = "auto"
    # A digest of `tasks` and the memory limits. Changing those may fix a failed job without a
    # change to its code.
    allowances: str = ""
    loops: tuple[Loop, ...] = ()
    more_outputs: tuple[Output, ...] = ()
    deadline_seconds: int | None = None  # for the whole job; `limits` has that of an attempt
    placements: tuple[Placement, ...] = ()  # one for each step, if the job has pods of its own
    cache: Cache | None = None
    record_limit: int = 0  # for each input, in a trial
    profiles: bool = False  # whether the user's code is sampled more often than usual

    @property
    def outputs(self) -> tuple[Output, ...]:
        return self.output, *self.more_outputs

    @property
    def destinations(self) -> dict[str, Output]:
        """The folders that the job writes to, by their names in messages."""
        outputs = {f"the output {output.path}": output for output in self.outputs}
        if cache := self.cache:
            outputs[f"the cache {cache.path}"] = Output(cache.path, cache.location)
        return outputs

    @property
    def steps(self) -> list[Step]:
        return list({node.step.name: node.step for node in self.nodes}.values())

    def node(self, name: str) -> Node:
        return next(node for node in self.nodes if node.name == name)

    def only_writes(self, node: Node) -> Output | None:
        """The output, if the node was added to write it and runs none of the user's code."""
        return self.outputs[node.output] if node.writes_for and node.output is not None else None

    def partitioned(self, node: Node) -> Output | None:
        """The output, if the node was added to sort its rows into folders."""
        return output if (output := self.only_writes(node)) and output.partition_by else None

    def loop_of(self, node: Node) -> Loop | None:
        return next((loop for loop in self.loops if node.name in loop.nodes), None)

    def with_loop(self, node: Node) -> list[Node]:
        """All the nodes of this node's loop, or only this node if it is in none."""
        loop = self.loop_of(node)
        return [self.node(name) for name in loop.nodes] if loop else [node]

    def placement_of(self, step: str) -> Placement | None:
        return next((each for each in self.placements if each.step == step), None)

    def pool_of(self, step: str) -> int:
        return placement.worker.pool if (placement := self.placement_of(step)) else 0

    def number_of(self, step: Step) -> int:
        """From 1, to show how far a job has come."""
        return self.steps.index(step) + 1

    @property
    def needs_preflight(self) -> bool:
        """Whether later steps have modules that the first step's tasks must not depend on."""
        return any(node.modules - self.nodes[0].modules for node in self.nodes)

    @property
    def needs_arrow(self) -> bool:
        return (
            any(each.format == "parquet" or each.batch_format == ARROW for each in self.inputs)
            or any(step.batch_format == ARROW for step in self.steps)
            or any(output.format == "parquet" for output in self.outputs)
        )

    @property
    def is_trial(self) -> bool:
        return self.output.format == SHOWN

    @property
    def has_programs(self) -> bool:
        return any(step.streaming for step in self.steps)


def step_label(name: str) -> str:
    """As in messages: `step1` is "step 1"."""
    number = name.removeprefix("step")
    return f"step {number if number.isdecimal() else name}"


class Piece(Struct, frozen=True):
    """The records of one file that start in the bytes `start` to `end`."""

    input: int | None  # None for a part of an earlier node
    path: str  # as the user's pattern spells it
    location: str
    size: int
    stamp: str  # changes when the file does
    start: int
    end: int
    folder_columns: str = ""  # the columns that the file's path adds to each row, encoded
    can_be_cut: bool = False  # whether it may be cut into smaller pieces
    # For a compressed file, its estimated uncompressed size as a percentage of `size`. The piece
    # then covers the uncompressed bytes from `start` to `end`, each scaled by this percentage.
    expansion: int = 100
    touched: int = 0  # the file's `File.touched` if the job has a cache, and otherwise 0

    @property
    def is_whole(self) -> bool:
        return self.start == 0 and self.end == self.size


# What one map task reads.
Split = tuple[Piece, ...]


def size_of(split: Split) -> int:
    return sum(piece.end - piece.start for piece in split)


def power_of_two(near: float) -> int:
    """The nearest power of two, which stays the same until a growing input has doubled."""
    return 1 << round(log2(max(1, near)))


def default_partitions(size: int, partition_bytes: int = PARTITION_BYTES) -> int:
    return min(power_of_two(size / partition_bytes), MAX_DEFAULT_PARTITIONS)


def later_partitions(size: int, partition_bytes: int) -> int:
    """For a step after the first. Pairs are dense, so a few partitions are worth having sooner."""
    few = min(FEW_PARTITIONS, max(1, FEW_PARTITIONS * size // partition_bytes))
    return max(default_partitions(size, partition_bytes), 1 << (few.bit_length() - 1))


class SideInput(Struct, frozen=True):
    """A file or a folder in storage, which appears in the tasks' working folder."""

    name: str
    path: str  # as the user spells it
    location: str
    stamp: str  # changes when any of its files does
    is_code: bool = False  # whether it is from `include` and was not packed into the job


class Plan(Struct, frozen=True):
    """What follows from a job's spec and its input, and from nothing else."""

    splits: tuple[Split, ...]
    partitions: dict[str, int]  # by step; 0 where there is no reducer
    warnings: tuple[str, ...] = ()
    side_inputs: tuple[SideInput, ...] = ()
