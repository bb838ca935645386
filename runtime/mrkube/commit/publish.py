"""Replaces an output's result, in steps that a successor can repeat from the journal."""

from collections.abc import Collection, Mapping
from posixpath import dirname

import msgspec

from mrkube import storage
from mrkube.commit import pages
from mrkube.commit.folders import folders_of
from mrkube.commit.ownership import Ownership
from mrkube.commit.result import Commit, is_in_place
from mrkube.model import JobError, Reason
from mrkube.model.report import SUCCESS, PartReport
from mrkube.storage import Folder


def publish(ownership: Ownership, commit: Commit) -> None:
    _replace(ownership, commit, dict(zip(commit.files, commit.report.parts, strict=True)))


def complete(ownership: Ownership, commit: Commit) -> None:
    """Finishes a predecessor's commit or, if a part is lost, removes what it left half done."""
    folder, success = ownership.folder, _success(commit)
    if storage.read(folder, SUCCESS) == success:
        settle_success(folder)
        return
    parts = dict(zip(commit.files, commit.report.parts, strict=True))
    homes = sorted({dirname(file) for file in parts})
    present = {f"{home}/{name}" for home in homes for name in folder.list(home)}
    moved = [part for file, part in parts.items() if file not in present]
    sizes = {part.name: part.size for part in parts.values()} | {SUCCESS: len(success)}
    if all(is_in_place(folder, part) for part in moved):
        _replace(ownership, commit, {file: parts[file] for file in parts if file in present}, sizes)
        return
    folder.map(ownership.discard, homes)
    folder.settle(sizes)
    if SUCCESS not in folder.list():
        _remove(ownership, {*sizes, *commit.old_parts} - {SUCCESS})
        folder.sync()


def settle_success(folder: Folder) -> None:
    """Waits out any predecessor's move to `_SUCCESS`, which must not land on a newer result."""
    folder.settle({SUCCESS: folder.list().get(SUCCESS) or 0})


def _replace(
    ownership: Ownership,
    commit: Commit,
    moves: Mapping[str, PartReport],
    unsettled: Mapping[str, int] | None = None,
) -> None:
    """`unsettled` has the sizes of the files that a predecessor may still be moving."""
    folder = ownership.folder
    # All that takes space comes first, so that a full disk leaves the old result whole.
    draft = f"{ownership.epoch.fence}/{SUCCESS}"
    ownership.put(draft, _success(commit))
    pages.discard(ownership)
    ownership.discard(SUCCESS)
    folder.sync()
    folder.map(lambda file: _move(ownership, file, moves[file]), moves)
    if unsettled is not None:
        folder.settle(unsettled)
    names = {part.name for part in commit.report.parts}
    _remove(ownership, set(commit.old_parts) - names)
    folder.sync(folders_of([*names, *commit.old_parts]))
    ownership.move(draft, SUCCESS)
    folder.sync()


def _remove(ownership: Ownership, parts: Collection[str]) -> None:
    """Removes the parts, and their folders unless something else is in them."""
    ownership.folder.map(ownership.discard, sorted(parts))
    for name in folders_of(parts):
        ownership.folder.prune(name)


def _success(commit: Commit) -> bytes:
    return msgspec.json.format(msgspec.json.encode(commit.report)) + b"\n"


def _move(ownership: Ownership, file: str, part: PartReport) -> None:
    try:
        ownership.move(file, part.name)
    except FileNotFoundError:
        if not is_in_place(ownership.folder, part):
            message = f"the new {part.name} has gone missing; run the job again"
            raise JobError(Reason.STORAGE_ERROR, message) from None
