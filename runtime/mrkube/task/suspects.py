"""Tells which of a map's failed records another worker must try before they may be skipped."""

import os
from traceback import walk_tb

from mrkube.model import JobError, Reason
from mrkube.model.attempt import Assignment, Place, Skipped

_DATA_ERRORS = (
    ValueError | LookupError | TypeError | ArithmeticError | AttributeError | AssertionError
)


class Unconfirmed(JobError):
    """Records have failed in ways that may be this worker's fault, so another must try them."""

    def __init__(self, suspects: dict[Place, Skipped], earlier: tuple[Place, ...] = ()) -> None:
        super().__init__(Reason.USER_ERROR, f"the mapper failed on {next(iter(suspects.values()))}")
        self.suspects = (*suspects, *(place for place in earlier if place not in suspects))


def is_data_error(error: BaseException) -> bool:
    """Whether any worker is likely to fail so. A file or a variable may be missing on one alone."""
    is_variable = any(frame.f_globals is vars(os) for frame, _ in walk_tb(error.__traceback__))
    return isinstance(error, _DATA_ERRORS) and not (isinstance(error, OSError) or is_variable)


class Suspects:
    def __init__(self, assignment: Assignment) -> None:
        self._assignment = assignment
        self._successes = 0
        self._failed: dict[Place, Skipped] = {}
        self._suspects: dict[Place, Skipped] = {}

    def note_successes(self, count: int) -> None:
        self._successes += count

    def note_failure(self, place: Place, record: Skipped, is_data_error: bool) -> None:
        self._failed[place] = record
        if not is_data_error:
            self._suspects[place] = record

    def confirm_before_skipping(self) -> None:
        """A worker with a wrong library or setting raises data errors too, but for most records."""
        suspects = self._failed if len(self._failed) >= self._successes else self._suspects
        if self._assignment.confirms_skips and self._are_new(suspects):
            raise Unconfirmed(self._failed)

    def confirm_before_stopping(self) -> None:
        """The attempt may not have reached the earlier suspects, so they stay suspects."""
        if self._are_new(self._suspects):
            raise Unconfirmed(self._failed, earlier=self._assignment.suspects)

    def _are_new(self, suspects: dict[Place, Skipped]) -> bool:
        return bool(suspects.keys() - set(self._assignment.suspects))
