"""Lets an open page see how its job has ended, before there is nobody left to ask."""

import asyncio
import math
import time

from mrkube.model.history import View
from mrkube.page.address import REFRESH_SECONDS

# A page that has not asked for this long has been closed.
_GONE_SECONDS = 3 * REFRESH_SECONDS


class Viewers:
    """The open pages of one job."""

    def __init__(self) -> None:
        self.last_view: View | None = None
        self._asked_at = -math.inf

    def note_request(self) -> None:
        self._asked_at = time.monotonic()

    @property
    def are_watching(self) -> bool:
        return time.monotonic() < self._asked_at + _GONE_SECONDS

    async def show_last(self, view: View) -> None:
        """Returns once each page has had time to ask again."""
        self.last_view = view
        await asyncio.sleep(1.5 * REFRESH_SECONDS)
