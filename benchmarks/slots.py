"""Whether jobs use all slots with no setting: `python -m benchmarks.slots`."""

import argparse
import gzip
import shutil
from statistics import median

from benchmarks.measure import DATA, expect_same, fingerprint, measure, write_job

CODE = """
import time

def work(steps):
    return sum(n * n for n in range(steps))

def slow(key, value):
    yield value, work(50_000)

def same(path, line):
    yield None, line

def expand(path, line):
    for n in range(1000):
        yield None, f"{line}.{n}"

def quick(key, value):
    yield work(50) % 7 + len(value), 1

def row(path, row):
    yield row["text"][-1], work(100)

def line(path, line):
    yield line[-2], work(100)

def sleep(path, line):
    time.sleep(0.01)
    yield line, 1
"""
NUMBERS = "".join(f"{n}\n" for n in range(5000)).encode()


def rows():
    """About 100 MB, with a line break in each row's quotes."""
    lines = (f'{n},"{n * 7919:032x}\n{n * 104729:032x}"\n' for n in range(1_300_000))
    return f"id,text\n{''.join(lines)}".encode()


def packed_rows():
    return gzip.compress(rows(), 1)


def mapped(*mappers, **last):
    return [
        *({"mapper": f"job:{name}"} for name in mappers[:-1]),
        {"mapper": f"job:{mappers[-1]}", **last},
    ]


SHAPES = {
    "A small file of 5,000 slow records": ("small.txt", mapped("slow")),
    "A slow step after a small input": ("small.txt", mapped("same", "slow")),
    "A first step that expands a thousandfold": (
        "small.txt",
        mapped("expand", "quick", reducer="sum"),
    ),
    "One CSV file of 100 MB": ("big.csv", mapped("row", reducer="sum")),
    "The same as gzipped lines": ("big.gz", mapped("line", reducer="sum")),
}
CONTENTS = {"small.txt": lambda: NUMBERS, "big.csv": rows, "big.gz": packed_rows}


def compare(title, name, steps, ways, rounds):
    """Each way is a command before `mrkube run`, and options after it."""
    if not (source := DATA / name).exists():
        source.write_bytes(CONTENTS[name]())
    output, input = DATA / "out", {"format": "csv" if name.endswith("csv") else "lines"}
    run = write_job("slots", CODE, steps, source, output, input=input)
    walls, results = [[] for _ in ways], {}
    for _ in range(rounds):
        for at, (before, after) in enumerate(ways):
            shutil.rmtree(output, ignore_errors=True)
            walls[at].append(measure([*before, *run, *after]).wall)
            results[at] = fingerprint(output)
    expect_same(title, results)
    few, many = map(median, walls)
    print(f"| {title} | {few:.1f} | {many:.1f} | {few / many:.2f} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    rounds = parser.parse_args().rounds
    DATA.mkdir(parents=True, exist_ok=True)
    print("| Job | Wall s on one | On two, or eight | Ratio |\n|---|--:|--:|--:|")
    for title, (name, steps) in SHAPES.items():
        compare(title, name, steps, [(["taskset", "-c", "0"], []), ([], [])], rounds)
    workers = [([], ["--memory", "256Mi", "--workers", count]) for count in (1, 8)]  # of one slot
    compare("5,000 records that sleep", "small.txt", mapped("sleep"), workers, rounds)


if __name__ == "__main__":
    main()
