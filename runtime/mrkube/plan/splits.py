"""Cuts big files and packs small ones into splits. The machine has no say in this."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from mrkube.model import JobError, Reason
from mrkube.model.job import Piece, Split
from mrkube.storage import File

SPLIT_BYTES = 64 << 20
# Up to this many files get a task each. More are packed into about as many tasks.
FEW_FILES = 256
# Opening a file costs about as much as reading this many bytes.
FILE_COST = 4096
MAX_SPLITS = 1_000_000


def make_splits(
    files: Sequence[tuple[File, bool]], input: int, split_size: int | None
) -> list[Split]:
    """Each file comes with whether it can be cut."""
    counts = [_piece_count(file.size, split_size) if cuttable else 1 for file, cuttable in files]
    if sum(counts) - len(files) > MAX_SPLITS:
        message = f"the input makes more than {MAX_SPLITS:,} map tasks; raise input.splitSize"
        raise JobError(Reason.INVALID_JOB, message)
    pieces = [
        Piece(input, file.path, file.location, file.size, file.stamp, start, end)
        for (file, _), count in zip(files, counts, strict=True)
        for start, end in pairwise(file.size * cut // count for cut in range(count + 1))
    ]
    if split_size:
        return list(_pack(pieces, split_size, file_cost=0))
    if len(files) <= FEW_FILES:
        return [(piece,) for piece in pieces]
    total = sum(file.size + FILE_COST for file, _ in files)
    return list(_pack(pieces, min(SPLIT_BYTES, total // FEW_FILES), FILE_COST))


def _piece_count(size: int, split_size: int | None) -> int:
    return max(1, -(-size // split_size) if split_size else round(size / SPLIT_BYTES))


def _pack(pieces: Iterable[Piece], limit: int, file_cost: int) -> Iterator[Split]:
    split: list[Piece] = []
    weight = 0
    for piece in pieces:
        cost = piece.end - piece.start + file_cost
        if split and weight + cost > limit:
            yield tuple(split)
            split, weight = [], 0
        split.append(piece)
        weight += cost
    yield tuple(split)
