"""What a cache saves, and costs, on 100 days of logs: `python -m benchmarks.cache`."""

import argparse
import shutil
from collections import defaultdict
from statistics import median

import numpy as np

from benchmarks import inputs
from benchmarks.measure import DATA, expect_same, fingerprint, measure, warm, write_job

DAYS = 100
PARSE = """
import json
from urllib.parse import urlsplit

def mapper(path, line):
    yield int(urlsplit(json.loads(line)["url"]).path.rpartition("/")[2]) // 100, 1
"""
REPORT = "def mapper(section, views):\n    yield section, views * {}\n"
STEPS = [{"mapper": "job:mapper", "reducer": "sum"}, {"mapper": "report:mapper"}]


def write_days(folder, megabytes):
    """One more than there are at first."""
    folder.mkdir(parents=True)
    for day in range(DAYS + 1):
        chunks = inputs.clicks(np.random.default_rng(day), megabytes * 10**6)
        (folder / f"day-{day:03}.jsonl").write_bytes(b"".join(chunks))


def one_round(home):
    logs, cache, output = home / "logs", home / "cache", home / "out"

    def run(*options, factor=1):
        (home / "report.py").write_text(REPORT.format(factor))
        command = write_job("logs", PARSE, STEPS, logs, output, include=[str(home / "report.py")])
        return measure([*command, "--overwrite", *options]).wall

    shutil.rmtree(cache, ignore_errors=True)
    last = (logs / f"day-{DAYS}.jsonl").rename(home / "tomorrow")
    warm(logs)
    walls = {"No cache": run(), "Filling the cache": run("--cache", cache)}
    walls["Nothing changed"] = run("--cache", cache)
    last.rename(logs / f"day-{DAYS}.jsonl")
    walls["One more day"] = run("--cache", cache)
    walls["An edit to the last step"] = run("--cache", cache, factor=2)
    cached = fingerprint(output)
    run(factor=2)
    expect_same("the logs", {"with a cache": cached, "without": fingerprint(output)})
    return walls


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=3, help="of each day")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    shutil.rmtree(home := DATA / "days", ignore_errors=True)
    write_days(home / "logs", options.megabytes)
    walls, ratios = defaultdict(list), defaultdict(list)
    for _ in range(options.rounds):
        for name, wall in (measured := one_round(home)).items():
            walls[name].append(wall)
            ratios[name].append(wall / measured["No cache"])
    print("| Run | Wall s | Over the run with no cache |\n|---|--:|--:|")
    for name in walls:
        print(f"| {name} | {median(walls[name]):.2f} | {median(ratios[name]):.3f} |")


if __name__ == "__main__":
    main()
