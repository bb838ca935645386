"""Jobs in real control groups, and under gVisor."""

import os
import shutil
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.project import wait_for

MIB = 1 << 20
HOARD = """
import signal
def mapper(path, line):
    hoard = b"x" * (int(line) << 20)
    signal.pause()
"""


@pytest.fixture
def confine(project):
    """Has the project's commands run in a new group of version 1, below our own."""

    def remove(group):
        for command in project.commands:
            command.process.kill()
        wait_for(lambda: not (group / "tasks").read_text())
        group.rmdir()

    def confine(controller, setting, value):
        try:
            lines = [line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().split()]
            (own,) = (path for _, names, path in lines if controller in names.split(","))
            (group := Path(f"/sys/fs/cgroup/{controller}{own}/mrkube-{os.getpid()}")).mkdir()
        except (OSError, ValueError):
            pytest.skip("making a group takes root, and cgroup v1")
        stack.callback(remove, group)
        (group / f"{controller}.{setting}").write_text(str(value))
        project.wrapper += "sh", "-c", 'echo $$ >"$0" && exec "$@"', group / "cgroup.procs"

    with ExitStack() as stack:
        yield confine


@pytest.fixture
def gvisor(project, tmp_path_factory):
    state = tmp_path_factory.mktemp("runsc")
    sandbox = ["runsc", f"--root={state}", "--network=none", "--ignore-cgroups", "do"]
    if not shutil.which("runsc") or subprocess.run([*sandbox, "true"]).returncode:
        pytest.skip("it takes gVisor's runsc, and root")
    # What a job writes stays in the sandbox, so only its status and its messages can be checked.
    project.wrapper += "env", "--unset=TMPDIR", *sandbox


def test_a_quota_of_less_than_one_cpu_gives_one_slot(project, confine):
    confine("cpu", "cfs_quota_us", 90_000)
    project.inputs("x\n")
    project.job("import probe\ndef mapper(path, line): probe.wait('go')")
    run = project.run()
    wait_for(lambda: project.notes("at-go"))
    assert len(project.processes("worker")) == len(project.processes("task")) == 1
    project.allow("go")
    run.ends()


def test_a_task_that_outgrows_a_small_container_is_named_before_the_system_kills(project, confine):
    confine("memory", "limit_in_bytes", 400 * MIB)
    project.inputs("250\n")
    project.job(HOARD, tasks={"maxAttempts": 1})
    assert "limit of 300 MiB" in project.run().fails(1)


def test_buckets_beyond_a_containers_memory_make_way_for_a_tasks_code(project, confine):
    confine("memory", "limit_in_bytes", 512 * MIB)
    project.inputs("x\n")
    code = """
        def mapper(path, line):
            yield from ((number, "v" * (1 << 20)) for number in range(600))
            hoard = b"x" * (200 << 20)
            yield from ((number, "v" * (1 << 20)) for number in range(40))
        def reducer(key, values):
            yield None, sum(map(len, values))
    """
    project.job(code, tasks={"maxAttempts": 1})
    project.run().ends()
    assert sum(map(int, project.lines())) == 640 * MIB


def test_under_gvisor_mapped_files_and_forked_pages_are_not_taken_for_used_memory(project, gvisor):
    project.inputs("x\n")
    with project.write("model", b"").open("wb") as model:
        model.truncate(600 * MIB)
    code = """
        import mmap, os, time
        def mapper(path, line):
            with open(os.environ["MODEL"], "rb") as file:
                model = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            hoard = model[::4096], b"x" * (150 << 20)
            for _ in range(3):
                if not os.fork():
                    break
            time.sleep(600)  # The watchdog has looked many times when the deadline comes.
    """
    project.job(code, tasks={"maxAttempts": 1, "deadlineSeconds": 10})
    run = project.run("--memory", "512Mi", "--workers", 1, MODEL=str(project.folder / "model"))
    assert "tasks.deadlineSeconds" in run.fails(1)


def test_under_gvisor_a_task_that_takes_too_much_memory_is_killed(project, gvisor):
    project.inputs("300\n")
    project.job(HOARD, tasks={"maxAttempts": 1})
    assert "limit of 256 MiB" in project.run("--memory", "256Mi", "--workers", 1).fails(1)
