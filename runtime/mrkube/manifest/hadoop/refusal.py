"""The error for what has no translation."""

from mrkube.model import JobError, Reason

NO_JAVA = "mrkube runs no Java"


def unsupported(what: str, remedy: str) -> JobError:
    return JobError(Reason.INVALID_JOB, f"{what} is not supported; {remedy}")
