"""The map outputs that a worker holds: in memory up to a budget, and on its disk beyond it."""

import io
import os
import tempfile
import threading
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

from mrkube.model import JobError
from mrkube.model.attempt import MapOutput
from mrkube.model.messages import BucketRequest, Chunk
from mrkube.shuffle import handover
from mrkube.shuffle.blob import Damaged, read_buckets
from mrkube.storage import Folder


class _Room:
    def __init__(self, size: int) -> None:
        self._free = size
        self._lock = threading.Lock()

    def take(self, size: int) -> bool:
        with self._lock:
            if size > self._free:
                return False
            self._free -= size
            return True

    def give_back(self, size: int) -> None:
        with self._lock:
            self._free += size


class Blob:
    """Written by one thread, and then read, spilled and deleted by any."""

    def __init__(self, budget: _Room, scratch: Path) -> None:
        self._budget = budget
        self._scratch = scratch
        self._place: io.BytesIO | Path | None = io.BytesIO()
        self._lock = threading.RLock()

    def write(self, data: bytes) -> None:
        with self._lock:
            if isinstance(self._place, io.BytesIO) and self._budget.take(len(data)):
                self._place.write(data)
                return
            self.spill()
            if isinstance(self._place, Path):
                with self._place.open("ab") as file:
                    file.write(data)

    def spill(self) -> None:
        with self._lock:
            if isinstance(self._place, io.BytesIO):
                descriptor, name = tempfile.mkstemp(prefix="blob-", dir=self._scratch)
                try:
                    with open(descriptor, "wb") as file:
                        file.write(self._place.getvalue())
                except OSError:
                    os.unlink(name)
                    raise
                self.delete()
                self._place = Path(name)

    def open(self) -> BinaryIO:
        with self._lock:
            if self._place is None:
                raise FileNotFoundError("it has been dropped")
            if isinstance(self._place, Path):
                return self._place.open("rb")
            return io.BytesIO(self._place.getvalue())  # shares the bytes, without a copy

    def delete(self) -> None:
        with self._lock:
            place, self._place = self._place, None
            if isinstance(place, Path):
                place.unlink(missing_ok=True)
            elif place is not None:
                self._budget.give_back(place.tell())


@dataclass
class _Stage:
    job: str
    folder: Folder
    # By map and digest. An output that was handed over has no blob.
    outputs: dict[tuple[int, int], tuple[MapOutput, Blob | None]] = field(default_factory=dict)


class BucketStore:
    def __init__(self, budget: int, scratch: Path) -> None:
        self._budget = _Room(budget)
        self._scratch = scratch
        self._stages: dict[str, _Stage] = {}
        self._lock = threading.Lock()
        self._handing_over = False

    def new_blob(self) -> Blob:
        return Blob(self._budget, self._scratch)

    def keep(self, output: MapOutput, blob: Blob, folder: Folder) -> MapOutput:
        """Once a handover has begun, new outputs go straight to storage."""
        with self._lock:
            stage = self._stages.setdefault(output.stage, _Stage(output.job, folder))
            stage.job = output.job  # a job that resumes another has the same stages
            if not self._handing_over:
                _, replaced = stage.outputs.get((output.index, output.digest), (None, None))
                stage.outputs[output.index, output.digest] = output, blob
                if replaced:
                    replaced.delete()
                return output
        return self._move_to_storage(stage, output, blob)

    def stages(self) -> dict[str, str]:
        with self._lock:
            return {name: stage.job for name, stage in self._stages.items()}

    def inventory(self) -> tuple[MapOutput, ...]:
        return tuple(output for _, output, _ in self._contents())

    def read(self, request: BucketRequest) -> Iterator[Chunk]:
        with self._lock:
            stage = self._stages.get(request.stage)
            blobs = []
            for key in zip(request.maps, request.digests, strict=True):
                _, blob = stage.outputs.get(key, (None, None)) if stage else (None, None)
                if blob is None:
                    raise Damaged(key[0], "the worker does not hold it")
                blobs.append((key[0], blob.open))
        return read_buckets(blobs, request.partition)

    def drop(self, name: str) -> None:
        with self._lock:
            stage = self._stages.pop(name, None)
            blobs = [blob for _, blob in stage.outputs.values() if blob] if stage else []
        for blob in blobs:
            blob.delete()

    def spill(self) -> None:
        for _, _, blob in self._contents():
            if blob:
                blob.spill()

    def hand_over(self) -> None:
        """Moves every output to its job's storage. One that cannot be moved is dropped."""
        with self._lock:
            self._handing_over = True
        for stage, output, blob in self._contents():
            if blob:
                with suppress(OSError, JobError):
                    self._move_to_storage(stage, output, blob)

    def _move_to_storage(self, stage: _Stage, output: MapOutput, blob: Blob) -> MapOutput:
        try:
            with blob.open() as file:
                output = handover.store(stage.folder, output, file)
        finally:
            with self._lock:
                stage.outputs.pop((output.index, output.digest), None)
                if output.stored:
                    stage.outputs[output.index, output.digest] = output, None
            blob.delete()
        return output

    def _contents(self) -> list[tuple[_Stage, MapOutput, Blob | None]]:
        with self._lock:
            stages = self._stages.values()
            return [(stage, *held) for stage in stages for held in stage.outputs.values()]
