"""What has happened in a job, for its status page. Times are milliseconds since `View.began`."""

from enum import StrEnum

from msgspec import Struct

from mrkube.model.attempt import Failure, Kind, LiveProgress, Part, Skipped
from mrkube.model.job import Step
from mrkube.model.measures import Clock, Measures
from mrkube.model.messages import JobStatus, Progress
from mrkube.model.report import Reuse


class Origin(StrEnum):
    """Why an attempt was started."""

    FIRST = "first"
    RETRY = "retry"
    BACKUP = "backup"
    RERUN = "rerun"  # of a map that had finished, whose output is gone


class Ending(StrEnum):
    RUNNING = "running"
    FINISHED = "finished"
    FAILED = "failed"
    LOST = "lost"  # Its worker was lost, or the buckets that it was to read.
    STOPPED = "stopped"  # it was no longer wanted


class Span(Struct, frozen=True, array_like=True, gc=False):
    """An attempt or, with a `count` above 1, similar attempts that ran in a row in one slot."""

    step: str
    kind: Kind
    origin: Origin
    ending: Ending
    index: int
    start: int
    end: int
    busy: int
    count: int = 1


class Lane(Struct, frozen=True):
    worker: str
    slot: int
    spans: list[Span]


class Departure(Struct, frozen=True):
    worker: str
    at: int
    announced: bool


class FailedAttempt(Struct, frozen=True):
    attempt: str
    worker: str
    at: int
    failure: Failure


class Pace(Struct):
    """What the attempts at a step's maps, or at its reduces, have got through."""

    finished: int = 0
    failed: int = 0
    records: int = 0
    size: int = 0
    ms: int = 0  # the wall time of those maps or reduces, under this coordinator


class Timeline(Struct, frozen=True):
    lanes: list[Lane]
    departures: list[Departure]
    failures: list[FailedAttempt]
    left_out: dict[str, int]  # how many of each thing there was no room for


class LoopView(Struct, frozen=True):
    first: str  # step
    at_most: int
    counter: str | None


class StepView(Struct, frozen=True):
    step: Step
    maps: Progress
    reduces: Progress
    map_pace: Pace | None = None
    reduce_pace: Pace | None = None
    parts: dict[int, Part] = {}
    round: int = 0
    mappers: tuple[str, ...] = ()  # the mappers of its sources
    only_writes: bool = False
    writes: str | None = None  # the path of an output, if it writes one
    reuse: Reuse | None = None
    clocks: dict[str, Clock] = {}  # by phase
    measures: tuple[Measures, ...] = ()  # of its nodes that are done
    # The measures of the finished tasks of the current node, if that node is this step's.
    current: tuple[Measures, ...] | None = None
    sources: tuple[str, ...] = ()  # the names of inputs, steps and side outputs
    after: tuple[str, ...] = ()  # the steps that make those sources
    reads_input: bool = False
    loop: LoopView | None = None  # if the step is the last of a loop


class View(Struct, frozen=True):
    """A job at one moment. It shares nothing that changes, so another thread may read it."""

    status: JobStatus
    began: float  # when this coordinator took the job on, in seconds since 1970
    now: int
    resumed: bool  # If so, what happened before `began` is not known.
    steps: list[StepView]  # none until the input is listed
    timeline: Timeline
    started: float = 0  # when the job's work began, perhaps under another coordinator
    skipped: tuple[Skipped, ...] = ()  # by finished tasks, and by attempts that then failed
    live_progress: tuple[LiveProgress, ...] = ()
