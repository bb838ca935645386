"""Replaces an output's result, in steps that a successor can repeat from the journal."""

import hashlib

import msgspec

from mrkube import storage
from mrkube.commit import pages
from mrkube.commit.ownership import Ownership
from mrkube.model import JobError, Reason
from mrkube.model.report import SUCCESS, PartReport, Report
from mrkube.storage import Folder


class Commit(msgspec.Struct, frozen=True, tag=True):
    report: Report
    files: tuple[str, ...]  # where each of the report's parts was written
    old_parts: tuple[str, ...]


def publish(ownership: Ownership, commit: Commit) -> None:
    folder = ownership.folder
    success = msgspec.json.format(msgspec.json.encode(commit.report)) + b"\n"
    if storage.read(folder, SUCCESS) == success:
        return
    # All that takes space comes first, so that a full disk leaves the old result whole.
    draft = f"{ownership.mark.gate}/{SUCCESS}"
    ownership.put(draft, success)
    pages.discard(ownership)
    ownership.discard(SUCCESS)
    folder.sync()
    for file, part in zip(commit.files, commit.report.parts, strict=True):
        try:
            ownership.move(file, part.name)
        except FileNotFoundError:
            _expect_moved(folder, part)
    for name in sorted(set(commit.old_parts) - {part.name for part in commit.report.parts}):
        ownership.discard(name)
    folder.sync()
    ownership.move(draft, SUCCESS)
    folder.sync()


def _expect_moved(folder: Folder, part: PartReport) -> None:
    """The name alone proves nothing: it may be the old result's part."""
    with folder.open(part.name) as file:
        digest = hashlib.file_digest(file, "sha256")  # type: ignore[call-overload]
    if digest.hexdigest() != part.sha256:
        message = f"the new {part.name} has gone missing; remove the output and run again"
        raise JobError(Reason.STORAGE_ERROR, message)
