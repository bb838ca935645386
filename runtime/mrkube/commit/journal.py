"""Keeps a job's ledger in storage: a snapshot by each owner, and then batches of entries."""

from collections.abc import Sequence
from itertools import count

import msgspec

from mrkube import storage
from mrkube.commit.ownership import Mark, Ownership
from mrkube.commit.publish import Commit
from mrkube.model import JobError, Reason
from mrkube.model.job import PRIVATE
from mrkube.model.ledger import Entry, Ledger
from mrkube.storage import Folder

VERSION = 1


class State(msgspec.Struct):
    ledger: Ledger
    commit: Commit | None = None


class _Snapshot(msgspec.Struct):
    version: int
    state: msgspec.Raw


def _page(mark: Mark, number: int) -> str:
    return f"{mark.home}/journal-{number}"


def recover(folder: Folder, marks: Sequence[Mark]) -> State | None:
    """What the newest owner to have begun a journal wrote in it."""
    for mark in reversed(marks):
        if (data := storage.read(folder, _page(mark, 0))) is None:
            continue
        snapshot = msgspec.json.decode(data, type=_Snapshot)
        if snapshot.version != VERSION:
            raise JobError(
                Reason.OUTPUT_EXISTS,
                f"a newer mrkube left unfinished work in the output's {PRIVATE} folder;"
                " finish it with that version, or remove the folder",
            )
        state = msgspec.json.decode(snapshot.state, type=State)
        for number in count(1):
            if (data := storage.read(folder, _page(mark, number))) is None:
                return state
            for entry in msgspec.json.decode(data, type=list[Entry | Commit]):
                if isinstance(entry, Commit):
                    state.commit = entry
                else:
                    state.ledger.apply(entry)
    return None


class Journal:
    def __init__(self, ownership: Ownership) -> None:
        self._ownership = ownership
        self._pages = 0  # written since the snapshot

    def begin(self, state: State) -> None:
        """Replaces all that was journaled before, by this owner or its predecessors."""
        assert not self._pages
        self._write(0, _Snapshot(VERSION, msgspec.Raw(msgspec.json.encode(state))))
        for old in self._ownership.predecessors:
            self._ownership.discard(old.home)

    def append(self, entries: Sequence[Entry | Commit]) -> None:
        self._pages += 1
        self._write(self._pages, entries)

    def _write(self, number: int, page: object) -> None:
        self._ownership.put(_page(self._ownership.mark, number), msgspec.json.encode(page))
