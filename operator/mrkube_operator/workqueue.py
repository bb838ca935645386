"""A controller's queue of keys, with retries, since kopf never retries an event handler."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Hashable
from contextlib import suppress
from typing import Generic, TypeVar

from mrkube_operator.cluster import Conflict

log = logging.getLogger(__name__)

K = TypeVar("K", bound=Hashable)

_FIRST_RETRY_SECONDS = 0.1
_LAST_RETRY_SECONDS = 30


class WorkQueue(Generic[K]):
    """Handles a key once more after any number of additions, and never twice at the same time.

    The handler returns the seconds until it wants the key again, if it does. When it fails or
    hangs, the key is retried with a growing delay, which holds up no other key.
    """

    def __init__(
        self,
        handle: Callable[[K], Awaitable[float | None]],
        *,
        concurrency: int = 16,
        timeout_seconds: float = 30,
    ) -> None:
        self._handle = handle
        self._turns = asyncio.Semaphore(concurrency)
        self._timeout_seconds = timeout_seconds
        self._due: dict[K, asyncio.Event] = {}
        self._tasks: dict[K, asyncio.Task[None]] = {}
        self._handled_since: dict[K, float] = {}

    def add(self, key: K) -> None:
        if key not in self._due:
            self._due[key] = asyncio.Event()
            self._tasks[key] = asyncio.create_task(self._serve(key))
        self._due[key].set()

    def is_stuck(self) -> bool:
        """Whether some key will never be handled again: its task died, or outlived its time-out."""
        long_ago = time.monotonic() - 2 * self._timeout_seconds
        overdue = any(since < long_ago for since in self._handled_since.values())
        return overdue or any(task.done() for task in self._tasks.values())

    def close(self) -> None:
        for task in self._tasks.values():
            task.cancel()

    async def _serve(self, key: K) -> None:
        due = self._due[key]
        while due.is_set():
            delay = await self._handle_until_it_works(key)
            if delay is not None:
                with suppress(TimeoutError):
                    await asyncio.wait_for(due.wait(), delay)
                due.set()
        del self._due[key], self._tasks[key]

    async def _handle_until_it_works(self, key: K) -> float | None:
        delay = _FIRST_RETRY_SECONDS
        while True:
            try:
                async with self._turns, asyncio.timeout(self._timeout_seconds):
                    self._due[key].clear()
                    self._handled_since[key] = time.monotonic()
                    return await self._handle(key)
            except Exception as error:
                # A first failure is logged without a traceback, and a first Conflict not at all.
                persists = delay > _FIRST_RETRY_SECONDS
                if persists or not isinstance(error, Conflict):
                    log.warning("%s: %r; retrying in %g s", key, error, delay, exc_info=persists)
            finally:
                self._handled_since.pop(key, None)
            await asyncio.sleep(delay)
            delay = min(2 * delay, _LAST_RETRY_SECONDS)
