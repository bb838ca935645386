"""The same sort on kind, over TLS between nodes, and here: `python -m benchmarks.cluster_sort`.

It makes a kind cluster of its own, which also idles beside the local runs, and deletes it.
"""

import argparse
import json
import shutil
import time
from collections import defaultdict
from statistics import median

from benchmarks import inputs
from benchmarks.cluster import clear, job, own_cluster
from benchmarks.measure import DATA, MRKUBE, ROOT, measure, warm

ONE_ON_EACH_NODE = {
    "maxSkew": 1,
    "topologyKey": "kubernetes.io/hostname",
    "whenUnsatisfiable": "DoNotSchedule",
    "nodeTaintsPolicy": "Honor",
    "labelSelector": {"matchLabels": {"mrkube.io/role": "worker"}},
}
SORT = job(
    "sort",
    input={"paths": ["records"]},
    files={"job.py": (ROOT / "benchmarks/workloads.py").read_text()},
    steps=[{"mapper": "job:sort_map", "reducer": "job:sort_reduce"}],
    podTemplate={"spec": {"topologySpreadConstraints": [ONE_ON_EACH_NODE]}},
)


def on_kind(kind):
    started = time.perf_counter()
    kind.apply(SORT)
    kind.kubectl("wait", "mrj/sort", "--for=condition=Complete", "--timeout=300s")
    seconds = time.perf_counter() - started
    clear(kind)
    return seconds


def here(kind):
    """With the memory that the pods have."""
    (kind.data / "sort.json").write_text(json.dumps(SORT))
    return measure(["env", f"--chdir={kind.data}", MRKUBE, "run", "sort.json", "--memory=1Gi"]).wall


def compare(kind, rounds):
    shutil.copytree(inputs.ensure(DATA, inputs.records, 500), kind.data / "records")
    runs, results = defaultdict(list), set()
    for where in [on_kind, here] * rounds:
        warm(kind.data / "records")
        seconds = where(kind)
        report = json.loads((kind.data / "out/sort/_SUCCESS").read_text())
        shutil.rmtree(kind.data / "out")
        results.add(tuple(part["sha256"] for part in report["parts"]))
        from_peers = report["steps"][0]["bytesFromPeers"] / 1e6
        runs[where.__name__].append((seconds, report["timings"]["seconds"], from_peers))
    assert len(results) == 1, "the outputs differ"
    return {where: list(map(median, zip(*each, strict=True))) for where, each in runs.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    rounds = parser.parse_args().rounds
    with own_cluster() as kind:
        figures = compare(kind, rounds)
    print("| Where | Wall s | Of that, in the job | MB from peers |\n|---|--:|--:|--:|")
    for where, medians in figures.items():
        print("| {} | {:.1f} | {:.1f} | {:.0f} |".format(where.replace("_", " "), *medians))


if __name__ == "__main__":
    main()
