"""Retries requests while storage is unavailable, and can tell what it is waiting for."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TypeVar

from mrkube.model.errors import is_transient_io

T = TypeVar("T")

# A request that should be quick is reported as trouble after this long.
SLOW_SECONDS = 10
_LONGEST_PAUSE_SECONDS = 2


@dataclass(eq=False)
class _Call:
    where: str
    overdue: float | None
    error: OSError | None = None


class Retrier:
    def __init__(self, seconds: float, sleep: Callable[[float], object] | None = None) -> None:
        self.seconds = seconds
        self._has_given_up = threading.Event()
        self._sleep = sleep or self._has_given_up.wait
        self._calls: dict[_Call, None] = {}

    @property
    def trouble(self) -> str | None:
        """What a request is waiting for, if any is. Any thread may read this."""
        for call in [*self._calls]:
            if call.error:
                return f"waiting for {call.where}: {call.error.strerror or call.error}"
            if call.overdue and time.monotonic() > call.overdue:
                return f"waiting for {call.where}, which does not answer"
        return None

    def give_up(self) -> None:
        """From now on, each request is made once."""
        self._has_given_up.set()

    @contextmanager
    def applied(self) -> Iterator[None]:
        token = _current.set(self)
        try:
            yield
        finally:
            _current.reset(token)

    def call(self, where: str, request: Callable[[], T], is_quick: bool) -> T:
        start, pause = time.monotonic(), 0.05
        self._calls[call := _Call(where, start + SLOW_SECONDS if is_quick else None)] = None
        try:
            while True:
                try:
                    return request()
                except OSError as error:
                    is_late = time.monotonic() - start >= self.seconds
                    if not is_transient_io(error) or is_late or self._has_given_up.is_set():
                        raise
                    call.error = error
                self._sleep(pause := min(2 * pause, _LONGEST_PAUSE_SECONDS))
        finally:
            del self._calls[call]


# A task gives up after this long, since another worker may be able to reach the storage. A
# coordinator has a `Retrier` of its own.
DEFAULT = Retrier(180)
_current = ContextVar("retrier", default=DEFAULT)


def with_retries(where: str, request: Callable[[], T], is_quick: bool = False) -> T:
    """The request must be one that may be repeated, even if it has taken effect."""
    return _current.get().call(where, request, is_quick)
