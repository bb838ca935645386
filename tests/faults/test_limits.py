"""Time-outs, memory, and disks that fill."""

import os
import resource
import subprocess
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from mrkube.local import machine
from tests.project import wait_for

MIB = 1 << 20
needs_memfd = pytest.mark.skipif(not hasattr(os, "memfd_create"), reason="all blobs are on disk")


def test_an_attempt_that_does_nothing_times_out_and_is_tried_again(project):
    project.inputs("x\n")
    code = """
        import probe, time
        def mapper(path, line):
            if probe.first_time("hang"):
                time.sleep(600)
            yield line, 1
    """
    # A backup of the stalled attempt could finish the job before the time-out is reported.
    project.job(code, tasks={"timeoutSeconds": 1, "backups": False})
    assert "in/0.txt, line 1: it did nothing for 1 s" in project.run().ends().stderr
    assert project.lines() == ["x\t1"]


def test_emitting_counting_and_computing_are_all_progress(project):
    project.inputs("emit\n", "count\n", "compute\n", "delegate\n")
    code = """
        import mrkube, subprocess, sys, time
        SPIN = "import time\\nend = time.monotonic() + 4\\nwhile time.monotonic() < end: pass"
        def mapper(path, how):
            if how == "compute":
                exec(SPIN)
            elif how == "delegate":
                subprocess.run([sys.executable, "-c", SPIN])
            else:
                for _ in range(8):
                    time.sleep(0.5)
                    yield from [(how, 1)] if how == "emit" else mrkube.count(how) or []
    """
    project.job(code, tasks={"timeoutSeconds": 2, "maxAttempts": 1})
    project.run("--workers", 4).ends()
    assert len(project.lines()) == project.report()["counters"]["count"] == 8


def test_a_deadline_ends_an_attempt_however_busy(project):
    project.inputs("x\n")
    code = "def mapper(path, line):\n  while True: pass"
    project.job(code, tasks={"deadlineSeconds": 1, "maxAttempts": 2, "maxBadRecords": 5})
    assert "still ran after 1 s (tasks.deadlineSeconds)" in project.run().fails(1)


def test_the_attempt_that_takes_too_much_memory_is_killed_and_named(project):
    project.inputs("x\n")
    code = """
        import time
        def mapper(path, line):
            hoard = []
            for _ in range(200):
                hoard.append(b"x" * (4 << 20))
                time.sleep(0.01)
    """
    project.job(code, tasks={"maxBadRecords": 5, "maxAttempts": 2})
    error = project.run("--memory", "256Mi").fails(1)
    assert "map 0 at in/0.txt, line 1" in error and "limit of 256 MiB" in error


@needs_memfd
def test_what_a_map_has_written_so_far_makes_room_for_its_code(project):
    project.inputs("x\n")
    code = """
        import probe, subprocess, sys, time
        from pathlib import Path
        def mapper(path, line):
            command = [sys.executable, "-c", "print(end='x' * 1000000)"]
            program = subprocess.Popen(command, stdout=subprocess.PIPE)
            program.stdout.peek()  # it is in mid-write from here on
            yield from ((number, "v" * (1 << 20)) for number in range(260))
            (draft,) = Path.cwd().parent.glob("draft-*")
            probe.note("in memory", draft.stat().st_size >> 20)
            hoard = []
            while not Path(f"{draft}.overflow").exists():
                hoard.append(b"x" * (1 << 20))
                time.sleep(0.005)  # slowly enough for the watchdog, which samples
            probe.until(lambda: not draft.stat().st_size)
            hoard.append(b"x" * ((680 - len(hoard)) << 20))
            assert len(program.stdout.read()) == 1000000
            yield from ((number, "v" * (1 << 20)) for number in range(40))
        def reducer(key, values):
            yield None, sum(map(len, values))
    """
    project.job(code, tasks={"maxAttempts": 1})
    project.run("--memory", "1Gi", "--workers", os.cpu_count()).ends()
    assert project.noted("in memory")[0] > 200
    assert sum(map(int, project.lines())) == 300 * MIB


@needs_memfd
def test_an_attempt_that_outruns_a_spill_is_killed_and_then_finds_room(project):
    project.inputs("x\n")
    code = """
        import os, probe, signal
        from pathlib import Path
        def mapper(path, line):
            yield from ((number, "v" * (1 << 20)) for number in range(260))
            (draft,) = Path.cwd().parent.glob("draft-*")
            probe.note("in memory", draft.is_symlink())
            if is_first := probe.first_time("map"):
                os.mkfifo(f"{draft}.overflow")  # The spill hangs on this, as on a slow disk.
            hoard = b"x" * (740 << 20)
            while is_first:
                signal.pause()
        def reducer(key, values):
            yield None, sum(map(len, values))
    """
    project.job(code, tasks={"maxAttempts": 2})
    run = project.run("--memory", "1Gi", "--workers", os.cpu_count())
    ((_, slot, _),) = wait_for(lambda: project.notes("in memory"))
    wait_for(lambda: slot not in [process.pid for process in project.processes("task")])
    (overflow,) = project.scratch.glob("*/draft-*.overflow")
    with overflow.open("rb") as disk:
        while disk.read(MIB):
            pass
    assert "limit of 1024 MiB" in run.ends().stderr
    assert [in_memory for in_memory, *_ in project.notes("in memory")] == [True, False]
    assert sum(map(int, project.lines())) == 260 * MIB


@pytest.mark.skipif(machine.cpus() < 2, reason="the worker needs two slots")
def test_no_signal_stops_a_slot_when_its_worker_nears_the_limit(project):
    project.inputs("write\n", "hoard\n")
    code = """
        import os, probe, signal, subprocess
        def mapper(path, line):
            if line == "write":
                reader = subprocess.Popen(["sh", "-c", READ], stdin=subprocess.PIPE)
                yield "written", os.write(reader.stdin.fileno(), bytes(1 << 20))
            elif probe.first_time("hoard"):
                probe.until(lambda: probe.allowed("in-mid-write"))
                hoard = b"x" * (400 << 20)
                signal.pause()
            else:
                probe.note("killed", "")
        READ = '''
            cd "$PROBES"; head -c 1 >/dev/null; touch in-mid-write
            until [ -e killed ]; do sleep 0.02; done; wc -c
        '''
    """
    project.job(code)
    assert "limit of 384 MiB" in project.run("--memory", "384Mi", "--workers", 1).ends().stderr
    assert project.lines() == [f"written\t{MIB}"]


def peak_memory(project, run):
    """Of any one worker with its slots, and with the blobs that it has in memory."""
    peak, workers = 0, []
    while run.process.poll() is None:
        workers = workers if len(workers) == 2 else project.processes("worker")
        for worker in workers:
            with suppress(psutil.Error, FileNotFoundError):
                files = Path(worker.cwd()).iterdir()
                blobs = sum(file.stat().st_size for file in files if file.is_symlink())
                resident = sum(p.memory_info().rss for p in [worker, *worker.children()])
                peak = max(peak, blobs + resident)
        with suppress(subprocess.TimeoutExpired):
            run.process.wait(0.05)
    return peak


@pytest.mark.timeout(300)
@pytest.mark.parametrize(("keys", "megabytes"), [(1, 1024), (10**9, 2560)], ids=["hot", "wide"])
def test_memory_stays_within_the_budget_whatever_the_shuffle(project, keys, megabytes):
    project.inputs(*(f"{n}\n" for n in range(8)))
    code = f"""
        def mapper(path, line):
            value = "v" * 1024
            for n in range(int(line), {megabytes} * 1024, 8):
                yield n % {keys}, value
        def reducer(key, values):
            mrkube.count("bytes", sum(map(len, values)))
        import mrkube
    """
    project.job(code, tasks={"maxAttempts": 1})
    run = project.run("--memory", "256Mi", "--workers", 2, "--partitions", 2)
    wait_for(lambda: len(project.processes("task")) == 2 and "status page" in run.stderr)
    project.separate_workers()
    assert 64 * MIB < peak_memory(project, run) <= 256 * MIB
    run.ends()
    assert project.report()["counters"]["bytes"] == megabytes * MIB


@pytest.mark.parametrize("sort_values", [False, True])
def test_large_values_from_many_maps_are_not_all_held_at_once(project, sort_values):
    project.inputs(*["x\n"] * 100)
    code = """
        def mapper(path, line):
            yield "key", path * (400 << 10)
        def reducer(key, values):
            yield key, sum(1 for _ in values)
    """
    step = {"mapper": "job:mapper", "reducer": "job:reducer", "sortValues": sort_values}
    project.job(code, step, tasks={"maxAttempts": 1})
    project.run("--memory", "256Mi", "--workers", 1).ends()
    assert project.lines() == ["key\t100"]


def test_what_a_large_pair_took_is_free_again_for_the_next_map(project):
    project.inputs("150\n", "0\n")
    code = """
        import mrkube, psutil
        def mapper(path, line):
            if line == "0":
                mrkube.count("resident", psutil.Process().memory_info().rss)
            yield line, bytes(int(line) << 20)
    """
    project.job(code, {"mapper": "job:mapper", "reducer": "first"}, output={"format": "frames"})
    project.run("--sequential").ends()
    assert 0 < project.report()["counters"]["resident"] < 150 * MIB


@pytest.mark.parametrize("how", ["--workers=1", "--sequential"])
def test_many_maps_leave_enough_descriptors(project, how):
    project.inputs("x\n" * 300)
    code = """
        def mapper(path, line):
            yield line, 1
        def reducer(key, values):
            files = [open(__file__) for _ in range(40)]
            yield key, sum(values)
    """
    project.job(code, input={"splitSize": 2}, tasks={"maxAttempts": 1})
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (90 + 12 * os.cpu_count(), limits[1]))
    try:
        run = project.run(how)
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    run.ends()
    assert project.lines() == ["x\t300"]


BULK = """
import os
def mapper(path, line):
    for n in range(int(os.environ["KILOBYTES"])):
        yield n, "v" * 1024
"""


def test_a_blob_that_fits_in_memory_needs_no_disk(project, small_disk):
    project.inputs("x\n")
    project.job(BULK, {"mapper": "job:mapper", "reducer": "identity", "partitions": 4})
    options = "--workers", os.cpu_count(), "--memory", "512Mi"  # a slot each, and 101 MiB of store
    project.run(*options, KILOBYTES="80000", TMPDIR=str(small_disk)).ends()
    assert len(project.lines()) == 80000


def test_an_attempt_that_is_killed_for_want_of_a_disk_to_spill_to_says_so(project, small_disk):
    project.inputs("x\n")
    code = """
        import signal
        def mapper(path, line):
            yield from ((number, "v" * (1 << 20)) for number in range(260))
            hoard = b"x" * (700 << 20)
            while True:
                signal.pause()
    """
    project.job(code, {"mapper": "job:mapper", "reducer": "first"}, tasks={"maxAttempts": 1})
    # With one CPU there is one slot, and no other worker to try the task.
    project.wrapper += "taskset", "--cpu-list", str(min(os.sched_getaffinity(0)))
    run = project.run("--memory", "1Gi", TMPDIR=str(small_disk))
    error = run.fails(1)
    assert "limit of 1024 MiB" in error and "scratch folder: [Errno 28]" in error


@pytest.mark.parametrize("full", ["output", "scratch"])
def test_a_full_disk_leaves_the_old_result_whole_and_the_next_run_free(project, small_disk, full):
    project.inputs("x\n")
    project.job(BULK, {"mapper": "job:mapper", "reducer": "identity", "partitions": 4})
    out = "disk/out" if full == "output" else "out"
    options = "-o", out, "--overwrite", "--memory", "128Mi"
    env = {"TMPDIR": str(small_disk)} if full == "scratch" else {}
    project.run(*options, KILOBYTES="10", **env).ends()
    before = project.parts(out), project.report(out)
    assert "No space left" in project.run(*options, KILOBYTES="20000", **env).fails(1)
    assert (project.parts(out), project.report(out)) == before
    os.utime(project.folder / "in/0.txt", (0, 0))
    project.run(*options, KILOBYTES="20", **env).ends()
    assert len(project.lines(out)) == 20
