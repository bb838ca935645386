"""Why a reduce did not get its buckets."""

from mrkube.model import Reason
from mrkube.model.attempt import Failure, Source


class FetchFailed(Exception):
    def __init__(self, source: Source, problem: object, map: int | None = None) -> None:
        """With `map`, that map's output is damaged. Otherwise the whole source has failed."""
        if map is None and source.worker:
            message = f"cannot fetch from the worker {source.worker} at {source.address}: {problem}"
            self.failure = Failure(Reason.FETCH_FAILED, message, unreachable=source.worker)
        else:
            map = source.first_map if map is None else map
            message = f"the output of map {map} is unreadable: {problem}"
            self.failure = Failure(Reason.FETCH_FAILED, message, damaged=map)
        super().__init__(message)
