"""What a job and the operator cost in a cluster: `python -m benchmarks.cluster`.

It makes a kind cluster of its own, and deletes it afterwards.
"""

import argparse
import re
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from tests.cluster.kind import METRICS, OPERATOR, Kind, run, until

SUSPENDED_JOBS = 500
IDLE_SECONDS = 30
MIB = 1 << 20
CODE = """
def words(path, line):
    for word in line.split():
        yield word, 1
"""
# Of every process in the pod but this one, with shared pages divided among their users.
MEMORY = """
import os, psutil
others = [each for each in psutil.process_iter() if each.pid not in (1, os.getpid())]
print(sum(each.memory_full_info().pss for each in others))
"""


@contextmanager
def own_cluster():
    with tempfile.TemporaryDirectory() as folder:
        kind = Kind("mrkube-benchmark", Path(folder))
        try:
            kind.up()
            yield kind
        finally:
            kind.delete()


def job(name, **spec):
    spec = {
        "claimName": "data",
        "input": {"paths": ["tiny.txt"]},
        "files": {"job.py": CODE},
        "steps": [{"mapper": "job:words", "reducer": "sum"}],
        "output": {"path": f"out/{name}", "overwrite": True},
        **spec,
    }
    kind = {"apiVersion": "mrkube.io/v1alpha1", "kind": "MapReduceJob"}
    return {**kind, "metadata": {"name": name}, "spec": spec}


def clear(kind):
    kind.kubectl("delete", "--raw", "/apis/mrkube.io/v1alpha1/namespaces/default/mapreducejobs")
    until("the pods to go", lambda: not kind.get("pods")["items"], 120)


def apply_to_complete(kind):
    started = time.perf_counter()
    kind.apply(job("tiny"))
    kind.kubectl("wait", "mrj/tiny", "--for=condition=Complete", "--timeout=60s")
    seconds = time.perf_counter() - started
    clear(kind)
    return seconds


def idle_worker_memory(kind):
    """The job's one task sleeps, so one of its two workers has nothing to do."""
    sleeper = {"job.py": "import time\ndef words(path, line):\n    time.sleep(600)"}
    kind.apply(job("idle", files=sleeper, minWorkers=2))
    kind.kubectl("wait", "mrj/idle", "--for=jsonpath={.status.workers}=2", "--timeout=60s")
    workers = kind.kubectl("get", "pods", "--selector=mrkube.io/role=worker", "-oname").split()
    sizes = [int(kind.kubectl("exec", pod, "--", "python", "-c", MEMORY)) for pod in workers]
    clear(kind)
    return min(sizes) / MIB


def operator_metrics(kind):
    text = kind.kubectl("get", "--raw", METRICS)
    return {
        name: float(value) for name, value in re.findall(r"^(\w\S*) (\S+)$", text, re.MULTILINE)
    }


def many_suspended(kind):
    jobs = [job(f"many-{number}", suspend=True) for number in range(SUSPENDED_JOBS)]

    def all_have_a_status():
        suspended = 'mrkube_jobs{namespace="default",phase="Suspended"}'
        return operator_metrics(kind).get(suspended) == SUSPENDED_JOBS

    started = time.perf_counter()
    kind.apply(*jobs, flags=("--server-side",))
    applied = time.perf_counter() - started
    until("every status", all_have_a_status, 300)
    settled = time.perf_counter() - started
    assert all(each["status"]["phase"] == "Suspended" for each in kind.get("mrj")["items"])

    before = operator_metrics(kind)
    time.sleep(IDLE_SECONDS)
    after = operator_metrics(kind)
    cpu, looks = (
        after[name] - before[name]
        for name in ("process_cpu_seconds_total", "mrkube_reconcile_seconds_count")
    )
    peak = kind.kubectl("exec", *OPERATOR, "--", "grep", "VmHWM", "/proc/1/status").split()[1]
    clear(kind)
    return {
        f"Applying {SUSPENDED_JOBS} suspended jobs": f"{applied:.1f} s",
        "From its start until all have a status": f"{settled:.1f} s",
        "The operator's peak resident memory": f"{int(peak) / 1024:.0f} MiB",
        f"The operator's next {IDLE_SECONDS} s": f"{cpu:.2f} s of CPU, {looks:.0f} reconciles",
    }


def measure(kind, rounds):
    (kind.data / "tiny.txt").write_text("to be or not to be\n")
    seconds = [apply_to_complete(kind) for _ in range(rounds)]
    spread = f"{min(seconds):.1f} to {max(seconds):.1f}"
    size = int(run("docker", "image", "inspect", "--format={{.Size}}", "mrkube:dev"))
    return {
        "`kubectl apply` to `Complete`": f"{median(seconds):.1f} s ({spread})",
        "The image": f"{size / 1e6:.0f} MB",
        "An idle worker's memory": f"{idle_worker_memory(kind):.0f} MiB",
        **many_suspended(kind),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=9)
    rounds = parser.parse_args().rounds
    with own_cluster() as kind:
        figures = measure(kind, rounds)
    print("| What | Result |\n|---|---|")
    for what, result in figures.items():
        print(f"| {what} | {result} |")


if __name__ == "__main__":
    main()
