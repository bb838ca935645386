"""Takes pairs through the kernel, from collector to reducer."""

from mrkube.kernel import Collector, Gauge, Groups, Merger, PairWriter, Table, decode_pairs


class Runs:
    def __init__(self, partitions):
        self.by_partition = [[] for _ in range(partitions)]
        self.latest = b""

    def write(self, data):
        self.latest += data

    def end_run(self, partition, longest_key):
        self.by_partition[partition].append(self.latest)
        self.latest = b""


def collect(pairs, partitions=1, capacity=1 << 20, **options):
    """Each partition's runs."""
    runs = Runs(partitions)
    collector = Collector(Gauge(), runs, partitions, Table(capacity), **options)
    collector.extend(pairs)
    collector.flush()
    return runs.by_partition


def drain(produce):
    blocks = []
    writer = PairWriter(Gauge(), blocks.append)
    produce(writer)
    writer.flush()
    return [pair for block in blocks for pair in decode_pairs(block)]


def reduce(runs, reducer=lambda key, values: [(key, list(values))], descending=False, window=0):
    groups = Groups(Gauge(), Merger(runs, window), descending)
    return drain(lambda sink: groups.reduce(reducer, sink))


def fold(pairs, name, **options):
    (runs,) = collect(pairs, fold=name, **options)
    return drain(lambda sink: Groups(Gauge(), Merger(runs, 0)).fold(name, sink))
