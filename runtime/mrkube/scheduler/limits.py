"""The limits that hold for a whole job."""

from mrkube.counting import MAX_JOB_COUNTERS
from mrkube.model import Reason
from mrkube.model.attempt import Failure
from mrkube.model.errors import too_many_bad_records
from mrkube.model.job import Limits


def check_counters(names: set[str]) -> Failure | None:
    if len(names) <= MAX_JOB_COUNTERS:
        return None
    return Failure(
        Reason.TOO_MANY_COUNTERS,
        f"the job has more than the limit of {MAX_JOB_COUNTERS:,} counters, such as {max(names)!r};"
        " to count by the data's values, yield pairs and reduce them with sum",
    )


def check_skipped(count: int, limits: Limits, latest: str) -> Failure | None:
    if count <= limits.max_bad_records:
        return None
    error = too_many_bad_records(limits.max_bad_records, latest)
    return Failure(error.reason, error.message)
