"""The API server restarts, or a node hangs. The commands that follow a job carry on."""

import re
import subprocess
from contextlib import contextmanager

import pytest

from tests.cluster.kind import CommandFailed, run, until
from tests.project import MRKUBE

pytestmark = pytest.mark.timeout(300)

# Lines come in bursts and on both streams, so their timestamps are not all in order.
CODE = """
import itertools, os, sys, time

def mapper(path, line, *, gate):
    for number in itertools.count():
        print("tick", number, file=sys.stderr if number % 2 else sys.stdout, flush=True)
        if number % 5 == 0:
            time.sleep(0.2)
        if os.path.exists(gate):
            break
    yield number, 1
"""


@pytest.fixture
def ticks(new_job, project):
    """A job for `submit`, which prints numbers until it is released."""
    job = new_job("ticks")
    (job.folder / "in").write_text("a\n")
    project.write("ticks.py", CODE)
    return job


def submit(mrkube, *options):
    job = "ticks.py", "ticks/in", "-o", "ticks/out", "--arg", "gate=/data/ticks/open/all"
    command = mrkube("submit", *job, "--claim", "data", "--workers", 1, *options)
    until("the job's name", lambda: command.stdout)
    return command


def numbers(command):
    return [int(number) for number in re.findall(r"\] tick (\d+)\n", command.stdout)]


def until_it_prints_more(command):
    before = len(numbers(command))
    until("more lines", lambda: len(numbers(command)) > before)


@contextmanager
def api_server_killed(kind):
    """Its kubelet is held, or it might be back before a command has looked again."""
    [pod] = kind.get("pods", "-n", "kube-system", "--selector=component=kube-apiserver")["items"]
    container = pod["status"]["containerStatuses"][0]["containerID"].rpartition("/")[2]
    on_node = "docker", "exec", pod["spec"]["nodeName"]
    kubelet = run(*on_node, "sh", "-c", "grep -lsx kubelet /proc/[0-9]*/comm; true").split("/")[2]
    run(*on_node, "sh", "-c", f"kill -STOP {kubelet}")
    try:
        run(*on_node, "ctr", "--namespace=k8s.io", "tasks", "kill", "--signal=KILL", container)
        yield
    finally:
        run(*on_node, "sh", "-c", f"kill -CONT {kubelet}")


def is_ready(kind):
    try:
        return kind.kubectl("get", "--raw=/readyz") == "ok"
    except CommandFailed:
        return False


@contextmanager
def paused(kind, node):
    """It begins at a heartbeat, so that the node is not found unready and its pods evicted."""

    def heartbeat():
        return kind.get("lease", "--namespace=kube-node-lease", node)["spec"]["renewTime"]

    def until_the_next_heartbeat():
        last = heartbeat()
        until("the node's heartbeat", lambda: heartbeat() != last)

    def takes_pods():
        found = kind.get("node", node)
        conditions = {each["type"]: each["status"] for each in found["status"]["conditions"]}
        return conditions["Ready"] == "True" and not found["spec"].get("taints")

    until_the_next_heartbeat()
    run("docker", "pause", node)
    try:
        yield
    finally:
        run("docker", "unpause", node)
        until_the_next_heartbeat()
        until("the node to take pods", takes_pods)


def test_commands_outlast_a_paused_node_and_a_restart_of_the_api_server(
    kind, ticks, mrkube, account
):
    # A starting API server lets the administrator in, and refuses everyone else.
    resources = "--resource=mapreducejobs,pods,pods/log,pods/portforward"
    user = "--kubeconfig", account("user", "--verb=get,list,create", resources)
    submitting = submit(mrkube, "--wait", *user)
    waiting = mrkube("status", "ticks", "--wait", *user)
    logs = mrkube("logs", "ticks", "--follow", *user)
    until("the first lines", lambda: numbers(logs), 100)
    until("the job to run", lambda: "maps 0/1" in submitting.stderr and waiting.stderr)
    ui = mrkube("ui", "ticks", *user)
    until("the page's address", lambda: ui.stdout)

    followers = submitting, waiting, logs, ui
    with api_server_killed(kind):
        until("word of it", lambda: all("waiting for the cluster" in f.stderr for f in followers))
    until("the API server", lambda: is_ready(kind), 120)
    until_it_prints_more(logs)

    [coordinator] = ticks.pods("coordinator")
    pod = coordinator["metadata"]["name"]
    with paused(kind, coordinator["spec"]["nodeName"]):
        once, late_ui = mrkube("logs", "ticks"), mrkube("ui", "ticks")
        until("word of the page", lambda: f"port-forward to {pod} failed" in late_ui.stderr)
        until("word of the log", lambda: f"waiting for the log of {pod}" in logs.stderr)
        assert f"cannot read the log of {pod}" in once.fails(2)
    ticks.release()

    for command in followers:
        assert command.ends().stderr.count("waiting for the cluster") == 1
    late_ui.ends()
    last = int((ticks.output / "mr-out-0").read_text().split()[0])
    assert sorted(numbers(logs)) == list(range(last + 1))
    assert logs.stdout.count("listening on") == logs.stdout.count(": succeeded\n") == 1
    assert "Traceback" not in logs.stdout + logs.stderr + ui.stderr + late_ui.stderr


def test_they_end_if_the_job_is_deleted_or_nobody_reads(kind, ticks, mrkube):
    submitting, logs = submit(mrkube, "--wait"), mrkube("logs", "ticks", "--follow")
    kubeconfig = f"--kubeconfig={kind.folder / 'kubeconfig'}"
    pipeline = f"{MRKUBE} logs ticks --follow {kubeconfig} | head -1"
    done = subprocess.run(pipeline, shell=True, capture_output=True, text=True)
    assert done.stdout.startswith("[ticks-") and done.stderr == ""

    until("the first lines", lambda: numbers(logs))
    ticks.delete()
    for command in submitting, logs:
        assert command.fails(2) == "the job ticks was deleted\n"
        assert "waiting for the cluster" not in command.stderr
