"""What a slot gives a task of its machine, and how it passes on what the task prints."""

import os

import pytest

from mrkube import tuning
from mrkube.model.pools import Capacity
from mrkube.worker.budget import Budget
from mrkube.worker.relay import Relay

ALONE = """
    import fcntl, os, time
    def mapper(path, line):
        with open(line, "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            time.sleep(0.05)
        yield os.environ["OMP_NUM_THREADS"], None
"""


def test_a_task_that_takes_all_cpus_runs_alone_with_a_thread_for_each(project, tmp_path):
    cpus = max(2, len(os.sched_getaffinity(0)))
    project.inputs(*[f"{tmp_path}/lock"] * 8)
    project.job(ALONE, {"mapper": "job:mapper", "cpusPerTask": cpus}, tasks={"maxAttempts": 1})
    project.run().ends()
    assert project.lines() == [str(cpus)] * 8


@pytest.mark.parametrize(
    ("cpus", "gpus", "per_task", "slots"), [(8, 0, 3, 2), (2, 0, 4, 1), (1, 4, 2, 4)]
)
def test_a_workers_slots(cpus, gpus, per_task, slots):
    budget = Budget.of(cpus, 8 << 30, gpus)
    assert Capacity(budget.slots, cpus, gpus).slots_for(per_task) == slots


def test_each_slot_sees_its_own_gpu(monkeypatch):
    monkeypatch.delenv(tuning.GPU_VARIABLE, raising=False)
    assert tuning.own_gpu(1) == {"CUDA_VISIBLE_DEVICES": "1"}
    monkeypatch.setenv(tuning.GPU_VARIABLE, "5,3")
    assert tuning.own_gpu(1) == {"CUDA_VISIBLE_DEVICES": "3"}


def test_lines_of_two_slots_stay_whole_and_say_whose_they_are(capfd):
    one, other = Relay(1), Relay(1)
    one.label, other.label = b"[one] ", b"[other] "
    os.write(one.inlet, b"a\nb")
    os.write(other.inlet, b"c")
    os.write(one.inlet, b"b\n")
    assert (one.take_tail(), other.take_tail()) == ("a\nbb\n", "c")
    assert sorted(capfd.readouterr().out.splitlines()) == ["[one] a", "[one] bb", "[other] c"]
    for relay in one, other:
        os.close(relay.inlet)
