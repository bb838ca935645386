"""A job that a test can hold at any task, and that notes each task that it finishes.

Every map has a bucket for every reduce. So wherever the reduces run, they need all of the workers
that have run a map.
"""

from collections import Counter
from functools import partial
from pathlib import Path

from tests.project import wait_for

FILES = 6
CODE = """
import os, random, mrkube, probe

def hold(name):
    if probe.allowed(f"hold-{name}"):
        probe.wait(name)

def mapper(path, text):
    hold(f"map-{path[3]}")
    for number in range(int(path[3]), 600, 6):
        mrkube.count("numbers")
        yield random.randrange(3) if "VARY" in os.environ else number // 6 % 3, number
    probe.note("maps", path)

def reducer(key, numbers):
    hold(f"reduce-{key}")
    yield from ((None, number) for number in numbers)
    probe.note("reduces", key)

def own(key, partitions):
    return key

def again(key, number):
    hold("again")
    yield key, number
"""
STEP = {"mapper": "job:mapper", "reducer": "job:reducer", "partitions": 3, "partitioner": "job:own"}


def wait_for_entries(kind, count, read_journal):
    wait_for(lambda: sum(page.count(kind.encode()) for page in read_journal()) >= count)


class Gated:
    def __init__(self, project, *held, steps=(STEP,), tasks=None, **spec):
        self.project = project
        self.held = held
        project.inputs(*["x"] * FILES)
        # On a slow machine, a held task would be taken for a straggler.
        tasks = {"backups": False, **(tasks or {})}
        project.job(CODE, *steps, input={"format": "file"}, tasks=tasks, **spec)
        for name in held:
            project.allow(f"hold-{name}")

    def reach(self, name, attempts=1):
        """The pids of the slot and the worker that have last come to this task."""
        wait_for(lambda: len(self.project.notes(f"at-{name}")) >= attempts)
        return self.project.notes(f"at-{name}")[-1][1:]

    def journaled(self, parts=0, workers=0):
        pages = partial(self.project.out.glob, "_mrkube/owner-*/journal-*")
        for kind, count in ("PartWritten", parts), ("Enlisted", workers):
            wait_for_entries(kind, count, lambda: map(Path.read_bytes, pages()))

    def release(self):
        for name in self.held:
            self.project.allow(name)

    def runs(self, kind):
        return Counter(self.project.noted(kind))

    def check_result(self, in_order=True):
        numbers = [int(line) for line in self.project.lines()]
        expected = sorted(range(600), key=lambda number: (number // 6 % 3, number % 6))
        assert numbers == expected if in_order else sorted(numbers) == sorted(expected)
        assert self.project.report()["counters"]["numbers"] == 600
        assert not (self.project.out / "_mrkube").exists()
