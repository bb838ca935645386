"""Whether the work that a journal tells of is this job's own, and still there."""

from collections.abc import Callable

from mrkube.model import JobError, Reason
from mrkube.model.attempt import Part, buckets_folder, parts_folder
from mrkube.model.job import Job, Plan
from mrkube.model.ledger import Ledger
from mrkube.storage import Folder

MAX_IDLE_RESTARTS = 10


def difference(ledger: Ledger, job: Job, plan: Callable[[], Plan]) -> str | None:
    if ledger.fingerprint != job.fingerprint:
        return "the code or the settings have changed"
    # A restarted coordinator keeps its plan, even if its patterns now find more files.
    if ledger.job != job.id and ledger.plan != plan():
        return "the input has changed"
    return None


def has_its_parts(ledger: Ledger, folder: Folder) -> bool:
    step = ledger.current_step()
    return all(
        are_present(ledger.steps[needed].ordered_parts(), ledger.stage(needed), folder)
        for needed in range(max(0, step - 1), step + 1)
    )


def are_present(parts: list[Part], stage: str, folder: Folder) -> bool:
    home = parts_folder(stage)
    sizes = {f"{home}/{name}": size for name, size in folder.list(home).items()}
    return all(sizes.get(part.file) == part.size for part in parts)


def needed_folders(ledger: Ledger) -> set[str]:
    step = ledger.current_step()
    stage = ledger.stage(step)
    return {
        parts_folder(ledger.stage(max(0, step - 1))),
        parts_folder(stage),
        buckets_folder(stage),
    }


def carry_on(ledger: Ledger, job: Job) -> None:
    if ledger.job != job.id:
        ledger.job, ledger.idle_restarts = job.id, 0
        ledger.roster.clear()
        return
    ledger.idle_restarts += 1
    if ledger.idle_restarts > MAX_IDLE_RESTARTS:
        raise JobError(
            Reason.RESTARTING,
            f"the coordinator has restarted {ledger.idle_restarts} times with no task finishing in"
            " between; see its log, and its memory limit",
        )
