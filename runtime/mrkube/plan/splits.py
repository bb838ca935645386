"""Cuts big files and packs small ones into splits, in the same way on every machine."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from hashlib import blake2b
from itertools import accumulate

from msgspec.structs import replace

from mrkube.model import JobError, Reason
from mrkube.model.job import Piece, Split, power_of_two
from mrkube.model.splits import DOMINANT, FINE_SPLITS, SPLIT_BYTES, cut
from mrkube.plan import hive
from mrkube.plan.cutting import Cutting
from mrkube.storage import File

# Up to this many files get a task each. More are packed into no more tasks than that.
FEW_FILES = 256
# Opening a file costs about as much as reading this many bytes.
FILE_COST = 4096
MAX_CUTS = 1_000_000


class Splitter:
    """Cuts the files of one of a job's inputs. `files` must be all of that input's files."""

    def __init__(
        self,
        input: int,
        files: Sequence[File],
        split_size: int | None,
        cutting: Cutting,
        folder_columns: Mapping[str, str] = {},
    ) -> None:
        self._input = input
        self._split_size = split_size
        self._cutting = cutting
        self._bytes = sum(file.size for file in files)
        self._folder_columns = folder_columns
        if sum(self._piece_count(file) - 1 for file in files) > MAX_CUTS:
            message = f"the input makes more than {MAX_CUTS:,} map tasks; raise input.splitSize"
            raise JobError(Reason.INVALID_JOB, message)
        self.file_cost = 0 if split_size else FILE_COST
        total = self._bytes + FILE_COST * len(files)
        # A split is half full on average, and the power of two may be a third less.
        packed = min(SPLIT_BYTES, power_of_two(3 * total / FEW_FILES))
        self.limit = split_size or (packed if len(files) > FEW_FILES else 0)

    def whole(self, file: File) -> Piece:
        columns = self._folder_columns.get(hive.folder_of(file.path), "")
        path, location, size, stamp, touched = file
        return Piece(self._input, path, location, size, stamp, 0, size, columns, touched=touched)

    def pieces(self, file: File) -> Iterator[Piece]:
        piece, count = self.whole(file), self._piece_count(file)
        may_be_finer = not self._split_size and self._is_dominant(file)
        if count == 1 and not (may_be_finer and self._cutting.is_possible(file.path)):
            return iter([piece])
        expansion = self._cutting.expansion(file)
        return cut(replace(piece, can_be_cut=may_be_finer, expansion=expansion), count)

    def _piece_count(self, file: File) -> int:
        size = self._split_size
        count = -(-file.size // size) if size else round(file.size / SPLIT_BYTES)
        if count <= 1 or not self._cutting.is_possible(file.path):
            return 1
        if self._cutting.is_compressed(file.path):
            # Each slot decompresses the file from its start, which pays only if slots would
            # otherwise be idle.
            return min(count, FINE_SPLITS) if self._is_dominant(file) else 1
        return count

    def _is_dominant(self, file: File) -> bool:
        return DOMINANT * file.size > self._bytes


def make_splits(files: Iterable[tuple[File, Splitter]]) -> Iterator[Split]:
    """Neighbours are packed together, whichever inputs they belong to.

    A stretch that is too long is halved before the piece with the lowest hash. Where the cuts fall
    then follows from the names nearby, so one more file changes only the split that it joins.
    """
    owned = [(piece, splitter) for file, splitter in files for piece in splitter.pieces(file)]
    costs = (piece.end - piece.start + splitter.file_cost for piece, splitter in owned)
    offsets = list(accumulate(costs, initial=0))
    limits = [splitter.limit for _, splitter in owned]
    hashes = [_hash(piece) for piece, _ in owned]
    stretches = [(0, len(owned))]
    while stretches:
        start, end = stretches.pop()
        if end - start <= 1 or offsets[end] - offsets[start] <= min(limits[start:end]):
            yield tuple(piece for piece, _ in owned[start:end])
        else:
            middle = hashes.index(min(hashes[start + 1 : end]), start + 1)
            stretches += (middle, end), (start, middle)


def _hash(piece: Piece) -> bytes:
    return blake2b(f"{piece.start} {piece.path}".encode(), digest_size=8).digest()
