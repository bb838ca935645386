"""One attempt at one task: what it is given, and what comes of it."""

from collections import Counter
from collections.abc import Iterable
from enum import IntEnum
from hashlib import blake2b
from typing import Self

from msgspec import Struct, field

from mrkube.model.errors import Reason
from mrkube.model.job import IDENTITY, Job, Piece, SideInput, step_label
from mrkube.model.measures import HeavyKey, Measures, add_measures

Counters = dict[str, int | float]
# The topic of tasks' warnings about the cache. They are dropped when a cached result is reused.
CACHE_TOPIC = "cache"


class Kind(IntEnum):
    MAP = 0
    REDUCE = 1
    SAMPLE = 2
    PREFLIGHT = 3  # loads the functions, and checks what an earlier run's tasks read
    RESTORE = 4  # copies a file from the cache


def built_in_counter(step: str, kind: Kind, name: str) -> str:
    """Such as `mrkube.step1.map.input_records`."""
    return f"mrkube.{step}.{kind.name.lower()}.{name}"


class Attempt(Struct, frozen=True):
    """Says enough about itself for a coordinator that never started it to accept its result."""

    id: str
    job: str
    # A node together with the exact input that it reads. Results count within one stage only.
    stage: str
    node: str
    step: str
    kind: Kind
    index: int
    # For a reduce, a digest of the map outputs that it reads.
    shuffle_digest: str = ""
    round: int = 0

    def __str__(self) -> str:
        round = f" round {self.round}," if self.round else ""
        return f"{step_label(self.step)},{round} {self.kind.name.lower()} {self.index}"


class Place(Struct, frozen=True):
    """A record of a split: which piece, which file of it, and which of that file's records."""

    piece: int
    record: int  # from 1
    member: int = 0  # of an archive, from 0

    @staticmethod
    def of_file(piece: int, member: int) -> int:
        """Packs a piece and an archive member into the one number that a gauge has for a file."""
        return member << 32 | piece

    @classmethod
    def from_gauge(cls, file: int, record: int) -> Self:
        member, piece = divmod(file, 1 << 32)
        return cls(piece, record, member)

    @staticmethod
    def of_batch(first: int) -> int:
        """The `record` that stands for a whole batch. It is below zero."""
        return -first


class Source(Struct, frozen=True):
    """Map outputs that one worker holds or, with no worker, that are in one bundle in storage."""

    worker: str
    address: str
    name: str  # of the worker's index of them, or of the bundle
    first_map: int
    only: tuple[int, ...] = ()  # the maps that count, if a bundle has others too


class Broadcast(Struct, frozen=True):
    name: str
    pieces: tuple[Piece, ...]


class StepCounters(Struct, frozen=True):
    """The counters of a step's latest finished round."""

    step: str
    counters: Counters


class Restoration(Struct, frozen=True):
    """A file that is to be copied from the cache to one of the job's outputs."""

    copy: str
    file: str
    output: int = 0


class CachedMap(Struct, frozen=True):
    """A map's result from the cache, which is valid once `restorations` have been copied.

    It has either an output or a part.
    """

    restorations: tuple[Restoration, ...]
    output: "MapOutput | None" = None
    part: "Part | None" = None


class Assignment(Struct, frozen=True):
    attempt: Attempt
    partitions: int
    counters: Counters = {}  # the totals of the earlier steps
    pieces: tuple[Piece, ...] = ()
    skip: tuple[Place, ...] = ()  # records that crashed earlier attempts
    sources: tuple[Source, ...] = ()
    job: Job | None = None  # left out for a slot that has it already
    sample_size: int = 0
    boundaries: tuple[bytes, ...] = ()
    schemas: tuple[bytes, ...] = ()  # what surveys have noted of the pairs that the task reads
    # By step, the folder that records what its tasks read. A preflight checks these folders.
    dependencies: dict[str, str] = {}
    edge: int = 0  # which of the node's sources the pieces are of
    mapper: str = IDENTITY  # for that source
    broadcasts: tuple[Broadcast, ...] = ()
    step_counters: tuple[StepCounters, ...] = ()
    side_inputs: tuple[SideInput, ...] = ()
    # If a step without a reducer has had its splits cut finer, reduces join the maps' pairs again.
    # This is the part to which this map's pairs belong.
    part: int | None = None
    split: int = 0  # which of the node's splits the pieces are
    needs_room: bool = False  # An earlier attempt ran out of memory.
    # Whether an error that may be the worker's own skips only the records in `suspects`.
    confirms_skips: bool = False
    suspects: tuple[Place, ...] = ()  # records that raised such errors in the last attempt
    # For a preflight, the cache's records of what tasks have read, which it checks too.
    cached_records: tuple[str, ...] = ()
    cached: CachedMap | None = None  # If any of its files is gone or damaged, the map runs.
    restoration: Restoration | None = None

    @property
    def writes_blob(self) -> bool:
        return self.attempt.kind is Kind.MAP and self.partitions > 0


class Skipped(Struct, frozen=True):
    path: str
    position: str
    error: str

    def __str__(self) -> str:
        return f"{', '.join(filter(None, [self.path, self.position]))}: {self.error}"


class SidePart(Struct, frozen=True):
    """The pairs that one task has given to a side output."""

    name: str
    file: str
    size: int
    sha256: str = ""
    schemas: tuple[bytes, ...] = ()
    # The `part` of the task's assignment. The next node reads all side parts that have the same
    # number as one split.
    part: int | None = None
    copy: str = ""  # its name in the cache, if it is there


def side_output_topic(name: str) -> str:
    """The topic of a warning that holds only if no task has given this side output a pair."""
    return f"side output {name}"


class Tally(Struct, frozen=True):
    """What tasks have counted, or made on the side. A job adds up one attempt of each task."""

    counters: Counters = {}
    skipped: tuple[Skipped, ...] = ()
    number_keys: bool = False
    string_keys: bool = False
    schemas: tuple[bytes, ...] = ()  # what the tasks' surveys have noted
    side_parts: tuple[SidePart, ...] = ()
    warnings: dict[str, str] = {}  # by topic, so that many tasks give one of each
    # The steps whose counters the tasks have read. "" stands for the job's totals.
    counters_read: tuple[str, ...] = ()
    measures: Measures = Measures()
    selected: dict[str, bool] = {}  # for each of `input.select`, whether a JSON record had a value

    def built_in(self, step: str, kind: Kind, name: str) -> int:
        return int(self.counters.get(built_in_counter(step, kind, name), 0))


def add_up(tallies: Iterable[Tally]) -> Tally:
    tallies = list(tallies)
    totals: Counter[str] = Counter()
    for tally in tallies:
        totals.update(tally.counters)
    return Tally(
        # Counters cross the wire as doubles.
        {name: int(total) if total % 1 == 0 else total for name, total in sorted(totals.items())},
        tuple(record for tally in tallies for record in tally.skipped),
        any(tally.number_keys for tally in tallies),
        any(tally.string_keys for tally in tallies),
        tuple(dict.fromkeys(schema for tally in tallies for schema in tally.schemas)),
        tuple(part for tally in tallies for part in tally.side_parts),
        {topic: text for tally in tallies for topic, text in tally.warnings.items()},
        tuple(sorted({step for tally in tallies for step in tally.counters_read})),
        add_measures(tally.measures for tally in tallies),
        # True sorts last, and so wins.
        dict(sorted({field for tally in tallies for field in tally.selected.items()})),
    )


class MapOutput(Struct, frozen=True):
    job: str
    stage: str
    index: int
    digest: int
    tally: Tally = Tally()
    bundle: str = ""  # its name, if the output has been handed over to storage
    copy: str = ""  # its name in the cache, if it is there


def bundle_name(outputs: Iterable[MapOutput]) -> str:
    contents = repr([(output.index, output.digest) for output in outputs])
    return blake2b(contents.encode(), digest_size=12).hexdigest()


class Part(Struct, frozen=True):
    file: str  # relative to the output folder
    size: int
    sha256: str
    pairs: int = 0
    none_keys: int = 0
    none_values: int = 0
    tally: Tally = Tally()
    worker: str = ""
    bytes_from_peers: int = 0
    heavy_keys: tuple[HeavyKey, ...] = ()  # heaviest first
    # A reduce for `partitionBy` has no file of its own, but a part in each of its folders.
    in_folders: tuple["Part", ...] = ()
    folder: str = ""  # such as `lang=en/`
    copy: str = ""  # its name in the cache, if it is there

    @property
    def files(self) -> tuple["Part", ...]:
        return (self,) if self.file else self.in_folders


class Sample(Struct, frozen=True):
    keys: tuple[bytes, ...]  # encoded
    weight: int  # how many keys each stands for
    measures: Measures = Measures()


class Preflight(Struct, frozen=True):
    """The result of a preflight that has loaded the job's code."""

    changes: dict[str, str] = {}  # by step, a change in what an earlier run's tasks read
    # For each of the cache's dependency records, what has changed since, or "" if nothing has.
    verdicts: dict[str, str] = {}


class Restored(Struct, frozen=True):
    is_whole: bool  # False if the copy in the cache was gone or damaged.


class Failure(Struct, frozen=True):
    reason: Reason
    message: str
    place: Place | None = None  # the record at which a slot crashed
    unreachable: str | None = None  # the worker that did not give its buckets
    damaged: int | None = None  # the map whose bucket was unreadable
    log_tail: str = field(default="", name="output")  # the end of what the attempt printed
    is_transient: bool = False  # whether waiting may help
    suspects: tuple[Place, ...] = ()  # records to be skipped if they fail on another worker too
    skipped: tuple[Skipped, ...] = ()  # the first few records that the attempt had skipped

    @property
    def summary(self) -> str:
        return self.message.partition("\n")[0]

    @property
    def kind(self) -> tuple[Reason, bool]:
        """An outage on one worker says nothing of a lasting fault on another."""
        return self.reason, self.is_transient


class LiveProgress(Struct, frozen=True):
    """The progress report of an attempt that has run for a while."""

    attempt: str
    share: float  # of its work that is done
    # A `Tally` with its measures and skipped records. It stays encoded until someone asks for it.
    tally: bytes = b""


class Trouble(Struct, frozen=True):
    """Something that holds a job up for now."""

    reason: Reason
    message: str
    attempt: str = ""  # the id of the attempt that is held up, if only one is
