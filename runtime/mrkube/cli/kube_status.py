"""Reads the status that the operator wrote."""

from mrkube.model import Reason
from mrkube.model.arguments import fill_in
from mrkube.model.attempt import Failure
from mrkube.model.messages import Estimate, JobStatus, Notice, Phase, Position, Progress
from mrkube.model.resource import Object


def trouble(status: Object) -> str | None:
    if "message" not in status:
        return None
    said = f"{status['reason']}: {status['message']}"
    if status["reason"] == Reason.STALLED:  # lastOutput has the same line, and then the stack.
        _, newline, stack = status.get("lastOutput", "").partition("\n")
        said += newline + stack
    return said


def job_status(job: Object) -> JobStatus:
    status = job.get("status", {})
    step, steps, step_name, round = Position.parse(status.get("step", "0/0"))
    maps, reduces = (_fraction(status.get(tasks)) for tasks in ("maps", "reduces"))
    failed = [
        c for c in status.get("conditions", []) if (c["type"], c["status"]) == ("Failed", "True")
    ]
    reasons = {reason.value: reason for reason in Reason}
    return JobStatus(
        id=job["metadata"]["uid"],
        name=job["metadata"]["name"],
        phase=Phase[status.get("phase", "Pending").upper()],
        step=step,
        steps=steps,
        step_name=step_name,
        round=round,
        maps=Progress(done=maps[0], total=maps[1]),
        reduces=Progress(done=reduces[0], total=reduces[1]),
        workers=status.get("workers", 0),
        notices=(Notice(0, said),) if (said := trouble(status)) and not failed else (),
        counters=status.get("counters", {}),
        warnings=tuple(status.get("warnings", ())),
        failure=next(
            (Failure(reasons.get(c["reason"], Reason.INTERNAL), c["message"]) for c in failed), None
        ),
        output=job["spec"]["output"]["path"],
        estimate=Estimate.parse(status.get("progress", "")),
    )


def output_of(job: Object) -> str:

    return fill_in(job["spec"]["output"]["path"], job["spec"].get("args", {}))


def _fraction(text: str | None) -> tuple[int, int]:
    done, _, total = (text or "0/0").partition("/")
    return int(done), int(total)
