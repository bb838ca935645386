"""From `kubectl apply` to Complete, and what is left afterwards."""

import random
import re
import shutil

from mrkube.version import __version__
from tests.cluster.jobs import parts_in, run_locally
from tests.cluster.kind import METRICS, ON_CONTROL_PLANE, PROJECT, run, until
from tests.wheels import write_wheel

OWN_IMAGE = """
FROM mrkube:dev
USER root
RUN cd "$(python -c 'import mrkube; print(*mrkube.__path__)')" \\
    && echo '__version__ = "0.0.1"' >version.py && echo 'TEXT = "own"' >../own.py
USER 65532:65532
"""
NEEDS_ALL_THREE = """
import greeting, mit, mrkube, own
def mapper(path, contents):
    mrkube.count(f"{greeting.TEXT} {own.TEXT} {open('/extra/a').read()}")
    return mit.wc_map(path, contents)
"""


def test_workers_on_two_nodes_write_the_local_runs_bytes(new_job, reference, tmp_path):
    job = new_job("eight-books", reference / "mit/books")
    held = job.start_held()
    job.release()

    assert job.result() == run_locally(reference / "mit/books", tmp_path)
    lines = b"".join(parts_in(job.output).values()).splitlines()
    assert sorted(lines) == (reference / "mit/expected/wc.txt").read_bytes().splitlines()
    # Either worker's reduces needed the map that the other one was held in.
    [step] = job.report()["steps"]
    assert step["bytesFromPeers"] > 0
    assert all(worker.startswith(tuple(m.pod for m in held)) for worker in step["workers"])


def test_progress_is_shown_and_a_finished_job_leaves_nothing_even_with_sidecars(kind, job, mrkube):
    """spark-operator 841: a sidecar hid the job's end."""

    def row():
        header, values = kind.kubectl("get", "mrj", job.name).splitlines()
        assert header.split() == [
            "NAME",
            "PHASE",
            "STEP",
            "MAPS",
            "REDUCES",
            "PROGRESS",
            "WORKERS",
            "REASON",
            "AGE",
        ]
        return re.split("  +", values)[1:-1]

    job.add_sidecar()
    job.start_halfway()
    until("an estimate", lambda: "left" in job.status().get("progress", ""))
    *tasks, estimate, workers = row()
    assert (tasks, workers) == (["Running", "1/1", "2/8", "0/10"], "2")
    assert re.fullmatch(r"\d\d%, about \d+ (s|min) left", estimate)
    assert "mapper gated:mapper" in mrkube("status", job.name, "--profile").ends().stdout
    metrics = kind.kubectl("get", "--raw", METRICS)
    labels = f'{{kind="map",name="{job.name}",namespace="default"}}'
    assert f"mrkube_job_tasks_done{labels} 2.0" in metrics
    assert f"mrkube_job_tasks{labels} 8.0" in metrics
    assert 'mrkube_jobs{namespace="default",phase="Running"} 1.0' in metrics
    assert 'mrkube_slots{namespace="default"} 2.0' in metrics
    scale = kind.get("mrj", job.name, "--subresource=scale")["status"]
    selected = kind.kubectl("get", "pods", "--selector", scale["selector"], "-oname").split()
    assert selected == [f"pod/{pod['metadata']['name']}" for pod in job.pods("worker")]
    assert any(child.startswith("networkpolicy") for child in job.children())

    job.release()
    job.result()
    assert row() == ["Succeeded", "1/1", "8/8", "10/10", "0"]
    until("the job's pods and all else to go", lambda: not job.children(), 40)
    assert {file.name for file in job.output.iterdir()} == {
        "_SUCCESS",
        "_report.html",
        *parts_in(job.output),
    }
    assert {reason for reason, _ in job.events()} >= {"Pending", "Running", "Succeeded"}

    job.change(ttlSecondsAfterFinished=1)
    kind.kubectl("wait", f"mrj/{job.name}", "--for=delete")
    assert (job.output / "_SUCCESS").exists()


def test_suspending_resizing_and_a_refused_change_repeat_no_finished_map(kind, job, expected):
    def workers():
        return [pod["spec"]["containers"][0]["resources"]["limits"] for pod in job.pods("worker")]

    finished = job.start_halfway()
    job.change(suspend=True)
    kind.kubectl("wait", f"mrj/{job.name}", "--for=condition=Suspended", "--timeout=60s")
    assert job.pods("worker") + job.pods("coordinator") == []
    assert (job.status()["phase"], job.status()["maps"]) == ("Suspended", "2/8")

    job.change(suspend=False)
    until("two workers to be back in maps", lambda: len(job.maps()) >= 6)
    kind.kubectl("scale", f"mrj/{job.name}", "--current-replicas=2", "--replicas=3")
    until("a third worker", lambda: job.status()["workers"] == 3)
    # Only the Deployment's validation knows that such a request needs a limit.
    job.change(resources={"requests": {"example.com/gpu": 1}})
    until("the refusal", lambda: job.status().get("reason") == "Refused")
    assert "Limit must be set" in job.status()["message"]
    assert (job.status()["phase"], len(workers())) == ("Running", 3)
    smaller = {"requests": {"example.com/gpu": None}, "limits": {"memory": "512Mi"}}
    job.change(workers=1, resources=smaller)
    until("one smaller worker", lambda: workers() == [{"memory": "512Mi"}])
    job.release()

    assert job.result() == expected
    assert job.attempts_like(finished) == 2


def test_an_own_image_with_requirements_and_a_template(kind, job, expected, tmp_path):
    (tmp_path / "Dockerfile").write_text(OWN_IMAGE)
    run("docker", "build", "--tag=mrkube-own:test", tmp_path)
    kind.load("mrkube-own:test")
    write_wheel(job.folder / "wheels", "greeting", "TEXT = 'hello'")
    name = {"metadata": {"name": job.name}, "apiVersion": "v1"}
    kind.apply(name | {"kind": "ServiceAccount"}, name | {"kind": "ConfigMap", "data": {"a": "b"}})

    job.spec["files"]["job.py"] = NEEDS_ALL_THREE
    job.spec["steps"][0]["mapper"] = "job:mapper"
    workers = {
        "serviceAccountName": job.name,
        "volumes": [{"name": "extra", "configMap": {"name": job.name}}],
        "containers": [
            {"name": "worker", "volumeMounts": [{"name": "extra", "mountPath": "/extra"}]}
        ],
    }
    job.spec |= {
        "image": "mrkube-own:test",
        "workers": 1,
        "requirements": ["--no-index", f"--find-links={job.name}/wheels", "greeting"],
        "podTemplate": {"metadata": {"labels": {"team": "a"}}, "spec": ON_CONTROL_PLANE | workers},
        "coordinatorPodTemplate": {"spec": ON_CONTROL_PLANE},
    }
    job.apply()
    [worker] = until("a worker", lambda: job.pods("worker"))

    assert job.result() == expected
    assert worker["metadata"]["labels"]["team"] == "a"
    assert worker["spec"]["serviceAccountName"] == job.name
    assert job.status()["counters"]["hello own b"] == 8
    [warning] = job.status()["warnings"]
    assert "the image has mrkube 0.0.1" in warning
    until("the warning as an Event", lambda: ("JobWarning", warning) in job.events())


def test_a_running_job_is_deleted_and_applied_again(job, expected):
    """dask-kubernetes 829: the old job's objects collided with the new one's."""
    job.start_halfway()
    old_children = set(job.children())
    job.delete()
    job.apply()
    until("the old job's children to go", lambda: old_children.isdisjoint(job.children()))
    job.release()

    assert job.result() == expected


def test_the_longest_name_and_files_that_outgrow_a_secret(new_job, expected):
    """kuberay 3980: a 48-character name hung the job."""
    job = new_job("9." + "long-" * 12 + "x")
    assert len(job.name) == 63
    chance = random.Random(0)
    table = "".join(f'"{chance.getrandbits(32):x}"\n' for _ in range(100_000))
    assert len(table) > 1 << 20
    job.spec["files"] |= {
        "$(odd) 'name'/täble.txt": table,
        "check.py": "from mit import wc_map\n"
        f"""assert len(open("$(odd) 'name'/täble.txt").read()) == {len(table)}\n""",
    }
    job.spec["steps"][0]["mapper"] = "check:wc_map"
    job.apply("--server-side")

    assert job.result() == expected


def test_a_job_starts_with_its_first_worker_and_says_why_there_is_no_other(job, expected):
    others = {"matchLabels": {"mrkube.io/job": job.name, "mrkube.io/role": "worker"}}
    apart = {"labelSelector": others, "topologyKey": "kubernetes.io/hostname"}
    affinity = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [apart]}}
    job.spec |= {
        "workers": 3,
        "podTemplate": {"spec": {"affinity": affinity}},
        "coordinatorPodTemplate": {},
    }
    job.start_held()
    until("the reason", lambda: job.status().get("reason") == "Unschedulable")
    job.release()

    assert job.result() == expected
    assert "message" not in job.status()


def test_the_nightly_example(kind):
    (logs := kind.data / "logs").mkdir(exist_ok=True)
    (logs / "a").write_text("night night\n")
    example = (PROJECT / "deploy/nightly.yaml").read_text()
    example = example.replace(f"mrkube:{__version__}", kind.operator_image())
    # At its time of night, the schedule would start a second job.
    example = example.replace("  schedule:", "  suspend: true\n  schedule:")
    kind.kubectl("apply", "--filename=-", stdin=example)
    try:
        kind.kubectl("create", "job", "tonight", "--from=cronjob/nightly")
        kind.kubectl("wait", "job/tonight", "--for=condition=Complete", "--timeout=60s")
        [name] = [job for job in kind.kubectl("get", "mrj", "-oname").split() if "/nightly-" in job]
        kind.kubectl("wait", name, "--for=condition=Complete", "--timeout=60s")
        kind.kubectl("delete", name)
    finally:
        kind.kubectl("delete", "--filename=-", stdin=example)

    output = kind.data / "out/nightly" / name.partition("/nightly-")[2]
    assert b"".join(parts_in(output).values()) == b"night\t2\n"
    assert list(kind.data.glob("cache/nightly/*/index"))
    for folder in output, logs, kind.data / "cache":
        shutil.rmtree(folder)
