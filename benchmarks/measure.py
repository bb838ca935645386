"""Runs a command from a cold start, and measures it with all the processes that it starts."""

import hashlib
import json
import os
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from statistics import median
from typing import NamedTuple

import psutil

from benchmarks.engines import CORES

ROOT = Path(__file__).parents[1]
DATA = Path(os.environ.get("MRKUBE_BENCHMARK_DATA", ROOT / "build/benchmarks"))
MRKUBE = str(Path(sys.executable).with_name("mrkube"))
SAMPLE_SECONDS = 0.25


class Cost(NamedTuple):
    wall: float
    cpu: float  # of the whole machine, since engines leave processes that nobody waits for
    memory: float  # the peak, in MiB, of the processes' own memory and of what they share


def measure(command, **env):
    peak, done = 0, threading.Event()

    def sample():
        nonlocal peak
        while not done.wait(SAMPLE_SECONDS):
            peak = max(peak, _private_memory(process.pid) + _shared_memory() - shared)

    # Every engine gets the same cores, however many the machine has.
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:CORES])
    os.sync()
    shared = _shared_memory()
    cpu, started = _busy_seconds(), time.perf_counter()
    env = {**os.environ, **env}
    with (DATA / "last.log").open("w+") as log:
        process = subprocess.Popen(list(map(str, command)), env=env, stdout=log, stderr=log)
        threading.Thread(target=sample, daemon=True).start()
        status = process.wait()
        cost = Cost(time.perf_counter() - started, _busy_seconds() - cpu, peak / 2**20)
        done.set()
    if status:
        sys.exit(f"{command} failed:\n{(DATA / 'last.log').read_text()[-3000:]}")
    return cost


def warm(source):
    """Reads the input, so that no run pays the disk for one that comes after it."""
    for file in [source, *source.rglob("*")]:
        if file.is_file():
            file.read_bytes()


def medians(costs):
    return Cost(*map(median, zip(*costs, strict=True)))


def parts_of(output):
    return sorted([*output.glob("part-*"), *output.glob("mr-out-*")])


def lines_of(parts):
    for part in parts:
        with part.open("rb") as lines:
            yield from lines


def fingerprint(output):
    """Of the output's lines, whatever their order and their files."""
    return sum(int.from_bytes(hashlib.md5(line).digest()) for line in lines_of(parts_of(output)))


def expect_same(name, fingerprints):
    """They are by whatever made each output."""
    if len(set(fingerprints.values())) > 1 or 0 in fingerprints.values():
        sys.exit(f"the outputs of {name} differ, or are empty: {fingerprints}")


def write_job(name, code, steps, source, output, **spec):
    """Returns the command that runs it."""
    spec = {
        **spec,
        "input": {"paths": [str(source)], **spec.get("input", {})},
        "files": {"job.py": code},
        "steps": steps,
        "output": {"path": str(output)},
    }
    manifest = {"apiVersion": "mrkube.io/v1alpha1", "kind": "MapReduceJob"}
    DATA.mkdir(parents=True, exist_ok=True)
    path = DATA / f"{name}.json"
    path.write_text(json.dumps({**manifest, "metadata": {"name": name}, "spec": spec}))
    return [MRKUBE, "run", path]


def _private_memory(pid):
    total = 0
    with suppress(psutil.Error):
        root = psutil.Process(pid)
        for process in root, *root.children(recursive=True):
            with suppress(psutil.Error):
                total += (usage := process.memory_info()).rss - usage.shared
    return total


def _shared_memory():
    """The whole machine's. It holds mrkube's blobs, and Ray's object store."""
    return psutil.virtual_memory().shared


def _busy_seconds():
    times = psutil.cpu_times()
    return times.user + times.nice + times.system
