"""Gives a join's reducer a key's values source by source."""

from collections.abc import Callable
from typing import Any


def joining(reducer: Callable[..., Any], sources: int) -> Callable[[Any, Any], Any]:
    """Maps have tagged each value with its source's index, and values arrive in that order."""
    last = sources - 1

    def reduce(key: Any, values: Any) -> Any:
        lists: list[list[Any]] = [[] for _ in range(last)]
        for tagged in values:
            source, value = tagged
            if source == last:
                return reducer(key, *lists, values.last_source(tagged))
            lists[source].append(value)
        return reducer(key, *lists, iter(()))

    return reduce
