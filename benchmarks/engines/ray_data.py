"""Ray Data. The functions run inside map_batches, as flat_map and map_groups pay for each row."""

import os
from collections import defaultdict
from functools import partial
from itertools import chain, groupby
from operator import itemgetter

import pyarrow
import ray

from benchmarks.engines import CORES, arguments, as_line
from benchmarks.workloads import FUNCTIONS

job, files, output = arguments()
mapper, reducer = FUNCTIONS[job]


def map_batch(batch):
    lines = batch["bytes"][0].as_py().decode().splitlines()
    pairs = chain.from_iterable(map(partial(mapper, ""), lines))
    if job == "wordcount":
        counts = defaultdict(int)
        for key, value in pairs:
            counts[key] += value
        pairs = counts.items()
    columns = [[] for _ in range(3 if job == "sessions" else 2)]
    add_key, add_value = columns[0].append, columns[1].append
    for key, value in pairs:
        add_key(key)
        if job == "sessions":
            columns[2].append(value[1])
            value = value[0]
        add_value(value)
    return pyarrow.table(columns, names=list("kvw"[: len(columns)]))


def reduce_block(block):
    """A block from sort() is sorted, and holds whole groups."""
    keys, *values = (column.to_pylist() for column in block.columns)
    values = zip(*values, strict=False) if job == "sessions" else values[0]
    pairs = zip(keys, values, strict=False)
    if job != "sort":
        groups = groupby(pairs, itemgetter(0))
        pairs = chain.from_iterable(reducer(key, map(itemgetter(1), g)) for key, g in groups)
    with open(f"{output}/part-{keys[0]}", "w") as file:
        file.writelines(as_line(pair) + "\n" for pair in pairs)
    return {"rows": [len(keys)]}


os.makedirs(output)
ray.init(
    address="local",
    num_cpus=CORES,
    include_dashboard=False,
    _node_ip_address="127.0.0.1",
    object_store_memory=4 << 30,
)
ray.data.DataContext.get_current().enable_progress_bars = False
pairs = ray.data.read_binary_files(files, override_num_blocks=len(files))
pairs = pairs.map_batches(map_batch, batch_size=1, batch_format="pyarrow")
pairs.sort("k").map_batches(reduce_block, batch_size=None, batch_format="pyarrow").materialize()
ray.shutdown()
