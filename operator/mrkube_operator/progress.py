"""Follows each running job's coordinator, so that no reconcile ever waits for one."""

import asyncio
import logging
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from mrkube.model.messages import JobStatus
from mrkube.rpc.credentials import Credentials
from mrkube.rpc.services import CoordinatorClient
from mrkube_operator.owner import Key, Owner
from mrkube_operator.troubles import Diagnosis

log = logging.getLogger(__name__)

# Progress is heard this often, and a job's end at once.
_POLL_SECONDS = 2
# While a job is being planned, its workers wait for the answer.
_PLANNING_POLL_SECONDS = 0.5
# Silence is normal while a coordinator starts, or until its pod's end is known. After this long,
# the operator warns of the silence and retries more slowly.
_SILENCE_SECONDS = 15
_QUICK_RETRY_SECONDS = 0.25
_SLOW_RETRY_SECONDS = 5


@dataclass
class _Feed:
    owner: Owner
    address: str
    credentials: Credentials
    latest: JobStatus | None = field(default=None, compare=False)
    # Before the first answer, this is when the coordinator was found.
    answered_at: float = field(default_factory=time.monotonic, compare=False)
    is_silent: bool = field(default=False, compare=False)
    bounds: tuple[int, int] = field(default=(0, 0), compare=False)


class Progress:
    def __init__(self, on_news: Callable[[Key], None]) -> None:
        self._on_news = on_news
        self._feeds: dict[Key, tuple[_Feed, asyncio.Task[None]]] = {}

    def follow(self, owner: Owner, address: str, credentials: Credentials) -> None:
        """Listens to this coordinator from now on, in place of any other under the job's key."""
        feed = _Feed(owner, address, credentials)
        if self._feed(owner.key) != feed:
            self._start(feed)

    def ask_again(self, owner: Owner) -> None:
        """Drops the job's news, which may be seconds old, and asks its coordinator at once."""
        if feed := self._feed(owner.key):
            self._start(replace(feed, latest=None))

    def tell_bounds(self, owner: Owner, least: int, most: int) -> None:
        """The next poll carries these bounds on workers, as the coordinator's manifest is fixed."""
        if feed := self._feed(owner.key):
            feed.bounds = least, most

    def latest(self, owner: Owner) -> JobStatus | None:
        feed = self._feed(owner.key)
        return feed.latest if feed and feed.owner == owner else None

    def silence(self, owner: Owner) -> Diagnosis | None:
        feed = self._feed(owner.key)
        if feed is None or not feed.is_silent:
            return None
        return Diagnosis(
            "CoordinatorSilent",
            "the coordinator does not answer the operator; is its node down, a NetworkPolicy in"
            " the way, or its image of another mrkube version?",
        )

    def forget(self, key: Key) -> None:
        if key in self._feeds:
            _, task = self._feeds.pop(key)
            task.cancel()

    def close(self) -> None:
        for key in list(self._feeds):
            self.forget(key)

    def _feed(self, key: Key) -> _Feed | None:
        return self._feeds[key][0] if key in self._feeds else None

    def _start(self, feed: _Feed) -> None:
        self.forget(feed.owner.key)
        self._feeds[feed.owner.key] = feed, asyncio.create_task(self._listen(feed))

    async def _listen(self, feed: _Feed) -> None:
        while True:
            try:
                async with CoordinatorClient(feed.address, feed.credentials) as coordinator:
                    return await self._poll_to_the_end(feed, coordinator)
            except Exception as error:  # another version's answer may not even decode
                if not feed.is_silent and time.monotonic() > feed.answered_at + _SILENCE_SECONDS:
                    feed.is_silent = True
                    log.warning("%s: no word from %s: %s", feed.owner.key, feed.address, error)
                    self._on_news(feed.owner.key)
            await asyncio.sleep(_SLOW_RETRY_SECONDS if feed.is_silent else _QUICK_RETRY_SECONDS)

    async def _poll_to_the_end(self, feed: _Feed, coordinator: CoordinatorClient) -> None:
        while not (feed.latest and feed.latest.done):
            seconds = _POLL_SECONDS if feed.latest and feed.latest.step else _PLANNING_POLL_SECONDS
            status = await coordinator.poll_job(
                feed.owner.uid, seconds if feed.latest else 0, *feed.bounds
            )
            self._note_answer(feed, status)

    def _note_answer(self, feed: _Feed, status: JobStatus) -> None:
        feed.answered_at = time.monotonic()
        if feed.is_silent or status != feed.latest:
            feed.latest, feed.is_silent = status, False
            self._on_news(feed.owner.key)
