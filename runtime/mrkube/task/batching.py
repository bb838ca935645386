"""A file's records, or a part's pairs, in the batches that a mapper has asked for."""

import pickle
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any

from mrkube.formats.columns import Mismatch
from mrkube.formats.records import Batch, Block
from mrkube.kernel import PairError
from mrkube.model.attempt import Place

_BLOCKS_A_BATCH = 8


def number_of(batch: Batch) -> int:
    """The number by which a gauge knows the batch."""
    return Place.of_batch(batch.numbers[0]) if len(batch.numbers) > 1 else batch.numbers[0]


def parts_to_retry(batch: Batch) -> Callable[[], list[Batch]]:
    """Call this before the mapper has had the batch, which it may change before it fails."""
    numbers, records = batch
    if isinstance(records, list):
        untouched = pickle.dumps(records)
        return lambda: [
            Batch([number], [record])
            for number, record in zip(numbers, pickle.loads(untouched), strict=True)
        ]
    # A table may have many thousands of rows, and each call costs much the same.
    return lambda: halves_of(batch)


def halves_of(batch: Batch) -> list[Batch]:
    """There are none if the batch has one record, or if the mapper has changed its length."""
    numbers, records = batch
    if not 1 < len(numbers) == len(records):
        return []
    halves = slice(len(numbers) // 2), slice(len(numbers) // 2, None)
    return [Batch(numbers[half], records[half]) for half in halves]


def in_lists(blocks: Iterable[Block], size: int | None) -> Iterator[Batch]:
    """Without a size, a few blocks make a batch. They must then be numbered without gaps."""
    if not size:
        blocks = (block for block in blocks if block.records)
        while some := list(islice(blocks, _BLOCKS_A_BATCH)):
            records = [record for block in some for record in block.records]
            yield Batch(range(some[0].first, some[0].first + len(records)), records)
        return
    numbered = (each for block in blocks for each in enumerate(block.records, block.first))
    while batch := dict(islice(numbered, size)):
        yield Batch(list(batch), list(batch.values()))


def in_tables(batches: Iterable[Batch], size: int | None) -> Iterator[Batch]:
    from mrkube.formats.batches import resized  # Only a job that has tables pays for pyarrow.

    return resized(batches, size)


def as_columns(pairs: list[tuple[Any, Any]], as_arrow: bool) -> tuple[Any, Any]:
    keys, values = map(list, zip(*pairs, strict=True))
    return (_array(keys, "keys"), _array(values, "values")) if as_arrow else (keys, values)


def _array(values: list[Any], name: str) -> Any:
    from mrkube.formats.arrow import ERRORS
    from mrkube.formats.parquet_arrays import as_array

    try:
        return as_array(values)
    except (Mismatch, *ERRORS) as error:
        raise PairError(
            f"no Arrow array can hold its {name}, which have {error}; give them one type, or set"
            " batchFormat to list"
        ) from None
