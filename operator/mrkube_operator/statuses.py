"""How a job's status changes: from the old one and some news to the new one."""

from typing import Any, Literal

from mrkube.model import Reason
from mrkube.model.messages import JobStatus, Phase
from mrkube.spec.crd import Condition, Status
from mrkube_operator.cluster import Object

# What Kubernetes' own conditions allow.
_MESSAGE_LENGTH = 32768


def of(job: Object) -> Status:
    return Status.model_validate(job.get("status", {}))


def accepted(job: Object, default_image: str, now: str) -> Status:
    """The first status of a job."""
    return _changed(
        Status(),
        phase="Pending",
        image=job["spec"].get("image", default_image),
        start_time=now,
        observed_generation=job["metadata"]["generation"],
    )


def heard(status: Status, news: JobStatus, now: str) -> Status:
    # A coordinator that has yet to read its journal knows less than the status does.
    if news.step:
        status = _changed(
            status,
            phase="Running",
            step=f"{news.step}/{news.steps}",
            maps=f"{news.maps.done}/{news.maps.total}",
            reduces=f"{news.reduces.done}/{news.reduces.total}",
            workers=news.workers,
        )
    if news.phase == Phase.SUCCEEDED:
        status = _changed(status, phase="Succeeded")
        return _ended(status, "Complete", "Succeeded", "all parts and _SUCCESS are written", now)
    if news.phase == Phase.FAILED and news.failure:
        return failed(status, news.failure.reason, news.failure.message, now)
    return status


def failed(status: Status, reason: Reason, message: str, now: str) -> Status:
    return _ended(_changed(status, phase="Failed"), "Failed", reason.value, message, now)


def _ended(
    status: Status, how: Literal["Complete", "Failed"], reason: str, message: str, now: str
) -> Status:
    condition = Condition.model_validate(
        {
            "type": how,
            "status": "True",
            "reason": reason,
            "message": message[:_MESSAGE_LENGTH],
            "lastTransitionTime": now,
        }
    )
    return _changed(status, conditions=[condition], completion_time=now, workers=0)


def _changed(status: Status, **fields: Any) -> Status:
    return status.model_copy(update=fields)
