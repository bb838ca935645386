"""What every reader gives."""

from collections.abc import Iterator
from typing import Any, NamedTuple


class Block(NamedTuple):
    first: int  # the number of its first record within the piece, from 1
    records: list[Any]


class BadRecord(NamedTuple):
    number: int
    problem: str


Records = Iterator[Block | BadRecord]


class Unreadable(Exception):
    """The file cannot be read any further, so there is no skipping this."""

    def __init__(self, problem: str, number: int = 0) -> None:
        super().__init__(problem)
        self.number = number
