"""Streaming programs on mrkube and on their own: `python -m benchmarks.streaming`."""

import argparse
import shutil
import sys
from collections import defaultdict
from importlib.util import find_spec
from pathlib import Path

from benchmarks import inputs
from benchmarks.measure import DATA, MRKUBE, expect_same, fingerprint, measure, medians, warm

MRJOB = Path(find_spec("mrjob").origin).with_name("examples") / "mr_word_freq_count.py"
MAPPER = r"tr -s ' ' '\n'"
REDUCER = "LC_ALL=C uniq -c"


def mrjob_commands(source, output):
    local = "--no-conf", "--runner=local", f"--output-dir={output}"
    return {
        "mrkube": [MRKUBE, "run", MRJOB, source, "-o", output],
        "mrjob -r local": [sys.executable, MRJOB, *local, source],
    }


def shell_commands(source, output):
    pipeline = f'mkdir "$2" && cat "$1"/* | {MAPPER} | LC_ALL=C sort | {REDUCER} > "$2/part-0"'
    programs = "-mapper", MAPPER, "-reducer", REDUCER
    return {
        "mrkube": [MRKUBE, "streaming", "-input", source, "-output", output, *programs],
        "pipeline": ["bash", "-o", "pipefail", "-c", pipeline, "-", source, output],
    }


# Each counts the words in this many megabytes of prose.
WORKLOADS = {"mrjob": (mrjob_commands, 12), "shell": (shell_commands, 200)}


def compare(workload, megabytes, rounds):
    source, output = inputs.ensure(DATA, inputs.prose, megabytes), DATA / "out"
    costs, results = defaultdict(list), {}
    for _ in range(rounds):
        for engine, command in WORKLOADS[workload][0](source, output).items():
            shutil.rmtree(output, ignore_errors=True)
            warm(source)
            # mrjob's tasks would inherit it, and make a system call for each line.
            costs[engine].append(measure(command, PYTHONUNBUFFERED=""))
            if engine not in results:
                results[engine] = fingerprint(output)
    expect_same(workload, results)
    return {engine: medians(runs) for engine, runs in costs.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=WORKLOADS)
    parser.add_argument("--megabytes", type=int, help="in place of each workload's own size")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    print("| Workload | MB | Engine | Wall s | CPU s | Peak MiB | Wall time over mrkube's |")
    print("|---|--:|---|--:|--:|--:|--:|")
    for workload in options.workloads:
        megabytes = options.megabytes or WORKLOADS[workload][1]
        costs = compare(workload, megabytes, options.rounds)
        for engine, (wall, cpu, memory) in costs.items():
            cells = f"{wall:.2f} | {cpu:.1f} | {memory:.0f} | {wall / costs['mrkube'].wall:.2f}"
            print(f"| {workload} | {megabytes} | {engine} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
