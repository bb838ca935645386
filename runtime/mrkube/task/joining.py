"""Gives a join's reducer a key's values source by source."""

import sys
from collections.abc import Callable
from itertools import chain
from operator import itemgetter
from typing import Any, Self

from mrkube.kernel import PairError, takes_slices

_untagged = itemgetter(1)


class _LastSource(chain[Any]):
    """Refuses a second pass, which in the inner loop of a join would lose rows in silence."""

    __slots__ = ("tagged",)
    tagged: Any

    def __iter__(self) -> Self:
        if self.tagged.finished and not takes_slices(sys._getframe(1)):
            raise PairError(
                "it went through the last source's values a second time, and they are good for one"
                " pass; make that the outer loop, or make a list of them first"
            )
        return self


def joining(reducer: Callable[..., Any], sources: int) -> Callable[[Any, Any], Any]:
    """Maps have tagged each value with its source's index, and values arrive in that order."""
    last = sources - 1

    def reduce(key: Any, tagged: Any) -> Any:
        lists: list[list[Any]] = [[] for _ in range(last)]
        for source, value in tagged:
            if source == last:
                rest = _LastSource([value], map(_untagged, tagged))
                rest.tagged = tagged
                return reducer(key, *lists, rest)
            lists[source].append(value)
        return reducer(key, *lists, iter(()))

    return reduce
