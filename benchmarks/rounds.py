"""What a round of a loop costs when it has no work: `python -m benchmarks.rounds`."""

import argparse
import shutil
import sys
from collections import defaultdict
from itertools import pairwise

from benchmarks.measure import DATA, lines_of, measure, medians, parts_of, write_job

# One pair goes through a map, a shuffle and a reduce, and counts the rounds that it has seen.
CODE = """
def start(path, line):
    yield line, 0

def keep(key, rounds):
    yield key, rounds

def add_one(key, values):
    yield key, sum(values) + 1

def keep_and_note(key, rounds):
    yield key, rounds
    yield "notes", key, rounds
"""


def run_loop(length, has_side_output):
    source, output = DATA / "one-line.txt", DATA / "out"
    loop = {"mapper": "job:keep", "reducer": "job:add_one", "repeat": {"atMost": length}}
    more = []
    if has_side_output:
        loop |= {"mapper": "job:keep_and_note", "sideOutputs": ["notes"]}
        more = [{"from": "notes", "path": str(DATA / "notes"), "overwrite": True}]
    steps = [{"mapper": "job:start"}, loop]
    command = write_job("rounds", CODE, steps, source, output, moreOutputs=more)
    source.write_text("rounds\n")
    shutil.rmtree(output, ignore_errors=True)
    cost = measure(command)
    if list(lines_of(parts_of(output))) != [b"rounds\t%d\n" % length]:
        sys.exit(f"the loop of {length} rounds has a wrong result")
    return cost


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lengths", nargs="+", type=int, default=[1, 100, 1000])
    parser.add_argument("--rounds", type=int, default=5, help="how often each loop is run")
    parser.add_argument("--side-output", action="store_true", help="each round adds to one")
    options = parser.parse_args()
    runs = defaultdict(list)
    for _ in range(options.rounds):
        for length in sorted(options.lengths):
            runs[length].append(run_loop(length, options.side_output))
    costs = {length: medians(each) for length, each in runs.items()}
    print("| Rounds | Wall ms a round | CPU ms a round |\n|---|--:|--:|")
    for (few, before), (many, after) in pairwise(costs.items()):
        wall, cpu = after.wall - before.wall, after.cpu - before.cpu
        cells = " | ".join(f"{1000 * seconds / (many - few):.1f}" for seconds in (wall, cpu))
        print(f"| {few + 1:,} to {many:,} | {cells} |")


if __name__ == "__main__":
    main()
