"""What the scheduler is told, and what it asks for in return."""

from dataclasses import dataclass

from mrkube.model.attempt import Assignment, Failure, MapOutput
from mrkube.model.job import Job
from mrkube.model.ledger import Entry, Ledger
from mrkube.model.messages import Failed, Finished, Heartbeat, Orders, TaskRequest, Turn
from mrkube.model.report import Report


@dataclass(frozen=True)
class Submitted:
    job: Job


@dataclass(frozen=True)
class Opened:
    """The job owns its output, and this is what has been done in it."""

    job: str
    ledger: Ledger
    attempt_prefix: str  # no other coordinator's attempts have it
    stored: list[MapOutput]
    notice: str | None
    on_probation: bool = False  # it has yet to take its output from another job
    resumed: bool = False


@dataclass(frozen=True)
class Closed:
    job: str
    outcome: Report | Failure
    page: str = ""  # where its page was saved


@dataclass(frozen=True)
class Disconnected:
    worker: str


@dataclass(frozen=True)
class Thawed:
    """The coordinator was frozen, so its workers may all be about to hang up and call again."""


@dataclass(frozen=True)
class Tick:
    seconds: float  # the only time there is; none passes while the coordinator is frozen


Event = (
    Submitted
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


@dataclass(frozen=True)
class Assign:
    turn: Turn
    assignment: Assignment


@dataclass(frozen=True)
class Order:
    worker: str
    orders: Orders


@dataclass(frozen=True)
class Disconnect:
    worker: str


@dataclass(frozen=True)
class Log:
    job: str
    text: str


@dataclass(frozen=True)
class Open:
    """The job's code loads, so it may take its output."""

    job: str


@dataclass(frozen=True)
class Record:
    job: str
    entry: Entry


@dataclass(frozen=True)
class Release:
    job: str
    folders: tuple[str, ...]


@dataclass(frozen=True)
class Publish:
    job: str
    ledger: Ledger


@dataclass(frozen=True)
class Abandon:
    job: str
    failure: Failure


# These touch a job's storage, and must be carried out in order.
Chore = Open | Record | Release | Publish | Abandon
Instruction = Assign | Order | Disconnect | Log | Chore
