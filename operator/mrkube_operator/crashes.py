"""Counts a coordinator's crashes, and gives up on one that keeps dying: it cannot say so itself.

Each coordinator's batch Job is labelled with the count and the job's position when it was made.
The new count follows from those and not from the old one, so a crash may be seen any number of
times. The batch Job stays until the count is written, so none is missed.
"""

from typing import NamedTuple

from mrkube.model import Reason
from mrkube.spec.job import GROUP
from mrkube.spec.status import Status
from mrkube_operator import statuses
from mrkube_operator.troubles import Trouble

MAX_CRASHES = 3
# For each crash so far. After 10 s in all, the batch Job would start another pod by itself.
_BACK_OFF_SECONDS = 3

_COUNT_LABEL = f"{GROUP}/crashes"
_POSITION_LABEL = f"{GROUP}/position"


class Crash(NamedTuple):
    time: str
    last_words: str


def labels(status: Status) -> dict[str, str]:
    """For the batch Job of the next coordinator."""
    if not status.coordinator_crashes:
        return {}
    position = ".".join(map(str, statuses.position(status)))
    return {_COUNT_LABEL: str(status.coordinator_crashes), _POSITION_LABEL: position}


def counted(status: Status, crash: Crash, labels: dict[str, str], now: str) -> Status:
    """The status after the crash of the coordinator whose batch Job has these labels."""
    count = _earlier(status, labels) + 1
    status = status.model_copy(update={"coordinator_crashes": count})
    if count < MAX_CRASHES:
        message = f"the coordinator crashed, with {crash.last_words}"
        return statuses.troubled(status, Trouble("CoordinatorCrashed", message))
    message = f"the coordinator crashed {count} times without progress; last, with "
    return statuses.failed(status, Trouble(Reason.RESTARTING, message + crash.last_words), now)


def may_replace(written: Status, counted: Status, seconds_since_crash: float) -> bool:
    count = counted.coordinator_crashes or 0
    return written.coordinator_crashes == count and seconds_since_crash >= count * _BACK_OFF_SECONDS


def _earlier(status: Status, labels: dict[str, str]) -> int:
    if _COUNT_LABEL not in labels:
        return 0
    then = tuple(map(int, labels[_POSITION_LABEL].split(".")))
    return 0 if statuses.position(status) > then else int(labels[_COUNT_LABEL])
