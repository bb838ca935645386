"""Whether other shapes of data, and more of it, cost more than they should.

python -m benchmarks.shapes [NAME...]
"""

import argparse
import gzip
import shutil
import sys
from collections import defaultdict

from benchmarks import inputs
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

CODE = (
    (ROOT / "benchmarks/workloads.py").read_text()
    + """

def prefixed(path, line):
    key, _, payload = line.partition("\\t")
    yield "https://shop.example/catalogue/2026/products/by-id/" + key, payload[:37]

def tuples(path, line):
    yield (line[:2], ord(line[2]), line[3:10]), line[11:]

def distinct(path, line):
    yield line[:10], 1

def hot(path, line):
    yield "hot", line[11:]

def large(path, lines):
    yield lines[0][:10], "".join(lines)

def clicks(path, event):
    yield event["user"], (event["ts"], event["url"])

def nothing(path, line):
    pass
"""
)


def gzipped():
    folder = DATA / "clicks-gzipped"
    for file in inputs.ensure(DATA, inputs.clicks, 200).iterdir():
        if not (target := folder / f"{file.stem}.jsonl.gz").exists():
            folder.mkdir(exist_ok=True)
            target.write_bytes(gzip.compress(file.read_bytes(), 1))
    return folder


def small_files():
    folder = DATA / "prose-in-small-files"
    if not folder.exists():
        files = inputs.ensure(DATA, inputs.prose, 200).iterdir()
        lines = [line for file in sorted(files) for line in file.read_bytes().splitlines(True)]
        draft = folder.with_suffix(".draft")
        for number in range(100_000):
            (draft / str(number % 100)).mkdir(parents=True, exist_ok=True)
            (draft / f"{number % 100}/{number}").write_bytes(b"".join(lines[number::100_000]))
        draft.rename(folder)
    return folder


def empty_tasks():
    (file := DATA / "ten-thousand-lines").write_text("\n" * 10_000)
    return file


def shape(source, mapper, reducer, *options, input=None, **step):
    reducer = reducer if reducer == "sum" else f"job:{reducer}"
    return source, {"mapper": f"job:{mapper}", "reducer": reducer, **step}, input or {}, options


def made(generate, megabytes):
    return lambda: inputs.ensure(DATA, generate, megabytes)


RECORDS, PROSE = made(inputs.records, 500), made(inputs.prose, 200)
SHAPES = {
    "sort": shape(RECORDS, "sort_map", "sort_reduce"),
    "long-prefix": shape(RECORDS, "prefixed", "sort_reduce"),
    "tuple-keys": shape(RECORDS, "tuples", "sort_reduce"),
    "distinct-keys": shape(RECORDS, "distinct", "sum"),
    "distinct-keys-python-combiner": shape(
        RECORDS, "distinct", "wordcount_reduce", combiner="job:wordcount_reduce"
    ),
    "hot-key": shape(RECORDS, "hot", "sort_reduce"),
    "large-values": shape(RECORDS, "large", "sort_reduce", input={"batchSize": 100}),
    "wordcount": shape(PROSE, "wordcount_map", "sum"),
    "python-combiner": shape(
        PROSE, "wordcount_map", "wordcount_reduce", combiner="job:wordcount_reduce"
    ),
    "max-bad-records": shape(PROSE, "wordcount_map", "sum", "--set=tasks.maxBadRecords=1"),
    "small-files": shape(small_files, "wordcount_map", "sum"),
    "sessions": shape(made(inputs.clicks, 200), "sessions_map", "sessions_reduce"),
    "gzipped-jsonl": shape(gzipped, "clicks", "sessions_reduce", input={"format": "jsonl"}),
    "empty-tasks": shape(empty_tasks, "nothing", "sum", input={"splitSize": 1}),
    "sort-512mi": shape(RECORDS, "sort_map", "sort_reduce", "--memory=512Mi"),
    "sort-512mi-tenfold": shape(
        made(inputs.records, 5000), "sort_map", "sort_reduce", "--memory=512Mi"
    ),
}
SAME_OUTPUT = {
    "distinct-keys-python-combiner": "distinct-keys",
    "python-combiner": "wordcount",
    "max-bad-records": "wordcount",
    "small-files": "wordcount",
    "gzipped-jsonl": "sessions",
    "sort-512mi": "sort",
}

# The rest keep each pair, so they are checked by how many they write.
PAIRS = {
    **dict.fromkeys(["long-prefix", "tuple-keys", "hot-key"], 5_000_000),
    "large-values": 50_000,
    "empty-tasks": 0,
    "sort-512mi-tenfold": 50_000_000,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(SHAPES))
    parser.add_argument("--rounds", type=int, default=3)
    given = parser.parse_args()
    DATA.mkdir(parents=True, exist_ok=True)
    costs, results, output = defaultdict(list), defaultdict(dict), DATA / "out"
    for name in list(given.names or SHAPES) * given.rounds:
        source, step, input, options = SHAPES[name]
        shutil.rmtree(output, ignore_errors=True)
        command = write_job(name, CODE, [step], source(), output, input=input)
        warm(source())
        costs[name].append(measure([*command, *options]))
        print(name, costs[name][-1], file=sys.stderr)
        if len(costs[name]) == 1 and name in (*SAME_OUTPUT, *SAME_OUTPUT.values()):
            original = SAME_OUTPUT.get(name, name)
            results[original][name] = fingerprint(output)
            expect_same(original, results[original])
        if len(costs[name]) == 1 and name in PAIRS:
            lines = sum(1 for _ in lines_of(parts_of(output)))
            if lines != PAIRS[name]:
                sys.exit(f"the output of {name} has {lines:,} lines")
    print("| Shape | Wall s | CPU s | Peak MiB |\n|---|--:|--:|--:|")
    for name, runs in costs.items():
        print("| {} | {:.1f} | {:.1f} | {:.0f} |".format(name, *medians(runs)))


if __name__ == "__main__":
    main()
