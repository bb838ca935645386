"""Map outputs in the job's storage, where they outlast the worker that made them.

They go in bundles, in which all buckets of one partition lie together, so that a reduce needs one
request for each. Beside a bundle lie an index of where each partition starts, and then a label.
"""

import struct
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from hashlib import blake2b
from typing import BinaryIO

import msgspec
from msgspec.structs import astuple, replace

from mrkube import storage
from mrkube.model.attempt import MapOutput
from mrkube.model.errors import may_pass, storage_error
from mrkube.model.layout import WORK_MARK, buckets_folder
from mrkube.model.messages import BucketRequest, Slice
from mrkube.shuffle import blob
from mrkube.shuffle.blob import Damaged, Portion
from mrkube.storage import Folder, remote

_INDEX, _LABEL = ".index", ".json"
_SLICE = struct.Struct(">IIIQII")

ReadBuckets = Callable[[BucketRequest], Iterator[Portion]]


class Unwanted(FileNotFoundError):
    """The job has ended, and its work folder is gone."""


def store(
    folder: Folder, outputs: Sequence[MapOutput], partitions: int, read: ReadBuckets
) -> list[MapOutput]:
    """The label comes last. By it, a coordinator finds outputs that it was never told of."""
    try:
        folder.open(WORK_MARK).close()  # An object store would let us litter a finished output.
    except FileNotFoundError as error:
        raise Unwanted(error.errno, error.strerror, error.filename) from error
    stage, bundle = outputs[0].stage, _name_for(outputs)
    maps, digests = tuple(o.index for o in outputs), tuple(o.digest for o in outputs)
    path, offsets, size = _path(stage, bundle), [0], 0
    with folder.writer(path) as file:
        for partition in range(partitions):
            for slice, data in read(BucketRequest(stage, partition, maps, digests)):
                file.write(portion := blob.seal(_SLICE, *astuple(slice)) + data)
                size += len(portion)
            offsets.append(size)
    with folder.writer(path + _INDEX) as file:
        file.write(blob.seal(_index_of(partitions), *offsets))
    stored = [replace(output, bundle=bundle) for output in outputs]
    with folder.writer(path + _LABEL) as file:
        file.write(msgspec.json.encode(stored))
    return stored


def find_stored(folder: Folder, stage: str) -> list[MapOutput]:
    """A bundle whose label is damaged is left out, so its maps run again."""
    found: list[MapOutput] = []
    for name in sorted(n for n in folder.list(buckets_folder(stage)) if n.endswith(_LABEL)):
        with suppress(msgspec.DecodeError, UnicodeDecodeError):
            label = storage.read(folder, _path(stage, name)) or b""
            outputs = msgspec.json.decode(label, type=list[MapOutput])
            if {(o.stage, o.bundle + _LABEL) for o in outputs} == {(stage, name)}:
                found += outputs if _name_for(outputs) == outputs[0].bundle else ()
    return found


class BundleReader:
    """For the reduces that one process runs. It reads each index once."""

    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._stage = ""
        self._offsets: dict[str, tuple[int, ...]] = {}

    def read(self, bundle: str, request: BucketRequest, partitions: int) -> Iterator[Portion]:
        """Whoever receives the runs checks their checksums."""
        try:
            file, size = self._open(bundle, request, partitions)
            wanted = set(request.maps)
            while size:
                slice = Slice(*blob.unseal(_SLICE, file))
                data = blob.read_exactly(file, slice.length)
                size -= blob.sealed_size(_SLICE) + slice.length
                if slice.map in wanted:
                    yield slice, data
        except OSError as error:
            if may_pass(error):
                raise storage_error(
                    f"cannot read {self._folder.location}: {error}", error
                ) from None
            raise Damaged(request.maps[0], error) from None
        except ValueError as error:
            raise Damaged(request.maps[0], error) from None

    def _open(self, bundle: str, request: BucketRequest, partitions: int) -> tuple[BinaryIO, int]:
        if request.stage != self._stage:
            self._stage, self._offsets = request.stage, {}
        path = _path(request.stage, bundle)
        if bundle not in self._offsets:
            with self._folder.open(path + _INDEX) as index:
                self._offsets[bundle] = blob.unseal(_index_of(partitions), index)
        first, last = self._offsets[bundle][request.partition : request.partition + 2]

        def fetch(start: int, end: int) -> bytes:
            return self._folder.read_range(path, first + start, first + end)

        return remote.open_ranges(last - first, fetch), last - first


def _name_for(outputs: Sequence[MapOutput]) -> str:
    contents = repr([(output.index, output.digest) for output in outputs])
    return blake2b(contents.encode(), digest_size=12).hexdigest()


def _path(stage: str, name: str) -> str:
    return f"{buckets_folder(stage)}/{name}"


def _index_of(partitions: int) -> struct.Struct:
    return struct.Struct(f">{partitions + 1}Q")
