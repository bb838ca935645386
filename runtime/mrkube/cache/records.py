"""The records of what tasks have read: a JSON line for each note, with a kind, name and digest."""

import json
from collections.abc import Iterable, Iterator

from mrkube.storage import Folder

Note = tuple[str, str, str]
# What reading a damaged record raises.
UNREADABLE = ValueError, TypeError


def line_of(kind: str, name: str, digest: str | None) -> bytes:
    """A line with no digest cancels the record's earlier notes of that kind and name."""
    return json.dumps([kind, name, digest]).encode() + b"\n"


def notes_in(lines: Iterable[bytes]) -> Iterator[Note]:
    digests: dict[tuple[str, str], list[str]] = {}
    for kind, name, digest in map(json.loads, lines):
        seen = digests.setdefault((str(kind), str(name)), [])
        seen[:] = [*seen, str(digest)] if digest else []
    return ((*key, digest) for key, seen in digests.items() for digest in seen)


def notes_in_folder(output: Folder, folder: str) -> Iterator[Note]:
    # A name that starts with a dot is the draft of an attempt that never finished.
    for record in sorted(name for name in output.list(folder) if not name.startswith(".")):
        with output.open(f"{folder}/{record}") as lines:
            yield from notes_in(lines)
