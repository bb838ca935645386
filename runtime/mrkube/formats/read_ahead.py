"""Fetches a split's small objects many at a time, since each costs a round trip."""

from collections.abc import Iterable
from functools import cache
from itertools import islice
from typing import TYPE_CHECKING

from mrkube.model.job import Piece
from mrkube.model.paths import is_url, is_web

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future

SMALL_BYTES = 1 << 20
AT_A_TIME = 16


class ReadAhead:
    def __init__(self, split: Iterable[Piece]) -> None:
        self._waiting = (piece for piece in split if is_small(piece) and _is_object(piece))
        self._fetching: dict[Piece, Future[bytes]] = {}

    def contents(self, piece: Piece) -> bytes | None:
        """None unless the piece is a small object. Ask for pieces in the split's order."""
        for later in islice(self._waiting, AT_A_TIME - len(self._fetching)):
            self._fetching[later] = _fetch(later)
        fetching = self._fetching.pop(piece, None)
        return fetching.result() if fetching else None


def is_small(piece: Piece) -> bool:
    return piece.is_whole and piece.size <= SMALL_BYTES


def _is_object(piece: Piece) -> bool:
    return is_url(piece.location) and not is_web(piece.location)


def _fetch(piece: Piece) -> "Future[bytes]":
    from mrkube.storage.object_files import read_whole  # a slot starts sooner without obstore

    return _threads().submit(read_whole, piece.location, piece.stamp)


@cache
def _threads() -> "Executor":
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(AT_A_TIME)
