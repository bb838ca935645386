"""Why an attempt or a job fails, or is held up."""

import errno
from enum import StrEnum

from mrkube.model.layout import PRIVATE

_TRANSIENT = {
    *(errno.EIO, errno.ESTALE, errno.ENOTCONN),  # as from NFS, and from FUSE whose daemon restarts
    *(errno.EHOSTDOWN, errno.EHOSTUNREACH, errno.ENETDOWN, errno.ENETUNREACH),
}


MEMORY_HINT = "; does it use too much memory?"


class Reason(StrEnum):
    """Spelled as Kubernetes spells the reason of a condition."""

    INVALID_JOB = "InvalidJob"
    INPUT_NOT_FOUND = "InputNotFound"
    OUTPUT_EXISTS = "OutputExists"
    FUNCTION_NOT_FOUND = "FunctionNotFound"

    INSTALL_FAILED = "InstallFailed"
    BAD_RECORD = "BadRecord"
    TOO_MANY_BAD_RECORDS = "TooManyBadRecords"
    TOO_MANY_COUNTERS = "TooManyCounters"
    TOO_MANY_ROUNDS = "TooManyRounds"
    UNFIT_OUTPUT = "UnfitOutput"
    INPUT_CHANGED = "InputChanged"
    DISPLACED = "Displaced"
    CANCELLED = "Cancelled"
    DEADLINE_EXCEEDED = "DeadlineExceeded"
    RESTARTING = "KeepsRestarting"

    USER_ERROR = "UserCodeError"
    CRASHED = "Crashed"
    KILLED = "Killed"
    TIMED_OUT = "TimedOut"
    OUT_OF_MEMORY = "OutOfMemory"
    STORAGE_ERROR = "StorageError"
    FETCH_FAILED = "FetchFailed"
    WORKERS_LOST = "WorkersLost"
    INTERNAL = "InternalError"

    # These hold a job up, and never end it.
    STALLED = "Stalled"
    STORAGE_UNAVAILABLE = "StorageUnavailable"
    WORKER_EXCLUDED = "WorkerExcluded"

    @property
    def is_invalid_job(self) -> bool:
        """The job could never have run as it was asked for."""
        return self in (
            Reason.INVALID_JOB,
            Reason.INPUT_NOT_FOUND,
            Reason.OUTPUT_EXISTS,
            Reason.FUNCTION_NOT_FOUND,
        )

    @property
    def is_final(self) -> bool:
        """Another attempt on the same worker would end the same way."""
        return self.is_invalid_job or self in (
            Reason.BAD_RECORD,
            Reason.TOO_MANY_BAD_RECORDS,
            Reason.UNFIT_OUTPUT,
            Reason.INPUT_CHANGED,
        )

    @property
    def is_of_data(self) -> bool:
        """The fault is in the data, so the task would fail on any other worker too."""
        return self in (Reason.BAD_RECORD, Reason.UNFIT_OUTPUT)

    @property
    def is_of_user_code(self) -> bool:
        """The user may mend the cause by changing what the job's code does."""
        return self in (
            Reason.FUNCTION_NOT_FOUND,
            Reason.TOO_MANY_BAD_RECORDS,
            Reason.TOO_MANY_COUNTERS,
            Reason.UNFIT_OUTPUT,
            Reason.USER_ERROR,
            Reason.CRASHED,
            Reason.KILLED,
            Reason.TIMED_OUT,
            Reason.OUT_OF_MEMORY,
            Reason.WORKERS_LOST,
        )


class JobError(Exception):
    """A job cannot start or go on. The message is for the user: it names cause and remedy."""

    def __init__(self, reason: Reason, message: str, is_transient: bool = False) -> None:
        super().__init__(reason, message)
        self.is_transient = is_transient
        self.reason = reason
        self.message = message

    def __str__(self) -> str:
        return self.message


def too_many_bad_records(allowed: int, example: str) -> JobError:
    message = f"more records are bad than the {allowed} of tasks.maxBadRecords, such as {example}"
    return JobError(Reason.TOO_MANY_BAD_RECORDS, message)


class Unreachable(Exception):
    """The server that knows about the job did not answer, but may answer later."""


def is_transient_io(error: BaseException) -> bool:
    """Whether a network, or a file system on one, is unavailable."""
    if isinstance(error, ConnectionError | TimeoutError):
        return True
    return isinstance(error, OSError) and error.errno in _TRANSIENT


def storage_error(message: str, error: OSError) -> JobError:
    return JobError(Reason.STORAGE_ERROR, message, is_transient_io(error))


def cannot_write(output: str, error: OSError) -> JobError:
    return storage_error(f"cannot write to {output}: {error.strerror or error}", error)


def damaged_work(output: str, error: Exception) -> JobError:
    message = f"{output}/{PRIVATE} is damaged ({error}); remove it to start afresh"
    return JobError(Reason.STORAGE_ERROR, message)


def no_scratch(error: OSError) -> JobError:
    return JobError(Reason.STORAGE_ERROR, f"cannot use the scratch folder: {error}")


def no_pyarrow() -> JobError:
    return JobError(
        Reason.INVALID_JOB,
        "Parquet, Arrow batches and tables need pyarrow; install mrkube with the extra [parquet],"
        " or run `pip install pyarrow`",
    )
