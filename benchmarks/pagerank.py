"""Ten rounds of the PageRank example, beside PySpark: `python -m benchmarks.pagerank`."""

import argparse
import shutil
import sys
from collections import defaultdict

import numpy as np
import yaml

from benchmarks import inputs
from benchmarks.measure import DATA, ROOT, lines_of, measure, medians, parts_of, warm, write_job
from benchmarks.peers import ISOLATED

LOOP_ROUNDS = 10
DAMPING = 0.85
EDGES_PER_VERTEX = 10


def links(rng, count):
    """Edges in no order. A few vertices have many edges in, and a tenth have none out."""
    vertices = count // EDGES_PER_VERTEX
    for_sources, for_targets = rng.permutation(vertices), rng.permutation(vertices)
    for _ in range(inputs.FILES):
        sources = for_sources[rng.integers(0, vertices * 9 // 10, count // inputs.FILES)]
        targets = for_targets[(rng.random(len(sources)) ** 2 * vertices).astype(int)]
        edges = zip(sources.tolist(), targets.tolist(), strict=True)
        yield b"".join(b"%d\t%d\n" % edge for edge in edges)


def expected_ranks(source):
    """Each vertex and its rank, as rows. NumPy finds them, so that neither engine is the judge."""
    ends = np.concatenate([np.loadtxt(file, dtype=int) for file in sorted(source.iterdir())])
    vertices, places = np.unique(ends, return_inverse=True)
    sources, targets = places.reshape(-1, 2).T
    count = len(vertices)
    degrees, ranks = np.bincount(sources, minlength=count), np.full(count, 1 / count)
    for _ in range(LOOP_ROUNDS):
        received = np.bincount(targets, ranks[sources] / degrees[sources], count)
        ranks = (1 - DAMPING) / count + DAMPING * (received + ranks[degrees == 0].sum() / count)
    return np.column_stack([vertices, ranks])


def expect_ranks(engine, output, expected):
    """Engines add floats in different orders, so their last digits differ."""
    found = np.loadtxt(lines_of(parts_of(output)), ndmin=2)
    found = found[found[:, 0].argsort()]
    if found.shape != expected.shape or not np.allclose(found, expected, rtol=1e-10, atol=0):
        sys.exit(f"the ranks of {engine} are wrong")


def command(engine, source, output, python):
    if engine == "spark":
        return [python, "-m", "benchmarks.engines.spark_pagerank", LOOP_ROUNDS, source, output]
    example = yaml.safe_load((ROOT / "examples/pagerank.yaml").read_text())["spec"]
    (loop,) = (step for step in example["steps"] if "repeat" in step)
    loop["repeat"] = {"atMost": LOOP_ROUNDS}
    return write_job("pagerank", example["files"]["job.py"], example["steps"], source, output)


def compare(millions, engines, rounds, python):
    source, output = inputs.ensure(DATA, links, millions), DATA / "out"
    expected = expected_ranks(source)
    env = {"HOME": str(DATA), "PYTHONPATH": str(ROOT)}
    env |= {"PYSPARK_PYTHON": python, "SPARK_LOCAL_IP": "127.0.0.1"}
    costs = defaultdict(list)
    for _ in range(rounds):
        for engine in engines:
            shutil.rmtree(output, ignore_errors=True)
            run = command(engine, source, output, python)
            warm(source)
            costs[engine].append(measure([*ISOLATED, *run], **env))
            expect_ranks(engine, output, expected)
    return {engine: medians(runs) for engine, runs in costs.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--edges", type=int, default=5, help="in millions")
    parser.add_argument("--engines", nargs="*", choices=["spark"], default=["spark"])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--python", default=sys.executable, help="the one that has PySpark")
    options = parser.parse_args()
    costs = compare(options.edges, ["mrkube", *options.engines], options.rounds, options.python)
    print("| Engine | Wall s | CPU s | Peak MiB | Wall time over mrkube's |\n|---|--:|--:|--:|--:|")
    for engine, (wall, cpu, memory) in costs.items():
        ratio = wall / costs["mrkube"].wall
        print(f"| {engine} | {wall:.2f} | {cpu:.1f} | {memory:.0f} | {ratio:.2f} |")


if __name__ == "__main__":
    main()
