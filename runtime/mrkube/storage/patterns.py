"""Which files a user's path or glob means."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

ANY_DEPTH = "**"
# Hadoop's older S3 and Google connectors mark the folder x with an empty x_$folder$.
FOLDER_SUFFIX = "_$folder$"

# Hidden names under which well-known programs keep their own affairs, and never data.
_BOOKKEEPING = re.compile(
    r"_SUCCESS|_(common_)?metadata|_(committed|started)_\w+|_mrkube|_report(-failed)?\.html"
    r"|\..+\.crc|\._.+|\.DS_Store|__MACOSX|__pycache__|\.ipynb_checkpoints"
    r"|\.git(attributes|ignore|keep)?"
    r"|\.\.data|\.\.\d{4}(_\d\d){5}\.\d+"  # A mounted ConfigMap's files are links into these.
)


class File(NamedTuple):
    path: str  # as the user's pattern spells it
    location: str  # the same for every spelling
    size: int
    stamp: str
    # A local file's ctime. Tools can preserve the mtime in its stamp, but not this.
    touched: int = 0


class LeftOut(NamedTuple):
    """A file or folder with data that a pattern would have found, but for its hidden name."""

    path: str


def is_glob(segment: str) -> bool:
    return re.search(r"[*?]|\[.+\]", segment) is not None


def is_hidden(name: str) -> bool:
    """As in Spark, a partition's folder such as `_year=2024` is not hidden."""
    return name.startswith(".") or (name.startswith("_") and "=" not in name)


def is_bookkeeping(name: str) -> bool:
    return _BOOKKEEPING.fullmatch(name) is not None


def matches(segment: str, name: str) -> bool:
    return name == segment or fnmatchcase(name, segment)


def hides(segment: str, name: str) -> bool:
    """One segment of a pattern takes a hidden name only if it spells the first character out."""
    return is_hidden(name) and name[0] != segment[0]


def finds(pattern: Sequence[str], path: Sequence[str], even_hidden: bool = False) -> bool:
    """Whether a pattern would find a file at this path, by itself or in a folder that it finds."""
    if not pattern:
        return even_hidden or not any(map(is_hidden, path))
    if not path:
        return False
    is_shown = even_hidden or not hides(pattern[0], path[0])
    if pattern[0] == ANY_DEPTH:
        return finds(pattern[1:], path, even_hidden) or (
            is_shown and finds(pattern, path[1:], even_hidden)
        )
    return is_shown and matches(pattern[0], path[0]) and finds(pattern[1:], path[1:], even_hidden)


def hidden_start(pattern: Sequence[str], path: Sequence[str]) -> Sequence[str]:
    """If only hidden names keep the pattern from a path, that path up to the last such name."""
    if not finds(pattern, path, even_hidden=True) or any(map(is_bookkeeping, path)):
        return ()
    return path[: 1 + max(at for at, name in enumerate(path) if is_hidden(name))]


def split(pattern: str) -> tuple[str, list[str]]:
    """The folder that a pattern starts from, and the segments from its first glob on."""
    segments = pattern.split("/")
    first = next((at for at, segment in enumerate(segments) if is_glob(segment)), len(segments))
    if first == len(segments):
        return pattern, []
    start = "".join(f"{segment}/" for segment in segments[:first])
    return start, [segment for segment in segments[first:] if segment]
