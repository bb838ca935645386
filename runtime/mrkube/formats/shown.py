"""Pairs as people read them. Unlike the format `text`, this can show any pair."""

from collections.abc import Iterable
from typing import Any


def lines_of(pairs: Iterable[tuple[Any, Any]]) -> bytes:
    rows = ([each for each in pair if each is not None] or [None] for pair in pairs)
    text = "".join("\t".join(map(_text_of, row)) + "\n" for row in rows)
    return text.encode(errors="backslashreplace")


def _text_of(value: Any) -> str:
    return value if type(value) is str and value.isprintable() else repr(value)
