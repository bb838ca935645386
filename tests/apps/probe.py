"""Lets a test watch and steer its job's tasks, through files in the folder $PROBES."""

import json
import os
import time
from pathlib import Path

FOLDER = Path(os.environ["PROBES"])


def note(name, text=""):
    with (FOLDER / name).open("a") as file:
        file.write(json.dumps([text, os.getpid(), os.getppid()]) + "\n")


def count(name):
    return (FOLDER / name).read_text().count("\n")


def first_time(name):
    try:
        (FOLDER / name).touch(exist_ok=False)
    except FileExistsError:
        return False
    return True


def allowed(name):
    return (FOLDER / name).exists()


def until(condition):
    while not condition():
        time.sleep(0.01)


def wait(name):
    """Notes under `at-NAME` that the task has come this far, and goes on once the test allows."""
    note(f"at-{name}")
    until(lambda: allowed(name))
