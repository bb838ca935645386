"""A map that feeds a shuffle: its pairs are partitioned, combined and sorted into a blob."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from msgspec.structs import replace

from mrkube.kernel import BlobWriter, Collector, Groups, Merger, Table
from mrkube.model.attempt import MapOutput
from mrkube.model.errors import no_scratch
from mrkube.model.job import FOLDS, RANGE
from mrkube.model.measures import Measures
from mrkube.shuffle.draft import Draft
from mrkube.task.context import Context
from mrkube.task.heavy_keys import FEWEST_VALUES, HeavyKeysOfMap
from mrkube.task.roles import Reduce, Roles

# These decide where combining happens, and so the last bits of a float's sum. They must never
# follow the machine's memory, or the same job would give other bytes on another worker.
SPILL_BYTES = 48 << 20
COMBINE_BYTES = 16 << 20

# Tables are kept from one map to the next, so that the system need not zero new pages for each.
_table = cache(Table)
free_tables = _table.cache_clear


def map_to_blob(context: Context, roles: Roles, draft: Draft) -> MapOutput:
    with blob_writer(draft, context.assignment.partitions) as blob:
        return _collect(context, roles, blob)


@contextmanager
def blob_writer(draft: Draft, partitions: int) -> Iterator[BlobWriter]:
    def write(data: bytes) -> None:
        try:
            file.write(data)
        except OSError as error:  # Otherwise the function that yielded the pair would be blamed.
            raise no_scratch(error) from None

    with draft.writer() as file:
        yield BlobWriter(partitions, write)


def _collect(context: Context, roles: Roles, blob: BlobWriter) -> MapOutput:
    step, partitions = context.step, context.assignment.partitions
    collector = first = Collector(
        context.gauge,
        blob,
        partitions,
        _table(SPILL_BYTES),
        fold=step.reducer if step.reducer in FOLDS else None,
        partitioner=roles.partition,
        boundaries=context.assignment.boundaries if step.partitioner == RANGE else None,
        sort_values=step.sort_values,
        descending=step.descending,
        tagged=step.join,
    )
    heavy, is_folded = HeavyKeysOfMap(bool(step.streaming)), step.reducer in FOLDS
    if not (is_folded or context.node.writes_for):
        collector.watch(heavy.add, more_than=FEWEST_VALUES - 1)
    if roles.combine:
        combining = _Combining(context, roles.combine, collector)
        first = Collector(
            context.gauge, combining, 1, _table(COMBINE_BYTES), sort_values=step.sort_values
        )
    roles.map(first)
    first.flush()
    collector.flush()
    context.count(output_pairs=first.pairs, output_bytes=blob.size)
    attempt, tally = context.attempt, context.tally(collector.number_keys, collector.string_keys)
    if not is_folded:
        measures = Measures(
            values=collector.pairs, keys=collector.keys, heavy_keys=heavy.heaviest_first()
        )
        tally = replace(tally, measures=measures)
    return MapOutput(attempt.job, attempt.stage, attempt.index, blob.close(), tally)


class _Combining:
    """Takes a collector's runs, and reduces each into the next collector."""

    def __init__(self, context: Context, combine: Reduce, collector: Collector) -> None:
        self._gauge = context.gauge
        self._combine = combine
        self._collector = collector
        self._run: list[bytes] = []

    def write(self, data: bytes) -> None:
        self._run.append(data)

    def end_run(self, partition: int, longest_key: int) -> None:
        groups = Groups(self._gauge, Merger([b"".join(self._run)], 0))
        self._run.clear()
        self._combine(groups, self._collector)
