"""`examples/pagerank.yaml` on PySpark RDDs, for a fixed number of rounds.

The links are partitioned once and cached. The ranks have the same partitioner, so a union joins
the two without moving either. Unlike `join`, it allows the built-in hash, which is faster than
Spark's own. A round's one shuffle is added up on the map side.
"""

from operator import add

from pyspark import SparkConf, SparkContext

from benchmarks.engines import CORES, arguments, as_line
from benchmarks.engines.spark_rdd import SETTINGS

DAMPING = 0.85
STRANDED = -1  # This key collects the rank of the vertices without edges out.


def edges(lines):
    """Groups a task's edges, so that the shuffle moves lists and not single edges."""
    links = {}
    for line in lines:
        source, target = map(int, line.split())
        links.setdefault(source, []).append(target)
        if target not in links:
            links[target] = []
    return links.items()


def spread(pairs):
    """Takes a partition's ranks, and then its links."""
    ranks = {}
    for vertex, value in pairs:
        if isinstance(value, float):
            ranks[vertex] = value
        elif value:
            yield vertex, 0.0  # Otherwise a vertex without edges in would drop out.
            share = ranks[vertex] / len(value)
            for target in value:
                yield target, share
        else:
            yield STRANDED, ranks[vertex]


def next_ranks(links, ranks, vertices):
    received = ranks.union(links).mapPartitions(spread).reduceByKey(add, CORES, hash).cache()
    # Unlike `lookup`, this fills the cache for all partitions at once.
    stranded = received.mapPartitions(lambda pairs: (t for key, t in pairs if key == STRANDED))
    shared = stranded.sum() / vertices
    return received.mapValues(lambda total: 1 - DAMPING + DAMPING * (shared + total))


if __name__ == "__main__":
    rounds, files, output = arguments()
    with SparkContext(conf=SparkConf().setAll(SETTINGS.items())) as spark:
        lines = spark.textFile(",".join(files)).coalesce(CORES)
        links = lines.mapPartitions(edges).reduceByKey(add, CORES, hash).cache()
        vertices = links.count()
        ranks = links.mapValues(lambda targets: 1.0)
        for _ in range(int(rounds)):
            ranks = next_ranks(links, ranks, vertices)
        ranks = ranks.filter(lambda pair: pair[0] != STRANDED)
        ranks.mapValues(lambda rank: rank / vertices).map(as_line).saveAsTextFile(output)
