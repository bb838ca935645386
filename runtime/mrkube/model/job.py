"""A job as the runtime sees it: checked, with its defaults filled in and its input cut up."""

from msgspec import Struct

API_VERSION = "mrkube.io/v1alpha1"
KIND = "MapReduceJob"

IDENTITY = "identity"
HASH = "hash"
# Reducers that the kernel runs, on the map side too.
FOLDS = ("sum", "min", "max", "count", "first")
# The `encoding` that decodes nothing.
BYTES = "bytes"
# Work in progress, relative to the output folder.
PRIVATE = "_mrkube"
WORK = f"{PRIVATE}/work"


class Input(Struct, frozen=True):
    format: str = "lines"
    encoding: str = "utf-8"
    encoding_errors: str = "strict"


class Step(Struct, frozen=True):
    mapper: str = IDENTITY
    combiner: str | None = None
    reducer: str | None = None
    partitioner: str = HASH
    sort_values: bool = False
    descending: bool = False


class Output(Struct, frozen=True):
    path: str  # as the user spells it
    location: str
    format: str = "text"
    separator: str = "\t"
    overwrite: bool = False


class Limits(Struct, frozen=True):
    max_attempts: int = 4
    timeout_seconds: int = 600
    deadline_seconds: int | None = None
    backups: bool = True
    max_bad_records: int = 0


class Job(Struct, frozen=True):
    id: str
    name: str
    fingerprint: str  # of all but the input that decides the result
    inputs: tuple[Input, ...]
    steps: tuple[Step, ...]
    output: Output
    limits: Limits = Limits()
    files: dict[str, str] = {}
    env: dict[str, str] = {}


class Piece(Struct, frozen=True):
    """The records of one file that start in the bytes `start` to `end`."""

    input: int
    path: str  # as the user's pattern spells it
    location: str
    size: int
    stamp: str  # changes when the file does
    start: int
    end: int


# What one map task reads.
Split = tuple[Piece, ...]


class Plan(Struct, frozen=True):
    """What follows from a job's spec and its input, and from nothing else."""

    splits: tuple[Split, ...]
    partitions: tuple[int, ...]  # for each step; 0 where there is no reducer
