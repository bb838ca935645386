"""Map outputs in the job's storage, where they outlast the worker that made them.

They go in bundles, in which all buckets of one partition lie together, so that a reduce needs one
request for each. Beside a bundle lie an index of where each partition starts, and then a label.
"""

import struct
from collections.abc import Iterator, Sequence
from contextlib import suppress

import msgspec
from msgspec.structs import replace

from mrkube import storage
from mrkube.kernel import RunIndex
from mrkube.model.attempt import MapOutput, Source, bundle_name
from mrkube.model.errors import is_transient_io, storage_error
from mrkube.model.layout import WORK_MARK, buckets_folder
from mrkube.model.messages import BucketRequest
from mrkube.shuffle import index
from mrkube.shuffle.checksummed import pack_checked, read_checked, read_exactly
from mrkube.shuffle.failures import FetchFailed
from mrkube.storage import Folder, remote

_INDEX, _LABEL = ".index", ".json"


class JobEnded(FileNotFoundError):
    """The job has ended, and its work folder is gone."""


def store(
    folder: Folder, outputs: Sequence[MapOutput], runs: RunIndex, open: index.Open
) -> list[MapOutput]:
    """Writes a bundle, and then the label by which a coordinator finds unreported outputs."""
    try:
        folder.open(WORK_MARK).close()  # An object store would let us litter a finished output.
    except FileNotFoundError as error:
        raise JobEnded(error.errno, error.strerror, error.filename) from error
    stage, bundle = outputs[0].stage, bundle_name(outputs)
    path, offsets, size = _path(stage, bundle), [0], 0
    with folder.writer(path) as file:
        for partition in range(runs.partitions):
            for data in index.stream(open, stage, runs.records(partition)):
                file.write(data)
                size += len(data)
            offsets.append(size)
    with folder.writer(path + _INDEX) as file:
        file.write(pack_checked(_index_of(runs.partitions), *offsets))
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
                found += outputs if bundle_name(outputs) == outputs[0].bundle else ()
    return found


class BundleReader:
    """Reads bundles for all the reduces of one process, and each bundle's index only once."""

    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._stage = ""
        self._offsets: dict[str, tuple[int, ...]] = {}

    def read(self, source: Source, request: BucketRequest, partitions: int) -> Iterator[bytes]:
        """Streams a partition's runs from a bundle. The receiver checks their checksums."""
        path = _path(request.stage, source.name)

        def fetch(start: int, end: int) -> bytes:
            return self._folder.read_range(path, first + start, first + end)

        try:
            first, last = self._range(path, request, partitions)
            file = remote.open_ranges(last - first, fetch)
            for start in range(first, last, index.CHUNK_BYTES):
                yield read_exactly(file, min(last - start, index.CHUNK_BYTES))
        except (OSError, ValueError) as error:
            if isinstance(error, OSError) and is_transient_io(error):
                message = f"cannot read {self._folder.location}: {error}"
                raise storage_error(message, error) from None
            raise FetchFailed(source, error) from None

    def _range(self, path: str, request: BucketRequest, partitions: int) -> tuple[int, ...]:
        if request.stage != self._stage:
            self._stage, self._offsets = request.stage, {}
        if path not in self._offsets:
            with self._folder.open(path + _INDEX) as file:
                self._offsets[path] = read_checked(_index_of(partitions), file)
        return self._offsets[path][request.partition : request.partition + 2]


def _path(stage: str, name: str) -> str:
    return f"{buckets_folder(stage)}/{name}"


def _index_of(partitions: int) -> struct.Struct:
    return struct.Struct(f">{partitions + 1}Q")
