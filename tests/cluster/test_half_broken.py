"""A job with a sick worker or a stuck task says so, and `mrkube cancel` ends any job."""

import pytest

from tests.cluster.kind import OPERATOR, run, until

SPINS = """
def spin():
    while True:
        pass

def mapper(path, contents):
    yield spin(), 1
"""


@pytest.fixture
def small_disk(kind, job):
    """Each worker has its scratch space on its node, and this node has 64 KiB for it."""
    sick, healthy = f"{kind.name}-worker", f"{kind.name}-worker2"
    for node in sick, healthy:
        (job.folder / node).mkdir()
        (job.folder / node).chmod(0o777)
    mount = {"name": "mrkube-data", "mountPath": "/scratch", "subPathExpr": f"{job.name}/$(NODE)"}
    job.spec["podTemplate"] = {
        "spec": {"containers": [{"name": "worker", "volumeMounts": [mount]}]}
    }
    disk = f"/data/{job.name}/{sick}"
    run("docker", "exec", sick, "mount", "--types=tmpfs", "--options=size=64k", "tmpfs", disk)
    yield sick
    run("docker", "exec", sick, "umount", "--lazy", disk)


def test_a_worker_with_a_full_disk_is_named(job, small_disk, expected):
    job.spec["resources"]["limits"] = {"memory": "192Mi"}  # It leaves none for buckets.
    maps = {started.node: started for started in job.start_held()}
    job.release(maps[small_disk].book)
    until("the sick worker's failure", lambda: "No space left" in str(job.status()))
    for number in range(7):  # The eighth book keeps the job from ending.
        job.release(f"{number}.txt")
    until("its exclusion", lambda: job.status().get("reason") == "WorkerExcluded")
    complaint = job.status()["message"]
    assert f"(pod {maps[small_disk].pod} on node {small_disk}) fails where others" in complaint
    job.release()

    assert job.result() == expected
    assert "No space left on device" in dict(job.events())["WorkerExcluded"]


def test_a_stalled_task_shows_its_record_and_stack_until_cancelled(kind, job, mrkube):
    job.spec["files"]["spins.py"] = SPINS
    job.spec["steps"][0]["mapper"] = "spins:mapper"
    job.spec |= {"workers": 1, "tasks": {"timeoutSeconds": 2}}
    job.apply()
    waiting = mrkube("status", job.name, "--wait")
    until("the stall", lambda: job.status().get("reason") == "Stalled")
    record = f"has been stuck at {job.name}/books/"
    assert record in job.status()["message"]
    for said in kind.kubectl("describe", "mrj", job.name), mrkube("status", job.name).ends().stdout:
        assert record in said and 'File "spins.py", line' in said and "in spin\n" in said

    assert mrkube("cancel", job.name).ends().stderr == f"{job.name}: cancelled\n"
    assert waiting.fails(1) == "the job was cancelled\n"
    assert waiting.stderr.count("Stalled: ") == waiting.stderr.count("in spin\n") == 1
    until("the pods to go", lambda: not job.children())


def test_jobs_that_do_not_run_are_cancelled_too_once_there_is_an_operator(kind, new_job, mrkube):
    pending, suspended, unheard = jobs = [new_job(n) for n in ("pending", "suspended", "unheard")]
    pending.spec["claimName"] = "absent"
    suspended.spec["suspend"] = True
    kind.apply(pending.manifest, suspended.manifest)
    until("the pods", lambda: pending.pods("coordinator"))
    until("the suspension", lambda: suspended.status().get("phase") == "Suspended")
    for command in [mrkube("cancel", job.name) for job in (pending, suspended)]:
        assert command.ends().stderr.endswith(": cancelled\n")

    kind.kubectl("scale", *OPERATOR, "--replicas=0")
    try:
        until("the operator to go", lambda: not kind.get("pods", OPERATOR[0])["items"])
        unheard.apply()
        assert "no operator has ended unheard" in mrkube("cancel", "unheard").fails(2)
    finally:
        kind.kubectl("scale", *OPERATOR, "--replicas=1")
    for job in jobs:
        assert job.wait()["reason"] == "Cancelled"
    until("the children to go", lambda: not pending.children() + suspended.children())
