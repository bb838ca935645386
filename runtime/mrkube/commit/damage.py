"""Reading what a predecessor left, which may have been corrupted or edited since."""

from typing import TypeVar

import msgspec

T = TypeVar("T")


def decode(data: bytes | msgspec.Raw, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(data, type=kind)
    except (UnicodeDecodeError, RecursionError) as error:
        raise msgspec.DecodeError(str(error)) from None


def expect(holds: object, problem: str) -> None:
    """Treats data that parses, but is inconsistent, as damaged."""
    if not holds:
        raise msgspec.DecodeError(problem)
