"""A Dask bag, tuned by hand: each task combines and buckets its pairs, and Dask moves buckets."""

from collections import defaultdict
from functools import partial
from itertools import chain
from zlib import crc32

import dask
import dask.bag
from distributed import Client, LocalCluster

from benchmarks.engines import CORES, REDUCERS, arguments, as_line
from benchmarks.workloads import FUNCTIONS


class Bucket:
    """Opaque to Dask, so that it is pickled whole rather than walked pair by pair."""

    def __init__(self, reducer, pairs):
        self.reducer, self.pairs = reducer, pairs


def map_task(lines, mapper, combine):
    pairs = chain.from_iterable(map(partial(mapper, ""), lines))
    if combine:
        counts = defaultdict(int)
        for key, value in pairs:
            counts[key] += value
        pairs = counts.items()
    buckets = [[] for _ in range(REDUCERS)]
    for pair in pairs:
        buckets[crc32(pair[0].encode()) % REDUCERS].append(pair)
    return [Bucket(*bucket) for bucket in enumerate(buckets)]


def reduce_task(groups, reducer):
    values = defaultdict(list)
    for _, buckets in groups:
        for bucket in buckets:
            for key, value in bucket.pairs:
                values[key].append(value)
    return [pair for key in sorted(values) for pair in reducer(key, values[key])]


if __name__ == "__main__":
    job, files, output = arguments()
    mapper, reducer = FUNCTIONS[job]
    dask.config.set({"distributed.worker.profile.enabled": False})
    options = {"host": "127.0.0.1", "dashboard_address": None, "memory_limit": 0}
    with LocalCluster(n_workers=CORES, threads_per_worker=1, **options) as cluster, Client(cluster):
        lines = dask.bag.read_text(files, files_per_partition=len(files) // REDUCERS)
        buckets = lines.map(str.rstrip, "\n").map_partitions(map_task, mapper, job == "wordcount")
        groups = buckets.groupby(lambda bucket: bucket.reducer, shuffle="tasks")
        result = groups.map_partitions(reduce_task, reducer).map(as_line)
        result.to_textfiles(f"{output}/part-*", last_endline=True)
