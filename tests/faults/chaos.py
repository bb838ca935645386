"""Kills, stops and freezes a local pipeline's processes at random. Its outputs must not change.

python -m tests.faults.chaos 100
"""

import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import suppress
from pathlib import Path
from random import Random
from signal import SIGCONT, SIGKILL, SIGSTOP, SIGTERM

import psutil

from tests.project import Project

CODE = """
import mrkube, random, time

def deal(path, line):
    time.sleep(0.2)
    words = random.Random(line)
    for _ in range(2000):
        mrkube.count("words")
        yield f"w{words.randrange(3000)}", words.random()

def regroup(word, total):
    yield word[-1], (word, total)

def rank(digit, totals):
    time.sleep(0.05)
    yield digit, list(totals)

def halve(digit, totals):
    time.sleep(0.02)
    yield "dropped", mrkube.round(), totals[1::2]
    mrkube.count("long", len(totals) > 100)
    yield digit, totals[::2]

def longest(digit, lists):
    yield digit, max(lists, key=len)
"""
STEPS = (
    {"mapper": "job:deal", "reducer": "sum", "partitions": 4},
    {"mapper": "job:regroup", "reducer": "job:rank", "partitions": 4},
    {
        "mapper": "job:halve",
        "reducer": "job:longest",
        "partitions": 3,
        "sideOutputs": ["dropped"],
        "repeat": {"while": "long", "atMost": 9},
    },
)
DROPPED = {"from": "dropped", "path": "dropped", "format": "jsonl", "overwrite": True}
BLOWS = (
    *[("task", SIGKILL), ("task", SIGSTOP)],
    *[("worker", SIGKILL), ("worker", SIGTERM), ("worker", SIGSTOP)],
    *[("coordinator", SIGKILL), ("coordinator", SIGKILL), ("coordinator", SIGSTOP)],
    ("run", SIGKILL),
)
MAX_BLOWS = 6


def outcome(seed, struck):
    """The parts and counters of a run. With a seed, it suffers; `struck` counts how."""
    random = Random(seed)
    with tempfile.TemporaryDirectory() as folder, Project(Path(folder)) as project:
        project.inputs(*(f"{n}\n" for n in range(12)))
        spec = {"tasks": {"maxAttempts": MAX_BLOWS + 1}, "moreOutputs": [DROPPED]}
        project.job(CODE, *STEPS, output={"overwrite": True}, **spec)
        run = project.run("--workers", 2)
        for _ in range(0 if seed is None else MAX_BLOWS):
            if has_ended(run, within=random.uniform(0.1, 1.2)):
                break
            if seed % 2:
                project.separate_workers()
            role, signal = random.choice(BLOWS)
            if role == "run":
                run.process.kill()
                run = project.run("--workers", 2)
                struck[role, signal.name] += 1
            elif victims := project.processes(role):
                with suppress(psutil.NoSuchProcess):
                    (victim := random.choice(victims)).send_signal(signal)
                    struck[role, signal.name] += 1
                    if signal is SIGSTOP:
                        has_ended(run, within=random.uniform(0.1, 2))
                        victim.send_signal(SIGCONT)
        assert has_ended(run, within=90), f"seed {seed} hangs: {run.stderr}"
        run.ends()
        return project.parts(), project.parts("dropped"), project.report()["counters"]


def has_ended(run, within):
    with suppress(subprocess.TimeoutExpired):
        run.process.wait(within)
    return run.process.returncode is not None


def unleash(seeds):
    struck = Counter()
    expected = outcome(None, struck)
    for seed in seeds:
        assert outcome(seed, struck) == expected, f"seed {seed} gave another output"
    return struck


if __name__ == "__main__":
    runs = int(sys.argv[1])
    for (role, signal), times in sorted(unleash(range(runs)).items()):
        print(f"{times:5} {signal} to {role}")
    print(f"{runs} runs gave the undisturbed run's output")
