"""Jobs that cannot start or cannot finish say why. They run side by side, and hold up no other."""

import pytest

from tests.cluster.jobs import SIDECAR, Job, parts_in
from tests.cluster.kind import until

pytestmark = pytest.mark.timeout(240)

FAULTY = """
import mit, os
def numbers(path, text):
    yield from ((number, 1) for number in range(100))
def divide(key, values):
    print("dividing", key)
    yield key, 1 / (key - 99)
def hoard(path, text):
    kept = []
    while True:
        kept.append(os.urandom(1 << 20))
def hoard_unseen(path, text):
    # No process has these pages, so the worker cannot step in before the kernel does.
    file = os.memfd_create("hoard")
    while True:
        os.write(file, bytes(1 << 20))
"""


def step(**fields):
    return {"steps": [fields]}


def pod(**spec):
    return {"podTemplate": {"spec": spec}}


# The change to a sound job, the reasons that it may get, and words of the message.
WAITING = {
    # kuberay 2387: a bad image never reached the job's status.
    "bad-image": (
        {"image": "localhost:1/absent:1"},
        ("ErrImagePull", "ImagePullBackOff"),
        "absent:1",
    ),
    "too-big": ({"resources": {"requests": {"cpu": 1000}}}, ("Unschedulable",), "Insufficient cpu"),
    "no-claim": ({"claimName": "absent"}, ("Unschedulable",), '"absent" not found'),
    "no-secret": (
        {"envFrom": [{"secretRef": {"name": "absent"}}]},
        ("CreateContainerConfigError",),
        'secret "absent" not found',
    ),
    "no-volume": (
        pod(
            volumes=[{"name": "scratch", "configMap": {"name": "absent"}}],
        ),
        ("FailedMount",),
        'configmap "absent" not found',
    ),
    "no-account": (
        {"coordinatorPodTemplate": {"spec": {"serviceAccountName": "absent"}}},
        ("FailedCreate",),
        'serviceaccount "absent" not found',
    ),
    "over-quota": (
        pod(priorityClassName="rationed"),
        ("Queued",),
        "exceeded quota: rationed",
    ),
}

# The change to a sound job, its reason, and words of the condition's message.
FAILING = {
    "no-input": ({"input": {"paths": ["nowhere/*.txt"]}}, "InputNotFound", ["nowhere/*.txt"]),
    "no-function": (step(mapper="mit:absent"), "FunctionNotFound", ["absent"]),
    "undecodable": ({}, "BadRecord", ["latin.txt", "encoding"]),
    "unwritable": ({}, "StorageError", ["unwritable/out", "Permission denied"]),
    "no-package": (
        {"requirements": ["--no-index", "absent"]},
        "InstallFailed",
        ["No matching distribution found for absent"],
    ),
    "raises": (
        step(mapper="faulty:numbers", reducer="faulty:divide"),
        "UserCodeError",
        ["ZeroDivisionError", "99", "yield key, 1 / (key - 99)"],
    ),
    # spark-operator 781: out-of-memory kills were hard to see.
    "hoards": (
        step(mapper="faulty:hoard")
        | {"resources": {"requests": {"cpu": "100m", "memory": "256Mi"}}},
        "OutOfMemory",
        ["map", "limit of 256"],
    ),
    "cannot-start": (
        {"env": [{"name": "PYTHONHOME", "value": "/nowhere"}]},
        "KeepsRestarting",
        ["Fatal Python error"],
    ),
}

KILLED = step(mapper="faulty:hoard_unseen") | {
    "input": {"paths": ["killed/books/0.txt"], "format": "file"},
    "resources": {"requests": {"cpu": "100m", "memory": "128Mi"}},
}


def freeze_coordinator(job):
    """A sidecar stops it, as soon as both have started."""
    command = ["sh", "-c", "kill -STOP -1; exec sleep infinity"]
    sidecar = SIDECAR | {"image": job.kind.operator_image(), "command": command}
    containers = [*job.spec["podTemplate"]["spec"]["containers"], sidecar]
    job.spec["coordinatorPodTemplate"] = {"spec": {"containers": containers}}
    job.hold()


def prepared(kind, books, cases):
    jobs = {name: Job(kind, name, books) for name in cases}
    for name, job in jobs.items():
        job.spec["files"]["faulty.py"] = FAULTY
        job.spec |= {
            "workers": 1,
            "tasks": {"maxAttempts": 1},
            "resources": {"requests": {"cpu": "50m"}},
        }
        # Or they would not all fit on two cores.
        small = {"name": "coordinator", "resources": {"requests": {"cpu": "50m"}}}
        job.spec |= pod(containers=[small]) | cases[name][0]
    return jobs


@pytest.fixture(scope="module")
def jobs(kind, books):
    jobs = prepared(
        kind, books, {"killed": [KILLED], "frozen": [{}]} | WAITING | FAILING | {"sound": [{}]}
    )
    (jobs["undecodable"].folder / "books/latin.txt").write_bytes("café".encode("latin-1"))
    jobs["unwritable"].folder.chmod(0o555)
    freeze_coordinator(jobs["frozen"])
    with kind.quota("rationed", pods=0):
        kind.apply(*(job.manifest for job in jobs.values()))
        with kind.watching("mrj/killed", "{.status.phase}/{.status.reason}") as history:
            jobs["killed"].history = history
            yield jobs
        print(kind.kubectl("get", "mrj,pods", "--output=wide"))
        jobs["unwritable"].folder.chmod(0o777)
        kind.delete_jobs(*jobs)


@pytest.mark.parametrize("name", WAITING)
def test_a_job_says_what_it_waits_for(kind, jobs, name):
    job, (_, reasons, words) = jobs[name], WAITING[name]

    def explained():
        row = kind.kubectl("get", "mrj", name, "--output=wide", "--no-headers")
        return words in row and any(reason in row.split() for reason in reasons)

    until(f"{words} in kubectl get", explained, 120)
    until("an Event", lambda: any(reason in reasons for reason, _ in job.events()))
    assert job.status()["phase"] in ("Pending", "Running")


@pytest.mark.parametrize("name", FAILING)
def test_a_job_says_why_it_failed_and_leaves_nothing(jobs, name):
    job, (_, reason, words) = jobs[name], FAILING[name]
    condition = job.wait(180)

    assert (condition["type"], condition["reason"]) == ("Failed", reason), condition["message"]
    assert [word for word in words if word not in condition["message"]] == [], condition["message"]
    assert (job.status()["phase"], job.status()["reason"]) == ("Failed", reason)
    assert not parts_in(job.output)
    until("an Event", lambda: reason in dict(job.events()))
    until("the job's pods and all else to go", lambda: not job.children())


def test_a_deadline_ends_the_wait_and_keeps_its_cause(jobs):
    job = jobs["no-claim"]
    until("the reason", lambda: job.status().get("reason") == "Unschedulable", 120)
    job.change(activeDeadlineSeconds=1)

    condition = job.wait()
    assert (condition["type"], condition["reason"]) == ("Failed", "DeadlineExceeded")
    assert '"absent" not found' in condition["message"]
    until("the job's pods and all else to go", lambda: not job.children())


def test_a_failed_attempts_output_outlasts_the_pods(jobs):
    """kuberay 1047: the logs died with the head pod."""
    job = jobs["raises"]
    job.wait(180)
    until("the job's pods to go", lambda: not job.children())
    assert "dividing 99" in job.status()["lastOutput"]


def test_a_sound_job_among_them_succeeds_and_its_result_is_kept(jobs, expected):
    job = jobs["sound"]
    assert job.result(180) == expected
    report = job.report()
    job.delete()
    job.apply()

    condition = job.wait()
    assert (condition["type"], condition["reason"]) == ("Failed", "OutputExists")
    assert "overwrite" in condition["message"]
    assert (parts_in(job.output), job.report()) == (expected, report)


def test_a_silent_coordinator_is_told_of_until_it_answers(kind, jobs, expected):
    job = jobs["frozen"]
    until("the reason", lambda: job.status().get("reason") == "CoordinatorSilent", 120)
    pod = job.pods("coordinator")[0]["metadata"]["name"]
    kind.kubectl("exec", pod, "--container=a-sidecar", "--", "sh", "-c", "kill -CONT -1")
    until("the reason to go", lambda: "reason" not in job.status())
    job.release()

    assert job.result() == expected


def test_the_kernels_kill_is_explained_with_the_task_and_the_limit(jobs):
    job = jobs["killed"]
    condition = job.wait(200)
    assert (condition["type"], condition["reason"]) == ("Failed", "OutOfMemory"), condition

    history = job.history()
    assert "Running/OutOfMemory" in history
    # The reason stays while the worker is up again.
    assert "Running/" not in history[history.index("Running/OutOfMemory") :], history
    warnings = [message for reason, message in job.events() if reason == "OutOfMemory"]
    for message in condition["message"], *warnings:
        assert "killed at the memory limit of 128Mi; step 1, map 0 was running" in message
