"""The files that a job reads."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from mrkube import storage
from mrkube.model import JobError, Reason
from mrkube.model.job import Output
from mrkube.model.paths import is_url, without_secrets
from mrkube.model.report import part_name
from mrkube.plan.tables import Tables
from mrkube.storage import File, patterns
from mrkube.storage.patterns import LeftOut
from mrkube.storage.retrying import with_retries

_NAMES_TO_SHOW = 5
_PARQUET_SUFFIXES = (".parquet", ".parq", ".pq")


class Listing(NamedTuple):
    files: list[File]  # sorted by path
    by_identity: dict[tuple[str, str], File]
    left_out: set[str]
    warnings: list[str]


def list_files(
    paths: Iterable[str], root: str, destinations: Mapping[str, Output], is_parquet: bool
) -> Listing:
    """Each name once, under the first spelling that finds it."""
    files: dict[tuple[str, str], File] = {}
    left_out: set[str] = set()
    tables = Tables()
    for pattern in paths:
        found, hidden = _find(pattern, root, tables if is_parquet else None)
        for name, folder in destinations.items():
            if _overlaps(pattern, root, found, folder):
                message = f"{name} overlaps the input {pattern}; write it elsewhere"
                raise JobError(Reason.INVALID_JOB, message)
        if is_parquet:
            found = [file for file in found if not _is_marker(file)] or found
        left_out.update(hidden)
        for file in found:
            files.setdefault(_identity(file, root), file)
    return Listing(sorted(files.values()), files, left_out, tables.warnings)


def _identity(file: File, root: str) -> tuple[str, str]:
    """Equal for all spellings of a path. Two links to one file are two inputs, as for `cat`."""
    name = "" if is_url(file.location) else os.path.normpath(os.path.join(root, file.path))
    return name, file.location


def warn_of_left_out(listings: Sequence[Listing]) -> list[str]:
    """One pattern may have asked for what another left out."""
    names = {name for listing in listings for name in listing.left_out}
    for listing in listings if names else ():
        for file in listing.files:
            path = file.path
            while path:
                names.discard(path)
                path = path.rpartition("/")[0]
    if not names:
        return []
    shown = [name.encode(errors="replace").decode() for name in sorted(names)[:_NAMES_TO_SHOW]]
    more = f" and {len(names) - len(shown):,} more" if len(names) > len(shown) else ""
    folder, name = os.path.split(shown[0])
    return [
        f"left out of the input for starting with _ or a dot: {', '.join(shown)}{more};"
        f" to read such names, add a pattern like {os.path.join(folder, name[0])}*"
    ]


def _find(pattern: str, root: str, tables: Tables | None) -> tuple[list[File], list[str]]:
    source = storage.files_at(pattern)
    try:
        everything = _find_all(source, pattern, root)
        found = sorted(file for file in everything if isinstance(file, File))
        for file in found:
            f"{file.path}{file.location}".encode()
        if tables:
            tables.check(pattern, found, source)
    except OSError as error:
        raise JobError(Reason.INPUT_NOT_FOUND, f"cannot list {pattern}: {error}") from None
    except UnicodeEncodeError:
        message = f"the name {file.path!a} is not valid UTF-8; rename the file"
        raise JobError(Reason.INVALID_JOB, message) from None
    if not found:
        start = "" if is_url(pattern) else f"relative paths start at {root}, and "
        raise JobError(
            Reason.INPUT_NOT_FOUND,
            f"the input {pattern} matches no file"
            f" ({start}names that start with _ or . are skipped)",
        )
    return found, [hidden.path for hidden in everything if isinstance(hidden, LeftOut)]


def _find_all(source: storage.Files, pattern: str, root: str) -> list[File | LeftOut]:
    return with_retries(without_secrets(pattern), lambda: list(source.find(pattern, root)))


def _is_marker(file: File) -> bool:
    """An empty file is a marker, unless it has a Parquet suffix: then it has been cut short."""
    return not file.size and not file.path.lower().endswith(_PARQUET_SUFFIXES)


def _overlaps(pattern: str, root: str, found: list[File], output: Output) -> bool:
    """Whether there is input in the output folder, or the parts would be the next run's input."""
    if any(f"{file.location}/".startswith(f"{output.location.rstrip('/')}/") for file in found):
        return True
    start, segments = patterns.split(pattern)
    start = storage.locate(start, root)
    folders = (f"{field}=0" for field in output.partition_by)
    part = PurePosixPath(output.location, *folders, part_name(output, 0, 1))
    return part.is_relative_to(start) and patterns.finds(segments, part.relative_to(start).parts)
