"""A map that feeds a shuffle: its pairs are partitioned, combined and sorted into a blob."""

from collections.abc import Callable
from operator import index
from typing import Any

from mrkube.kernel import Collector, Groups, Merger, PairError, brief
from mrkube.model.attempt import MapOutput
from mrkube.model.job import FOLDS, RANGE
from mrkube.shuffle.blob import BlobWriter
from mrkube.task.blame import blame
from mrkube.task.context import Context
from mrkube.task.functions import Function
from mrkube.task.mapping import map_split

# These decide where combining happens, and so the last bits of a float's sum. They must never
# follow the machine's memory, or the same job would give other bytes on another worker.
SPILL_BYTES = 48 << 20
COMBINE_BYTES = 16 << 20


def map_to_blob(context: Context, write: Callable[[bytes], object]) -> MapOutput:
    step, functions, partitions = context.step, context.functions, context.assignment.partitions
    blob = BlobWriter(partitions, write)
    collector = first = Collector(
        context.gauge,
        blob,
        partitions,
        SPILL_BYTES,
        fold=step.reducer if step.reducer in FOLDS else None,
        partitioner=functions.partitioner and _checked(functions.partitioner, partitions),
        boundaries=context.assignment.boundaries if step.partitioner == RANGE else None,
        sort_values=step.sort_values,
        descending=step.descending,
    )
    if functions.combiner:
        combining = _Combining(context, functions.combiner, collector)
        first = Collector(context.gauge, combining, 1, COMBINE_BYTES, sort_values=step.sort_values)
    map_split(context, first)
    first.flush()
    collector.flush()
    context.count(output_pairs=first.pairs, output_bytes=blob.size)
    attempt, tally = context.attempt, context.tally(collector.number_keys, collector.string_keys)
    return MapOutput(attempt.job, attempt.stage, attempt.index, blob.close(), tally)


class _Combining:
    """Takes a collector's runs, and reduces each into the next collector."""

    def __init__(self, context: Context, combiner: Function, collector: Collector) -> None:
        self._gauge = context.gauge
        self._combiner = combiner
        self._collector = collector
        self._run: list[bytes] = []

    def write(self, data: bytes) -> None:
        self._run.append(data)

    def end_run(self, longest_key: int) -> None:
        groups = Groups(self._gauge, Merger([b"".join(self._run)], 0))
        self._run.clear()
        try:
            groups.combine(self._combiner, self._collector)
        except BaseException as error:
            raise blame(error, f"the combiner failed on the key {brief(groups.key)}") from None


def _checked(partitioner: Function, partitions: int) -> Callable[[Any], int]:
    def partition(key: Any) -> int:
        try:
            chosen = partitioner(key, partitions)
            if not hasattr(chosen, "__index__") or not 0 <= index(chosen) < partitions:
                raise PairError(f"it returned {brief(chosen)}, not one of 0 to {partitions - 1}")
        except BaseException as error:
            raise blame(error, f"the partitioner failed on the key {brief(key)}") from None
        return index(chosen)

    return partition
