"""Where macOS answers otherwise than Linux, with psutil made to answer as it does there."""

import os
import sys
from contextlib import ExitStack

import psutil
import pytest

from mrkube.task.streaming.family import Family
from mrkube.worker import watchdog
from tests.project import wait_for


@pytest.fixture
def start(monkeypatch, tmp_path):
    """Runs Python code, up to the line that it prints."""

    def denied(process):
        raise psutil.AccessDenied(process.pid)

    def start(code):
        family = Family([sys.executable, "-u", "-c", code], tmp_path, dict(os.environ), stack)
        family.process.stdout.readline()
        return family

    monkeypatch.setattr(psutil, "MACOS", True)
    monkeypatch.setattr(psutil.Process, "memory_full_info", denied)
    monkeypatch.setattr(psutil.Process, "status", lambda process: psutil.STATUS_RUNNING)
    with ExitStack() as stack:
        yield start


def test_the_memory_of_a_tasks_children_counts(start):
    _, before = watchdog._survey(psutil.Process())
    start("hoard = b'x' * (100 << 20); print(); input()")
    _, after = watchdog._survey(psutil.Process())
    assert after - before > 90 << 20


def test_a_program_that_waits_is_told_from_one_at_work(start):
    family = start("print(); input()\nwhile True: pass")
    wait_for(lambda: not family.is_busy(), 10)
    family.process.stdin.write(b"\n")
    wait_for(family.is_busy, 10)
