"""Counts a coordinator's crashes, and fails the job if the coordinator keeps crashing.

The status names the pod that was counted last, so a crash counts once however often it is seen.
The batch Job stays until that status is written, so no crash is missed. Progress clears the count.
"""

from typing import NamedTuple

from mrkube.model import Reason
from mrkube.spec.status import Status
from mrkube_operator import statuses
from mrkube_operator.troubles import Diagnosis

MAX_CRASHES = 3
# The wait grows by this much with each crash. After 10 s, the batch Job would start a pod itself.
_BACK_OFF_SECONDS = 3


class Crash(NamedTuple):
    pod_uid: str
    time: str
    details: str


def counted(status: Status, crash: Crash, now: str) -> Status:
    if status.last_crashed_pod == crash.pod_uid:
        return status
    count = (status.coordinator_crashes or 0) + 1
    status = status.model_copy(
        update={"coordinator_crashes": count, "last_crashed_pod": crash.pod_uid}
    )
    if count < MAX_CRASHES:
        message = f"the coordinator crashed, with {crash.details}"
        return statuses.troubled(status, Diagnosis("CoordinatorCrashed", message))
    message = f"the coordinator crashed {count} times without progress; last, with "
    return statuses.failed(status, Diagnosis(Reason.RESTARTING, message + crash.details), now)


def may_replace(status: Status, crash: Crash, seconds_since_crash: float) -> bool:
    back_off = (status.coordinator_crashes or 0) * _BACK_OFF_SECONDS
    return status.last_crashed_pod == crash.pod_uid and seconds_since_crash >= back_off
