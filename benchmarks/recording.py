"""What it costs to record the dependencies of tasks: `python -m benchmarks.recording`.

With `--against`, it compares this mrkube with another installation in place of that.
"""

import argparse
import shutil
from statistics import median

from benchmarks import inputs
from benchmarks.measure import DATA, ROOT, expect_same, fingerprint, measure, warm, write_job
from benchmarks.peers import WORKLOADS

# The product has no such switch, so the job's own code turns the hooks and the saving off.
WITHOUT = """
from mrkube.task import dependencies
dependencies.hooks._thread.is_paused = True
dependencies.Dependencies.save = lambda self, assignment: None
"""


def compare(workload, rounds, other):
    """Each round's ratios of wall time and CPU time, with recording over without."""
    job, generate, megabytes = WORKLOADS[workload]
    source, output = inputs.ensure(DATA, generate, megabytes), DATA / "out"
    code = (ROOT / "benchmarks/workloads.py").read_text()
    reducer = "sum" if job == "wordcount" else f"job:{job}_reduce"
    steps = [{"mapper": f"job:{job}_map", "reducer": reducer}]
    ratios, results = [], {}
    for number in range(rounds):
        costs = {}
        for start in ("", WITHOUT) if number % 2 else (WITHOUT, ""):
            shutil.rmtree(output, ignore_errors=True)
            warm(source)
            command = write_job(job, code if other else start + code, steps, source, output)
            costs[start] = measure([other, *command[1:]] if other and start else command)
            if start not in results:
                results[start] = fingerprint(output)
        ratios.append((costs[""].wall / costs[WITHOUT].wall, costs[""].cpu / costs[WITHOUT].cpu))
    expect_same(workload, results)
    return ratios


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=WORKLOADS)
    parser.add_argument("--rounds", type=int, default=8)
    parser.add_argument("--against", metavar="MRKUBE", help="another mrkube command")
    options = parser.parse_args()
    print("| Workload | Wall time | Least and most | CPU time |\n|---|--:|--:|--:|")
    for workload in options.workloads:
        wall, cpu = zip(*compare(workload, options.rounds, options.against), strict=True)
        spread = f"{min(wall):.2f} to {max(wall):.2f}"
        print(f"| {workload} | {median(wall):.3f} | {spread} | {median(cpu):.3f} |", flush=True)


if __name__ == "__main__":
    main()
