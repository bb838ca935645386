"""PySpark RDDs. Only `sort` has sorted output: the others skip the sort, in Spark's favour."""

from functools import partial
from operator import add

from pyspark import SparkConf, SparkContext

from benchmarks.engines import CORES, REDUCERS, arguments, as_line
from benchmarks.workloads import FUNCTIONS

SETTINGS = {
    "spark.master": f"local[{CORES}]",
    "spark.app.name": "benchmark",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.memory": "4g",
    "spark.driver.extraJavaOptions": "-XX:+UseParallelGC",
    "spark.python.worker.memory": "4g",  # so that it never spills
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.hadoop.fs.local.block.size": str(128 << 20),
}

if __name__ == "__main__":
    job, files, output = arguments()
    mapper, reducer = FUNCTIONS[job]
    mapper = partial(mapper, "")
    with SparkContext(conf=SparkConf().setAll(SETTINGS.items())) as spark:
        lines = spark.textFile(",".join(files))
        # Spark fixes the hash seed, so the built-in hash is safe, and faster than Spark's own.
        if job == "wordcount":  # fewer, larger map tasks combine better
            result = lines.coalesce(CORES).flatMap(mapper).reduceByKey(add, REDUCERS, hash)
        elif job == "sort":  # sorted within each part, which spares sortByKey's sampling passes
            result = lines.flatMap(mapper).repartitionAndSortWithinPartitions(REDUCERS, hash)
        else:
            groups = lines.flatMap(mapper).groupByKey(REDUCERS, hash)
            result = groups.flatMap(lambda group: reducer(*group))
        result.map(as_line).saveAsTextFile(output)
