"""Which files a user's path or glob means."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

ANY_DEPTH = "**"


class File(NamedTuple):
    path: str  # as the user's pattern spells it
    location: str  # the same for every spelling
    size: int
    stamp: str


def is_glob(segment: str) -> bool:
    return re.search(r"[*?]|\[.+\]", segment) is not None


def is_hidden(name: str) -> bool:
    return name.startswith(("_", "."))


def matches(segment: str, name: str) -> bool:
    """Whether one segment of a pattern takes a name. It takes a hidden one only by asking to."""
    if is_hidden(name) and name[0] != segment[0]:
        return False
    return name == segment or fnmatchcase(name, segment)


def finds(pattern: Sequence[str], path: Sequence[str]) -> bool:
    """Whether a pattern would find a file at this path, by itself or in a folder that it finds."""
    if not pattern:
        return not any(map(is_hidden, path))
    if not path:
        return False
    if pattern[0] == ANY_DEPTH:
        return finds(pattern[1:], path) or (not is_hidden(path[0]) and finds(pattern, path[1:]))
    return matches(pattern[0], path[0]) and finds(pattern[1:], path[1:])


def split(pattern: str) -> tuple[str, list[str]]:
    """The folder that a pattern starts from, and the segments from its first glob on."""
    segments = pattern.split("/")
    first = next((at for at, segment in enumerate(segments) if is_glob(segment)), len(segments))
    if first == len(segments):
        return pattern, []
    start = "".join(f"{segment}/" for segment in segments[:first])
    return start, [segment for segment in segments[first:] if segment]
