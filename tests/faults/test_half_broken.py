"""Workers, services and storage that half work, with real processes and default settings."""

import errno
import os
import resource
import socket
from signal import SIGSTOP

import pytest

from mrkube import storage
from mrkube.storage.retrying import Retrier
from tests.faults.gated import FILES, Gated
from tests.project import wait_for

COUNT = {"mapper": "job:mapper", "reducer": "sum"}


def test_a_worker_that_cannot_write_to_its_scratch_space_is_named_and_fails_no_job(
    project, cluster
):
    code = "import probe\ndef mapper(path, line):\n probe.wait('go')\n yield line * 10_000, 1"
    project.inputs(*"abcdef")
    project.job(code, COUNT)
    sick = cluster.add_worker(MRKUBE_POD="worker-7", MRKUBE_NODE="node-2")
    for process in sick.process.pid, *(slot.pid for slot in project.processes("task")):
        resource.prlimit(process, resource.RLIMIT_FSIZE, (8192, 8192))
    cluster.add_worker()
    command = cluster.call("submit", "test.yaml", "--wait")
    wait_for(lambda: len(project.notes("at-go")) == 2)
    project.allow("go")
    said = command.ends().stderr
    assert "(pod worker-7 on node node-2) fails where others do not" in said
    assert "cannot use the scratch folder" in said
    assert project.lines() == [f"{letter * 10_000}\t1" for letter in "abcdef"]


def test_the_others_read_an_input_that_one_worker_cannot_see(project, cluster):
    hide = "import os\nfrom mrkube.storage import local_files\nif 'BLIND' in os.environ:\n"
    hide += " local_files.open = lambda *_, **__: open('/no/such/mount')\n"
    project.inputs(*"abcdef")
    project.job(f"{hide}def mapper(path, line): yield line, 1", COUNT)
    cluster.add_worker(BLIND="1")
    cluster.add_worker()
    assert "went away" in cluster.call("submit", "test.yaml", "--wait").ends().stderr
    assert project.lines() == [f"{letter}\t1" for letter in "abcdef"]


FAILS_WHERE_SICK = """
import os, probe

def mapper(path, line):
    probe.wait("go")
    if line == "bad" or "SICK" in os.environ and line in {lost!r}:
        {failure}
    yield line, 1
"""


@pytest.mark.parametrize(
    ("failure", "lost", "allowed"),
    [
        ("open('/no/such/model')", "abcdefghijklmno", 1),
        ("open('/no/such/model')", "aehl", 100),
        ("os.environ['MODEL']", "aehl", 100),
        ("int(line)", "abcdefghijklmno", 100),
        ("int(line)", "abcdefghijklmno", 1),
    ],
)
def test_a_sick_worker_costs_no_good_record(project, cluster, failure, lost, allowed):
    project.inputs("a\nb\nc\nd", "e\nf\ng\nbad", "h\ni\nj\nk", "l\nm\nn\no")
    code = FAILS_WHERE_SICK.format(failure=failure, lost=lost)
    project.job(code, COUNT, tasks={"maxBadRecords": allowed})
    cluster.add_worker(SICK="1")
    cluster.add_worker()
    command = cluster.call("submit", "test.yaml", "--wait")
    wait_for(lambda: len(project.notes("at-go")) >= 2)
    project.allow("go")
    command.ends()
    assert project.lines() == [f"{letter}\t1" for letter in "abcdefghijklmno"]
    assert len(project.report()["skipped"]) == 1


@pytest.mark.parametrize("error", ["ValueError", "RuntimeError"])
def test_a_bad_record_is_skipped_though_the_only_other_worker_never_gets_as_far(
    project, tmp_path, error
):
    link = str(tmp_path / "healthy")
    code = f"""
        import contextlib, os
        def mapper(path, line):
            with contextlib.suppress(FileExistsError):  # The first worker is the healthy one.
                os.symlink(str(os.getppid()), {link!r})
            is_sick = os.readlink({link!r}) != str(os.getppid())
            if is_sick or line == "bad":
                raise {error} if is_sick else RuntimeError
            yield line, 1
    """
    project.inputs("a\nb\nc\nbad")
    project.job(code, COUNT, tasks={"maxBadRecords": 1})
    project.run("--workers", "2").ends()
    assert project.lines() == ["a\t1", "b\t1", "c\t1"]


def test_a_task_that_spins_on_one_worker_is_done_by_another(project, cluster):
    code = "import os, probe\ndef mapper(path, line):\n probe.note('maps')\n"
    project.inputs("a")
    code += " while 'SICK' in os.environ: pass\n yield line, 1"
    project.job(code, COUNT, tasks={"timeoutSeconds": 2})
    cluster.add_worker(SICK="1")
    command = cluster.call("submit", "test.yaml", "--wait")
    wait_for(lambda: project.notes("maps"))
    cluster.add_worker()
    command.ends()
    assert project.lines() == ["a\t1"]


CLIENTS = {
    "socket": "import socket; socket.create_connection(('127.0.0.1', port))",
    "urllib": "import urllib.request as r; r.build_opener(r.ProxyHandler({})).open(url)",
    "requests": "import requests; s = requests.Session(); s.trust_env = False; s.get(url)",
    "httpx": "import httpx; httpx.get(url, trust_env=False)",
    "botocore": "import botocore.exceptions as e; raise e.ReadTimeoutError(endpoint_url=url)",
}


@pytest.mark.parametrize("client", CLIENTS)
def test_a_record_is_tried_again_later_and_never_skipped_for_a_service_that_is_away(
    project, client
):
    code = f"""
    import probe

    def mapper(path, line, *, port):
        url = f"http://127.0.0.1:{{port}}"
        if probe.first_time("away"):
            {CLIENTS[client]}
        yield line, 1
    """
    project.inputs("a")
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        project.job(code, args={"port": unheard.getsockname()[1]}, tasks={"maxBadRecords": 5})
        assert "trying again in 2 s" in project.run().ends().stderr
    assert (project.lines(), project.report()["skipped"]) == (["a\t1"], [])


def test_a_file_system_that_errs_for_a_while_is_waited_for(tmp_path, monkeypatch):
    folder, scandir, troubles = storage.folder_at(str(tmp_path)), os.scandir, []

    def stale(path):
        if len(troubles) < 3:
            raise OSError(errno.ESTALE, "Stale file handle")
        return scandir(path)

    monkeypatch.setattr(os, "scandir", stale)
    retrier = Retrier(60, sleep=lambda _: troubles.append(retrier.trouble))
    with retrier.applied():
        assert folder.list() == {}
        assert troubles == [f"waiting for {tmp_path}: Stale file handle"] * 3
        troubles.clear()
        retrier.give_up()
        with pytest.raises(OSError, match="Stale"):
            folder.list()
    assert retrier.trouble is None


STALE = """
import errno, os, pathlib, sys

flag = pathlib.Path(os.environ["PROBES"], "stale")

def once(event, arguments):
    is_check = event == "os.scandir" and str(arguments[0]).endswith("_mrkube")
    if is_check and "mrkube.coordinator" in sys.modules and flag.exists():
        flag.unlink()
        raise OSError(errno.ESTALE, "Stale file handle")

sys.addaudithook(once)
"""


def test_a_stale_handle_in_the_coordinator_fails_no_job(project):
    (site := project.folder / "site").mkdir()
    (site / "sitecustomize.py").write_text(STALE)
    project.inputs("a")
    project.job("import probe\ndef mapper(path, line): probe.wait('go'); yield line, 1", COUNT)
    run = project.run(PYTHONPATH=str(site))
    wait_for(lambda: project.notes("at-go"))
    coordinators = project.processes("coordinator")
    (stale := project.probes / "stale").touch()
    wait_for(lambda: not stale.exists())
    assert project.processes("coordinator") == coordinators
    project.allow("go")
    assert "failed" not in run.ends().stderr


STUCK = """
import itertools, mrkube, probe, re

def wait_a_while():
    while not probe.allowed("go"):
        {body}

def mapper(path, line):
    if line == "b":
        wait_a_while()
    yield line, 1

def reducer(key, values):
    wait_a_while()
    yield key, 1
"""


@pytest.mark.parametrize(
    ("body", "step", "place"),
    [
        ("pass", {"mapper": "job:mapper"}, "map 0 has been stuck at in/0.txt, line 2"),
        ("mrkube.count('polls')", {"mapper": "job:mapper"}, "stuck at in/0.txt, line 2"),
        ("pass", {"reducer": "job:reducer"}, "reduce 0 has been stuck at the key 'in/0.txt'"),
        ("mrkube.count('polls')", {"reducer": "job:reducer"}, "stuck at the key 'in/0.txt'"),
    ],
)
def test_a_task_that_finishes_no_record_is_shown_with_its_stack_and_goes_on(
    project, body, step, place
):
    project.inputs("a\nb\n")
    project.job(STUCK.format(body=body), step, tasks={"timeoutSeconds": 2})
    run = project.run()
    wait_for(lambda: "in wait_a_while" in run.stderr)
    assert place in run.stderr and 'File "job.py", line' in run.stderr
    project.allow("go")
    assert "failed" not in run.ends().stderr and project.lines()


def test_so_is_one_that_holds_the_gil_and_cancel_frees_the_queue(project, cluster):
    project.inputs("a\nb\n")
    code = STUCK.format(body="sum(itertools.repeat(0))")
    project.job(code, {"mapper": "job:mapper"}, tasks={"timeoutSeconds": 2})
    project.job("", {"reducer": "count"}, name="next", output={"path": "next"})
    cluster.add_worker()
    stuck, following = cluster.submit(), cluster.submit("next.yaml")
    waiting = cluster.call("status", stuck, "--wait")
    wait_for(lambda: "in wait_a_while" in waiting.stderr)
    cluster.call("cancel", stuck).ends()
    assert waiting.fails(1) == "the job was cancelled\n"
    cluster.call("status", following, "--wait").ends()


@pytest.mark.parametrize("where", ["local", "standing"])
def test_the_deadline_holds_wherever_a_job_runs(project, request, where):
    project.inputs("a\nb\n")
    project.job(STUCK.format(body="pass"), {"mapper": "job:mapper"}, activeDeadlineSeconds=2)
    if where == "standing":
        (cluster := request.getfixturevalue("cluster")).add_worker()
    command = project.run() if where == "local" else cluster.call("submit", "test.yaml", "--wait")
    assert "the job did not end within 2 s" in command.fails(1)


def test_a_stopped_coordinator_of_a_local_run_is_replaced(project):
    job = Gated(project, "reduce-2")
    run = project.run()
    job.journaled(parts=2)
    project.processes("coordinator")[0].send_signal(SIGSTOP)
    job.release()
    assert "resuming" in run.ends().stderr
    job.check_result()
    assert job.runs("maps").total() == FILES


def test_too_many_malformed_records_fail_the_job_with_no_second_attempt(project):
    code = "import probe\ndef mapper(path, line):\n probe.note('records')\n yield int(line), 1"
    project.inputs("x\ny\n1")
    project.job(code, COUNT, tasks={"maxBadRecords": 1}, input={"splitSize": "1Mi"})
    assert "maxBadRecords" in project.run("--workers", "1").fails(1)
    assert len(project.notes("records")) == 2
