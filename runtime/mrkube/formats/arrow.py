"""pyarrow, which is an optional extra and slow to import."""

from importlib import import_module
from typing import Any

from mrkube.model import JobError, Reason

try:
    import pyarrow
except ImportError:
    message = (
        "Parquet, Arrow batches and tables need pyarrow; install mrkube with the extra [parquet]"
    )
    raise JobError(Reason.INVALID_JOB, message) from None

__all__ = ["ERRORS", "module", "pyarrow"]

ERRORS = (pyarrow.ArrowException, OSError, OverflowError, TypeError, ValueError)


def module(name: str) -> Any:
    """Such as `parquet`. Each takes tens of milliseconds, so only its users import it."""
    return import_module(f"pyarrow.{name}")
