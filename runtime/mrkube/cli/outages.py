"""Retries for a command that follows a job, while the API server or the coordinator is away."""

import time
from collections.abc import Callable
from typing import TypeVar

from mrkube.cli import progress
from mrkube.model import JobError
from mrkube.model.errors import Unreachable

T = TypeVar("T")

RETRY_SECONDS = 0.5
# An API server that is starting refuses everyone, until it has read its accounts, roles and CRDs.
REFUSAL_SECONDS = 20


class Outage:
    """The failures of a call since it last worked."""

    def __init__(self, awaited: str = "the cluster") -> None:
        self._awaited = awaited
        self._is_told = False
        self._refused_at: float | None = None

    def outlast(self, call: Callable[[], T]) -> T:
        while True:
            try:
                answer = call()
            except (JobError, Unreachable) as error:
                self.tolerate(error)
                time.sleep(RETRY_SECONDS)
            else:
                self.end()
                return answer

    def tolerate(self, error: Exception) -> None:
        """Raises the error, unless another try may mend it."""
        if isinstance(error, Unreachable):
            self._refused_at = None
        elif isinstance(error, JobError) and error.is_transient:
            self._refused_at = self._refused_at or time.monotonic()
            if time.monotonic() > self._refused_at + REFUSAL_SECONDS:
                raise error
        else:
            raise error
        if not self._is_told:
            self._is_told = True
            progress.note(f"waiting for {self._awaited}: {error}")

    def end(self) -> None:
        self._is_told, self._refused_at = False, None
