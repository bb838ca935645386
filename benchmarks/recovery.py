"""What faults cost, as a share of a clean run's time: `python -m benchmarks.recovery`.

The job has 8 workers of one slot, and takes about a minute. Its tasks mostly sleep, so that the
machine's cores are not what is measured.
"""

import argparse
import shutil
import subprocess
import time
from collections import defaultdict
from contextlib import suppress
from statistics import median

import psutil

from benchmarks.measure import DATA, write_job

WORKERS, MAPS, REDUCES = 8, 320, 64
HALFWAY_SECONDS = 30
CODE = f"""
import contextlib, os, pathlib, random, time

def fail_if_sick():
    if link := os.environ.get("SICK"):
        with contextlib.suppress(FileExistsError):  # The first worker to ask is the one.
            os.symlink(str(os.getppid()), link)
        if os.readlink(link) == str(os.getppid()):
            raise RuntimeError("this worker is sick")

def mapper(path, line):
    fail_if_sick()
    time.sleep(random.Random(line).uniform(0.75, 1.75))
    straggled = pathlib.Path(os.environ.get("STRAGGLED", "."))
    if line == "{MAPS // 2}" and not straggled.exists():
        straggled.touch()
        time.sleep(60)
    yield from ((key, 1) for key in range({REDUCES}))

def reducer(key, values):
    fail_if_sick()
    time.sleep(random.Random(key).uniform(0.75, 1.5))
    yield key, sum(values)

def own(key, partitions):
    return key
"""
STEP = {"mapper": "job:mapper", "reducer": "job:reducer", "partitioner": "job:own"}
FAULTS = ["none", "worker", "coordinator", "straggler", "straggler, no backups", "sick"]


def seconds_with(fault):
    folder = DATA / "recovery"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    (folder / "in").write_text("".join(f"{number:03}\n" for number in range(MAPS)))
    variable = {"straggler": "STRAGGLED", "sick": "SICK"}.get(fault.partition(",")[0])
    command = write_job(
        "recovery",
        CODE,
        [{**STEP, "partitions": REDUCES}],
        folder / "in",
        folder / "out",
        input={"splitSize": 4},
        tasks={"backups": "no backups" not in fault},
        env=[{"name": variable, "value": str(folder / "mark")}] if variable else [],
    )
    started = time.perf_counter()
    run = subprocess.Popen([*command, f"--workers={WORKERS}"], stderr=subprocess.DEVNULL)
    if fault in ("worker", "coordinator"):
        with suppress(subprocess.TimeoutExpired):
            run.wait(HALFWAY_SECONDS)
        children = psutil.Process(run.pid).children()
        next(child for child in children if f"mrkube.{fault}" in child.cmdline()).kill()
    assert run.wait() == 0
    seconds = time.perf_counter() - started
    parts = [(folder / f"out/mr-out-{key}").read_text() for key in range(REDUCES)]
    assert parts == [f"{key}\t{MAPS}\n" for key in range(REDUCES)]
    return seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--faults", nargs="+", choices=FAULTS[1:], default=FAULTS[1:])
    options, runs = parser.parse_args(), defaultdict(list)
    for fault in ["none", *options.faults] * options.rounds:
        runs[fault].append(seconds_with(fault))
    print("| Fault | Seconds | Cost |\n|---|--:|--:|")
    for fault, seconds in runs.items():
        cost = median(seconds) / median(runs["none"]) - 1
        print(f"| {fault} | {median(seconds):.1f} | {cost:.1%} |")


if __name__ == "__main__":
    main()
