"""What processes tell each other. `proto/mrkube/rpc/mrkube.proto` gives each its wire form."""

import re
from enum import IntEnum
from typing import NamedTuple, Self

from msgspec import Struct

from mrkube.model.attempt import (
    Assignment,
    Attempt,
    Counters,
    Failure,
    LiveProgress,
    MapOutput,
    Part,
    Preflight,
    Restored,
    Sample,
    Source,
    Trouble,
)
from mrkube.model.errors import JobError
from mrkube.model.pools import Capacity, Demand


class Turn(Struct, frozen=True):
    """A slot's nth request for work. The number makes lost, late and repeated messages harmless."""

    worker: str
    slot: int
    number: int

    def next(self) -> "Turn":
        return Turn(self.worker, self.slot, self.number + 1)


class TaskRequest(Struct, frozen=True):
    turn: Turn
    job: str = ""  # the job that the slot has already


class TaskReply(Struct, frozen=True):
    assignment: Assignment | None = None


class Running(Struct, frozen=True):
    turn: Turn
    attempt: Attempt


class Finished(Struct, frozen=True):
    running: Running
    output: MapOutput | None = None
    part: Part | None = None
    sample: Sample | None = None
    preflight: Preflight | None = None
    restored: Restored | None = None


class Failed(Struct, frozen=True):
    running: Running
    failure: Failure


class Receipt(Struct, frozen=True):
    # If false, the coordinator does not know the worker or the job yet, and the report must be sent
    # again.
    heard: bool
    assignment: Assignment | None = None  # for the slot's next turn, if a task was ready


class Inventory(Struct, frozen=True):
    outputs: tuple[MapOutput, ...] = ()


class Heartbeat(Struct, frozen=True):
    worker: str
    address: str
    version: str
    running: tuple[Running, ...] = ()
    stages: dict[str, str] = {}  # the stages that the worker has buckets of, and their jobs
    inventory: Inventory | None = None
    leaving: bool = False
    # The stages whose map outputs the worker has handed over. Only its bundles in storage count for
    # them from then on.
    handed_over: tuple[str, ...] = ()
    jobs: tuple[str, ...] = ()  # the jobs whose code the worker has loaded or fetched
    host: str = ""  # where people find it, such as "pod x on node y"
    troubles: tuple[Trouble, ...] = ()  # of its attempts
    indexed: dict[str, bool] = {}  # by a holding's name, whether indexing it has succeeded
    capacity: Capacity = Capacity()
    pod: str = ""
    live_progress: tuple[LiveProgress, ...] = ()


class Holding(Struct, frozen=True):
    """The map outputs of one worker that count. Only that worker is told which they are."""

    stage: str
    name: str  # A holding gets a new name whenever it changes.
    maps: tuple[int, ...]
    digests: tuple[int, ...]


class Orders(Struct, frozen=True):
    kill: tuple[str, ...] = ()  # attempts
    drop: tuple[str, ...] = ()  # stages
    send_inventory: bool = False
    hand_over: tuple[str, ...] = ()  # stages
    unload: tuple[str, ...] = ()  # jobs
    index: tuple[Holding, ...] = ()


class BucketRequest(Struct, frozen=True):
    stage: str
    partition: int
    index: str  # the name of a holding

    @classmethod
    def of(cls, reduce: Attempt, source: Source) -> Self:
        return cls(reduce.stage, reduce.index, source.name)


class Chunk(Struct, frozen=True):
    """The next bytes of a stream of runs."""

    data: bytes


class Trial(Struct, frozen=True):
    """A trial run, which writes its pairs as text under `folder` instead of to its outputs."""

    folder: str
    limit: int = 0  # how many records to read of each input; 0 for all
    until: str = ""  # the last step to run; "" for all


class Submission(Struct, frozen=True):
    manifest: str  # JSON
    root: str  # where relative paths start
    trial: Trial | None = None
    profiles: bool = False


class JobId(Struct, frozen=True):
    id: str


class Poll(Struct, frozen=True):
    job: str
    wait_seconds: float = 0  # how long the answer may wait for the job's end
    with_report: bool = False
    with_snapshot: bool = False
    # The operator's bounds on the current step's workers. Other callers leave both at 0.
    least_workers: int = 0
    most_workers: int = 0
    is_interrupted: bool = False  # A local run is about to end its coordinator.


class Phase(IntEnum):
    PENDING = 0
    RUNNING = 1
    SUCCEEDED = 2
    FAILED = 3
    SUSPENDED = 4  # only Kubernetes says so


class Progress(Struct, frozen=True):
    done: int = 0
    running: int = 0
    total: int = 0
    failed_attempts: int = 0


class Estimate(Struct, frozen=True):
    """The progress of the current maps or reduces, including what running tasks have done."""

    percent: int
    seconds_left: int | None = None
    preliminary: str = ""  # such as "sampling", if it is of tasks that come before the maps

    def __str__(self) -> str:
        share = f"{self.preliminary} {self.percent}%".lstrip()
        if (seconds := self.seconds_left) is None:
            return share
        size, unit = (1, "s") if seconds < 100 else (60, "min") if seconds < 6000 else (3600, "h")
        return f"{share}, about {round(seconds / size)} {unit} left"

    @classmethod
    def parse(cls, text: str) -> Self | None:
        if not (found := re.match(r"(?:([a-z]+) )?(\d+)%(?:, about (\d+) (s|min|h))?", text)):
            return None
        preliminary, percent, left, unit = found.groups("")
        seconds = int(left) * {"s": 1, "min": 60, "h": 3600}[unit] if left else None
        return cls(int(percent), seconds, preliminary)


class Notice(Struct, frozen=True):
    """Something that the user would want to know: a resume, a retry, a lost worker."""

    number: int
    text: str


class Usage(Struct, frozen=True):
    """For metrics. The totals start anew with each coordinator."""

    slots: int = 0
    idle_slots: int = 0
    retries: int = 0  # attempts that have failed, or were lost with their worker
    lost_workers: int = 0


class Position(NamedTuple):
    """How far a job has come. As text, it looks like `2/4 groups, round 3`."""

    step: int
    steps: int
    name: str = ""  # unless the step has only its number
    round: int = 0

    def __str__(self) -> str:
        round = f", round {self.round}" if self.round else ""
        return f"{self.step}/{self.steps} {self.name}".rstrip() + round

    @classmethod
    def parse(cls, text: str) -> Self:
        found = re.match(r"(\d+)/(\d+) ?([\w-]*)(?:, round (\d+))?", text)
        step, steps, name, round = found.groups("0") if found else ("0", "0", "", "0")
        return cls(int(step), int(steps), name, int(round))


class JobStatus(Struct, frozen=True):
    """Without its report and its snapshot, it stays small whatever the size of the job."""

    id: str
    name: str
    phase: Phase = Phase.PENDING
    step: int = 0  # from 1, once the job runs
    steps: int = 0
    maps: Progress = Progress()
    reduces: Progress = Progress()
    workers: int = 0
    notices: tuple[Notice, ...] = ()  # the latest few
    counters: Counters = {}
    warnings: tuple[str, ...] = ()
    failure: Failure | None = None
    output: str = ""  # its location
    report: bytes = b""  # its _SUCCESS, if the poll asked for that
    version: str = ""  # of the coordinator's mrkube
    last_failure: Failure | None = None  # of an attempt, whether or not it ended the job
    snapshot: bytes = b""  # what its live page shows, if the poll asked for that
    page: str = ""  # the location of its saved page
    step_name: str = ""  # unless the step has only its number
    round: int = 0  # from 1, in a loop
    trouble: Trouble | None = None
    demands: tuple[Demand, ...] = ()  # if the job has pods of its own
    usage: Usage = Usage()
    ended_at: float = 0  # in seconds since 1970
    estimate: Estimate | None = None  # once the current maps or reduces have run for a while

    @property
    def position(self) -> Position:
        return Position(self.step, self.steps, self.step_name, self.round)

    @property
    def done(self) -> bool:
        return self.phase in (Phase.SUCCEEDED, Phase.FAILED)

    def raise_if_failed(self) -> None:
        if self.failure:
            raise JobError(self.failure.reason, self.failure.message)
