"""pyarrow, which is an optional extra and slow to import."""

from mrkube.model import JobError, Reason

try:
    import pyarrow
    import pyarrow.parquet
except ImportError:
    message = (
        "Parquet, Arrow batches and tables need pyarrow; install mrkube with the extra [parquet]"
    )
    raise JobError(Reason.INVALID_JOB, message) from None

__all__ = ["ERRORS", "pyarrow"]

ERRORS = (pyarrow.ArrowException, OSError, OverflowError, TypeError, ValueError)
