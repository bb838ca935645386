"""The map outputs that a worker holds, until they are dropped."""

import logging
import threading
from collections.abc import Iterator
from dataclasses import dataclass, field

from mrkube.kernel import RunIndex
from mrkube.model import JobError
from mrkube.model.attempt import MapOutput
from mrkube.model.messages import BucketRequest, Holding
from mrkube.shuffle import handover, index
from mrkube.shuffle.blob_store import BlobStore
from mrkube.shuffle.draft import Draft
from mrkube.storage import Folder

# A worker that is killed while it hands over loses only the bundles that it has not finished.
BUNDLE_BYTES = 256 << 20
# Reduces that were assigned just before a stage got a new index still read the one before.
KEPT_INDEXES = 2

log = logging.getLogger(__name__)

_FAULTS = *index.UNREADABLE, JobError


@dataclass
class _Stage:
    job: str
    folder: Folder
    outputs: dict[str, MapOutput] = field(default_factory=dict)  # by their blobs' names
    indexes: list[str] = field(default_factory=list)  # their files' names, oldest first
    is_handed_over: bool = False


class MapOutputStore:
    def __init__(self, blobs: BlobStore) -> None:
        self.blobs = blobs
        self._stages: dict[str, _Stage] = {}
        self._lock = threading.Lock()
        # This lock is held while a blob is added or removed, which may wait for the disk.
        # Heartbeats take only `_lock`, and so never wait.
        self._naming = threading.Lock()

    def keep(
        self, output: MapOutput, draft: Draft, folder: Folder, stores: bool = False
    ) -> MapOutput:
        """Adds an output, and copies it to storage with `stores` or if a handover has begun."""
        with self._naming:
            self.blobs.keep(draft, _name_of(output))
            with self._lock:
                stage = self._stages.setdefault(output.stage, _Stage(output.job, folder))
                stage.job = output.job  # A job that resumes another has the same stages.
                stage.outputs[_name_of(output)] = output
                if not (stores or stage.is_handed_over):
                    return output
        self._add(output, runs := RunIndex())
        return self._store(stage, [output], runs)[0]

    def index(self, holding: Holding) -> None:
        """Raises one of `index.UNREADABLE` if a blob cannot be read, or if the disk is full."""
        name = index.index_name(holding.stage, holding.name)
        with self.blobs.draft() as draft:
            with draft.writer() as file:
                index.write_index(self.blobs.open, holding, file)
            with self._naming:
                if stage := self._stages.get(holding.stage):
                    self.blobs.keep(draft, name)
                    stage.indexes.append(name)
                    while len(stage.indexes) > KEPT_INDEXES:
                        self.blobs.remove(stage.indexes.pop(0))

    def has_index(self, request: BucketRequest) -> bool:
        stage = self._stages.get(request.stage)
        return stage is not None and index.index_name(request.stage, request.index) in stage.indexes

    def stages(self) -> dict[str, str]:
        with self._lock:
            return {name: stage.job for name, stage in self._stages.items()}

    def inventory(self) -> tuple[MapOutput, ...]:
        with self._lock:
            return tuple(each for stage in self._stages.values() for each in stage.outputs.values())

    def drop(self, stage_name: str) -> None:
        with self._naming:
            with self._lock:
                stage = self._stages.pop(stage_name, None)
                names = [*stage.outputs, *stage.indexes] if stage else []
            for name in names:
                self.blobs.remove(name)

    def hand_over(self, stage_name: str) -> None:
        """Copies a stage's outputs to its job's storage. Peers can still fetch them from here."""
        with self._lock:
            if not (stage := self._stages.get(stage_name)):
                return
            stage.is_handed_over = True
            outputs = [output for output in stage.outputs.values() if not output.bundle]
        for batch, runs in self._batches(outputs):
            try:
                self._store(stage, batch, runs)
            except handover.JobEnded:
                return
            except _FAULTS as error:
                self._log_failure(batch, error)

    def _batches(self, outputs: list[MapOutput]) -> Iterator[tuple[list[MapOutput], RunIndex]]:
        """A map that ran twice may have two outputs, which a bundle could not tell apart."""
        batch: list[MapOutput] = []
        runs = RunIndex()
        for output in sorted(outputs, key=lambda output: output.index):
            is_full = runs.blob_bytes >= BUNDLE_BYTES or runs.size >= index.SEGMENT_BYTES
            if batch and (is_full or batch[-1].index == output.index):
                yield batch, runs
                batch, runs = [], RunIndex()
            try:
                self._add(output, runs)
                batch.append(output)
            except _FAULTS as error:
                self._log_failure([output], error)
        if batch:
            yield batch, runs

    def _add(self, output: MapOutput, runs: RunIndex) -> None:
        with self.blobs.open(_name_of(output)) as blob:
            runs.add(output.index, output.digest, blob)

    def _store(self, stage: _Stage, outputs: list[MapOutput], runs: RunIndex) -> list[MapOutput]:
        stored = handover.store(stage.folder, outputs, runs, self.blobs.open)
        with self._lock:
            stage.outputs |= {_name_of(output): output for output in stored}
        return stored

    def _log_failure(self, outputs: list[MapOutput], error: Exception) -> None:
        if outputs[0].stage in self.stages():  # Otherwise nobody wants them any more.
            maps = ", ".join(str(output.index) for output in outputs[:10])
            log.warning("cannot hand over maps such as %s, which will run again: %s", maps, error)


def _name_of(output: MapOutput) -> str:
    return index.blob_name(output.stage, output.index, output.digest)
