"""The map outputs that a worker holds, until they are dropped."""

import logging
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import BinaryIO

from mrkube.model import JobError
from mrkube.model.attempt import MapOutput
from mrkube.model.messages import BucketRequest
from mrkube.shuffle import handover
from mrkube.shuffle.blob import Damaged, Portion, read_buckets, shape_of
from mrkube.shuffle.blob_store import BlobStore
from mrkube.shuffle.draft import Draft
from mrkube.storage import Folder

# A worker that is killed while it hands over loses only the bundles that it has not finished.
BUNDLE_BYTES = 256 << 20

log = logging.getLogger(__name__)

_FAULTS = OSError, ValueError, JobError, Damaged


@dataclass
class _Stage:
    job: str
    folder: Folder
    outputs: dict[str, MapOutput] = field(default_factory=dict)  # by their blobs' names
    is_handed_over: bool = False


class MapOutputStore:
    def __init__(self, blobs: BlobStore) -> None:
        self.blobs = blobs
        self._stages: dict[str, _Stage] = {}
        self._lock = threading.Lock()
        # Held while a name comes or goes. That can wait for the disk, and heartbeats must not.
        self._naming = threading.Lock()

    def keep(self, output: MapOutput, draft: Draft, folder: Folder) -> MapOutput:
        """Once its stage's handover has begun, an output goes straight on to storage."""
        with self._naming:
            self.blobs.keep(draft, _name_of(output))
            with self._lock:
                stage = self._stages.setdefault(output.stage, _Stage(output.job, folder))
                stage.job = output.job  # A job that resumes another has the same stages.
                stage.outputs[_name_of(output)] = output
                if not stage.is_handed_over:
                    return output
        return self._store(stage, [output], self._shape_of(output)[1])[0]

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
                names = list(stage.outputs) if stage else []
            for name in names:
                self.blobs.remove(name)

    def hand_over(self, stage_name: str) -> None:
        """Copies a stage's outputs to its job's storage. Peers can still fetch them from here."""
        with self._lock:
            if not (stage := self._stages.get(stage_name)):
                return
            stage.is_handed_over = True
            outputs = [output for output in stage.outputs.values() if not output.bundle]
        for batch, partitions in self._batches(outputs):
            try:
                self._store(stage, batch, partitions)
            except handover.Unwanted:
                return
            except _FAULTS as error:
                self._complain(batch, error)

    def _batches(self, outputs: list[MapOutput]) -> Iterator[tuple[list[MapOutput], int]]:
        """A map that ran twice may have two outputs, which a bundle could not tell apart."""
        batch: dict[int, MapOutput] = {}
        total = partitions = 0
        for output in sorted(outputs, key=lambda output: output.index):
            try:
                size, partitions = self._shape_of(output)
            except _FAULTS as error:
                self._complain([output], error)
                continue
            if output.index in batch or (batch and total + size > BUNDLE_BYTES):
                yield [*batch.values()], partitions
                batch, total = {}, 0
            batch[output.index] = output
            total += size
        if batch:
            yield [*batch.values()], partitions

    def _shape_of(self, output: MapOutput) -> tuple[int, int]:
        with self.blobs.open(_name_of(output)) as blob:
            return shape_of(blob)

    def _store(self, stage: _Stage, outputs: list[MapOutput], partitions: int) -> list[MapOutput]:
        read = partial(read_held, self.blobs.open)
        stored = handover.store(stage.folder, outputs, partitions, read)
        with self._lock:
            stage.outputs |= {_name_of(output): output for output in stored}
        return stored

    def _complain(self, outputs: list[MapOutput], error: Exception) -> None:
        if outputs[0].stage in self.stages():  # Otherwise nobody wants them any more.
            maps = ", ".join(str(output.index) for output in outputs[:10])
            log.warning("cannot hand over maps such as %s, which will run again: %s", maps, error)


def read_held(open_blob: Callable[[str], BinaryIO], request: BucketRequest) -> Iterator[Portion]:
    """From a store's folder of blobs, by any process that can open the files there."""
    return read_buckets(lambda map, digest: open_blob(_name(request.stage, map, digest)), request)


def _name_of(output: MapOutput) -> str:
    return _name(output.stage, output.index, output.digest)


def _name(stage: str, map: int, digest: int) -> str:
    return f"blob-{stage}-{map}-{digest:016x}"
