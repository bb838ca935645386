"""The types that every layer shares: jobs, attempts, messages, the ledger and the report."""

from mrkube.model.errors import JobError, Reason

__all__ = ["JobError", "Reason"]
