"""A file, or all that is in a folder, as one thing. Unlike an input, it is no pattern."""

import hashlib
from collections.abc import Iterable

from mrkube.model.files import is_clutter
from mrkube.storage import File, files_at


def files_in(location: str, is_code: bool) -> list[File]:
    """Each file's `path` is relative to the location, and is empty if the location is a file."""
    return sorted(files_at(location).walk(location, is_clutter if is_code else lambda name: False))


def stamp_of(files: Iterable[File]) -> str:
    return hashlib.sha256(ascii([(file.path, file.stamp) for file in files]).encode()).hexdigest()
