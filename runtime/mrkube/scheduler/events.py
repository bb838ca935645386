"""What the scheduler is told, and what it asks for in return."""

from msgspec import Struct

from mrkube.model.attempt import Assignment, Failure, MapOutput, Preflight
from mrkube.model.execution import Execution
from mrkube.model.job import Job
from mrkube.model.ledger import Entry
from mrkube.model.lookup import Lookup
from mrkube.model.messages import Failed, Finished, Heartbeat, Orders, TaskRequest, Turn
from mrkube.model.report import Report


class Submitted(Struct, frozen=True):
    job: Job
    age: float = 0  # the seconds since an earlier coordinator accepted the job


class Cancelled(Struct, frozen=True):
    job: str


class Bounded(Struct, frozen=True):
    """How many workers the operator will give a job now."""

    job: str
    least: int
    most: int


class Outage(Struct, frozen=True):
    """What the job's storage operations are waiting for, if anything."""

    job: str
    trouble: str | None


class Check(Struct, frozen=True):
    """What a preflight checks, beside the job's code."""

    folders: dict[str, str] = {}  # by step, the records of an unfinished run
    cached_records: tuple[str, ...] = ()
    step: str | None = None  # the step in whose pods it must run, if not the first step


class Opened(Struct, frozen=True):
    """The job owns its output, and this is what has been done in it."""

    execution: Execution
    attempt_prefix: str  # unique to this coordinator
    stored: list[MapOutput]
    notice: str | None
    # If set, the job only runs a preflight, and is then opened again.
    preflight: Check | None = None
    resumed: bool = False
    lookup: Lookup | None = None


class Closed(Struct, frozen=True):
    job: str
    outcome: Report | Failure
    page: str = ""  # where its page was saved
    is_unchanged: bool = False  # whether the report is an earlier job's, whose result stands


class Disconnected(Struct, frozen=True):
    worker: str


class Thawed(Struct, frozen=True):
    """The coordinator was frozen, so its workers may all be about to hang up and call again."""


class Tick(Struct, frozen=True):
    seconds: float  # The scheduler's only clock. No time passes while the coordinator is frozen.


Event = (
    Submitted
    | Bounded
    | Cancelled
    | Outage
    | Opened
    | Closed
    | Heartbeat
    | Disconnected
    | TaskRequest
    | Finished
    | Failed
    | Thawed
    | Tick
)


class Assign(Struct, frozen=True):
    turn: Turn
    assignment: Assignment


class Order(Struct, frozen=True):
    worker: str
    orders: Orders


class Disconnect(Struct, frozen=True):
    worker: str


class Log(Struct, frozen=True):
    job: str
    text: str


class StopWaiting(Struct, frozen=True):
    """The job must end now, even if its storage is away."""

    job: str


class Open(Struct, frozen=True):
    """The job's preflight is over, so it may begin."""

    job: str
    preflight: Preflight


class Record(Struct, frozen=True):
    job: str
    entry: Entry


class Release(Struct, frozen=True):
    job: str
    folders: tuple[str, ...]
    copies: tuple[str, ...] = ()  # in the cache


class Publish(Struct, frozen=True):
    job: str
    execution: Execution


class Abandon(Struct, frozen=True):
    job: str
    failure: Failure


# These touch a job's storage, and must be carried out in order.
StorageOp = Open | Record | Release | Publish | Abandon
Instruction = Assign | Order | Disconnect | Log | StopWaiting | StorageOp
