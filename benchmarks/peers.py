"""mrkube beside other engines, on the same functions: `python -m benchmarks.peers`."""

import argparse
import json
import os
import shutil
import sys
from collections import defaultdict
from itertools import pairwise

from benchmarks import inputs
from benchmarks.engines import CORES
from benchmarks.measure import (
    DATA,
    ROOT,
    expect_same,
    fingerprint,
    lines_of,
    measure,
    medians,
    parts_of,
    warm,
    write_job,
)
from benchmarks.standing import over_network

WORKLOADS = {
    "tiny": ("wordcount", inputs.prose, 3),
    "wordcount": ("wordcount", inputs.prose, 200),
    "sort": ("sort", inputs.records, 500),
    "sessions": ("sessions", inputs.clicks, 200),
}
PROGRAMS = {
    "dask": "dask_bag",
    "spark": "spark_rdd",
    "ray": "ray_data",
    "duckdb": "duckdb_sql",
    "polars": "polars_expressions",
    "daft": "daft_expressions",
    "mapper": "mapper_alone",
}
# For the sort alone. Their parts make one sorted whole, where others only sort each part.
TOTAL_SORTS = ["mrkube-range", "gnu-sort"]
ENGINES = ["mrkube", "mrkube-batches", "mrkube-network", *PROGRAMS, *TOTAL_SORTS]
# The jobs of the engines that do not run all three.
JOBS_OF = {"daft": ["wordcount", "sort"], **{engine: ["sort"] for engine in TOTAL_SORTS}}
# The input's fields and the step's, for the functions in `batch_workloads.py`.
BATCH_JOBS = {
    "wordcount": ({}, {"reducer": "sum"}),
    "sort": ({}, {"reducer": "identity"}),
    "sessions": (
        {"format": "jsonl", "select": ["user", "ts"]},
        {"reducer": "job:sessions_reduce", "sortValues": True},
    ),
}
# Ray, Spark and Dask look for addresses beyond this machine, so all engines get loopback alone.
ISOLATED = [
    "unshare",
    "--map-root-user",
    "--net",
    "sh",
    "-c",
    'ip link set lo up && exec "$@"',
    "-",
]


def command(engine, job, source, output, python):
    if engine == "mrkube-network":
        return over_network(command("mrkube", job, source, output, python))
    if engine == "mrkube-batches":
        (input, step), code = BATCH_JOBS[job], (ROOT / "benchmarks/batch_workloads.py").read_text()
        steps = [{"mapper": f"job:{job}_map", **step}]
        return write_job(job, code, steps, source, output, input={"batchFormat": "arrow", **input})
    if engine.startswith("mrkube"):
        # The peers' scripts add up each word's counts in the map task too.
        reducer = "sum" if job == "wordcount" else f"job:{job}_reduce"
        code = (ROOT / "benchmarks/workloads.py").read_text()
        partitioner = "range" if engine == "mrkube-range" else "hash"
        steps = [{"mapper": f"job:{job}_map", "reducer": reducer, "partitioner": partitioner}]
        return write_job(job, code, steps, source, output)
    if engine == "gnu-sort":
        output.mkdir()
        options = [f"--parallel={CORES}", "--buffer-size=4G", f"--output={output}/part-0"]
        return ["env", "LC_ALL=C", "sort", *options, *sorted(source.iterdir())]
    return [python, "-m", f"benchmarks.engines.{PROGRAMS[engine]}", job, source, output]


def expect_sorted(engine, parts):
    for together in [parts] if engine in TOTAL_SORTS else ([part] for part in parts):
        keys = (line.partition(b"\t")[0] for line in lines_of(together))
        if any(before > after for before, after in pairwise(keys)):
            sys.exit(f"the output of {engine} is not sorted")


def compare(workload, engines, rounds, python):
    job, generate, megabytes = WORKLOADS[workload]
    source, output = inputs.ensure(DATA, generate, megabytes), DATA / "out"
    env = {"HOME": str(DATA), "PYSPARK_PYTHON": python}
    env["PYTHONPATH"] = os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))
    env |= {"SPARK_LOCAL_IP": "127.0.0.1", "RAY_USAGE_STATS_ENABLED": "0"}
    costs, results = defaultdict(list), {}
    for _ in range(rounds):
        for engine in (engine for engine in engines if job in JOBS_OF.get(engine, [job])):
            shutil.rmtree(output, ignore_errors=True)
            run = command(engine, job, source, output, python)
            warm(source)
            costs[engine].append(measure([*ISOLATED, *run], **env))
            if engine != "mapper" and engine not in results:
                results[engine] = fingerprint(output)
                if job == "sort":
                    expect_sorted(engine, parts_of(output))
    expect_same(workload, results)
    return {engine: medians(runs) for engine, runs in costs.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=WORKLOADS)
    parser.add_argument("--engines", nargs="+", choices=ENGINES[1:], default=ENGINES[1:])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--python", default=sys.executable, help="the one that has the peers")
    options = parser.parse_args()
    print("| Workload | Engine | Wall s | CPU s | Peak MiB | Wall time over mrkube's |")
    print("|---|---|--:|--:|--:|--:|")
    saved = DATA / "peers.json"  # for the chart
    figures = json.loads(saved.read_text()) if saved.exists() else {}
    for workload in options.workloads:
        costs = compare(workload, ["mrkube", *options.engines], options.rounds, options.python)
        figures[workload] = {engine: cost.wall for engine, cost in costs.items()}
        for engine, (wall, cpu, memory) in costs.items():
            cells = f"{wall:.2f} | {cpu:.1f} | {memory:.0f} | {wall / costs['mrkube'].wall:.2f}"
            print(f"| {workload} | {engine} | {cells} |", flush=True)
        saved.write_text(json.dumps(figures))


if __name__ == "__main__":
    main()
