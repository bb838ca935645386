"""The files that a job brings with it."""

import os
from collections.abc import Mapping

# Of a job's `files`, `binaryFiles` and `include` together.
MAX_FILES_BYTES = 16 << 20
NO_PATTERNS = "; name a file or a folder, and not a pattern"


def included_name(path: str) -> str:
    return os.path.basename(path.rstrip("/"))


def is_clutter(name: str) -> bool:
    """Caches, backups and hidden files are no part of a folder of code."""
    return name.startswith(".") or name == "__pycache__" or name.endswith((".pyc", "~"))


def texts_and_binaries(contents: Mapping[str, bytes]) -> tuple[dict[str, str], dict[str, bytes]]:
    """A text file loses its byte order mark, which `open` would read as a character."""
    texts, binaries = {}, {}
    for name, content in contents.items():
        try:
            texts[name] = content.decode("utf-8-sig")
        except UnicodeDecodeError:
            binaries[name] = content
    return texts, binaries


def too_large(what: object) -> str:
    return (
        f"with {what}, the job's files are above the limit of {MAX_FILES_BYTES >> 20} MiB;"
        " move large data out of the code, and name it in sideInputs"
    )
