"""Keeps a job's ledger in storage: a snapshot by each owner, and then batches of entries."""

import re
from collections.abc import Iterator, Sequence
from itertools import count

import msgspec

from mrkube import storage
from mrkube.commit.damage import decode, expect
from mrkube.commit.ownership import Epoch, Ownership
from mrkube.commit.result import Commit
from mrkube.model import JobError, Reason
from mrkube.model.job import MAX_PARTITIONS
from mrkube.model.layout import PRIVATE, WORK
from mrkube.model.ledger import Entry, Ledger
from mrkube.model.report import PART_NAME
from mrkube.storage import Folder

VERSION = 2

INCONSISTENT = "its journal makes no sense"
_WORK_FILE = re.compile(rf"{WORK}/\w[\w.-]*/[\w-]+")


class State(msgspec.Struct):
    ledger: Ledger | None  # None in a job's further output, and if an older mrkube kept it
    commit: Commit | None = None


class _Snapshot(msgspec.Struct):
    version: int
    state: msgspec.Raw


class _OlderState(msgspec.Struct):
    commit: Commit | None = None


class _OlderEntry(msgspec.Struct):
    type: str


def recover(folder: Folder, epochs: Sequence[Epoch]) -> State | None:
    """What the newest owner to have begun a journal wrote in it."""
    for epoch in reversed(epochs):
        if (data := storage.read(folder, epoch.journal(0))) is None:
            continue
        snapshot = decode(data, _Snapshot)
        if snapshot.version not in range(1, VERSION + 1):
            raise JobError(
                Reason.OUTPUT_EXISTS,
                f"a newer mrkube left unfinished work in the output's {PRIVATE} folder;"
                " finish it with that version, or remove the folder",
            )
        replay = _replay if snapshot.version == VERSION else _replay_commit
        state = replay(snapshot.state, _later_segments(folder, epoch))
        _expect_consistent(state)
        return state
    return None


def _later_segments(folder: Folder, epoch: Epoch) -> Iterator[bytes]:
    for number in count(1):
        if (data := storage.read(folder, epoch.journal(number))) is None:
            return
        yield data


def _replay(snapshot: msgspec.Raw, segments: Iterator[bytes]) -> State:
    state = decode(snapshot, State)
    for segment in segments:
        for entry in decode(segment, list[Entry | Commit]):
            if isinstance(entry, Commit):
                state.commit = entry
            elif ledger := state.ledger:
                ledger.apply(entry)
    return state


def _replay_commit(snapshot: msgspec.Raw, segments: Iterator[bytes]) -> State:
    """An older version's work starts afresh, but what it began to publish must be completed."""
    commit = decode(snapshot, _OlderState).commit
    for segment in segments:
        for entry in decode(segment, list[msgspec.Raw]):
            if decode(entry, _OlderEntry).type == Commit.__name__:
                commit = decode(entry, Commit)
    return State(None, commit)


def _expect_consistent(state: State) -> None:
    if ledger := state.ledger:
        expect(
            ledger.plan.splits and all(ledger.plan.splits) and 0 <= ledger.started < 2**33,
            INCONSISTENT,
        )
        expect(all(0 <= n <= MAX_PARTITIONS for n in ledger.plan.partitions.values()), INCONSISTENT)
        # A lineage becomes part of a folder's name.
        lineages = [ledger.lineage, *(node.lineage for node in ledger.nodes.values())]
        expect(all(map(str.isalnum, lineages)), INCONSISTENT)
    if commit := state.commit:
        # Publishing moves and removes these files, so their names must be ones that mrkube writes.
        names = [*commit.old_parts, *(part.name for part in commit.report.parts)]
        expect(all(map(PART_NAME.fullmatch, names)), INCONSISTENT)
        expect(all(map(_WORK_FILE.fullmatch, commit.files)), INCONSISTENT)
        expect(len(commit.files) == len(commit.report.parts), INCONSISTENT)


class Journal:
    def __init__(self, ownership: Ownership) -> None:
        self._ownership = ownership
        self._segments = 0  # written since the snapshot

    def begin(self, state: State) -> None:
        """Replaces all that was journaled before, by this owner or its predecessors."""
        assert not self._segments
        self._write(0, _Snapshot(VERSION, msgspec.Raw(msgspec.json.encode(state))))
        for old in self._ownership.predecessors:
            self._ownership.discard(old.home)

    def append(self, entries: Sequence[Entry | Commit]) -> None:
        self._segments += 1
        self._write(self._segments, entries)

    def _write(self, number: int, segment: object) -> None:
        self._ownership.put(self._ownership.epoch.journal(number), msgspec.json.encode(segment))
