"""The files that a job reads."""

from collections.abc import Iterable
from pathlib import PurePosixPath

from mrkube import storage
from mrkube.model import JobError, Reason
from mrkube.model.job import Output
from mrkube.model.report import PART_PREFIXES
from mrkube.storage import File, patterns


def list_files(paths: Iterable[str], root: str, output: Output) -> list[File]:
    """Each file once, under the first spelling that finds it, sorted by path."""
    files: dict[str, File] = {}
    for pattern in paths:
        found = _find(pattern, root)
        if _overlaps(pattern, root, found, output):
            message = f"the output {output.path} overlaps the input {pattern}; write it elsewhere"
            raise JobError(Reason.INVALID_JOB, message)
        for file in found:
            files.setdefault(file.location, file)
    return sorted(files.values())


def _find(pattern: str, root: str) -> list[File]:
    try:
        found = sorted(storage.files_at(pattern).find(pattern, root))
        for file in found:
            f"{file.path}{file.location}".encode()
    except OSError as error:
        raise JobError(Reason.INPUT_NOT_FOUND, f"cannot list {pattern}: {error}") from None
    except UnicodeEncodeError:
        message = f"the name {file.path!a} is not valid UTF-8; rename the file"
        raise JobError(Reason.INVALID_JOB, message) from None
    if not found:
        raise JobError(
            Reason.INPUT_NOT_FOUND,
            f"the input {pattern} matches no file (relative paths start at {root},"
            " and names that start with _ or . are skipped)",
        )
    return found


def _overlaps(pattern: str, root: str, found: list[File], output: Output) -> bool:
    """Whether there is input in the output folder, or the parts would be the next run's input."""
    if any(f"{file.location}/".startswith(f"{output.location.rstrip('/')}/") for file in found):
        return True
    start, segments = patterns.split(pattern)
    start = storage.locate(start, root)
    first = PART_PREFIXES[output.part_names] + "0" * (5 if output.part_names == "hadoop" else 1)
    part = PurePosixPath(output.location, first)
    return part.is_relative_to(start) and patterns.finds(segments, part.relative_to(start).parts)
