"""Under a running job, the operator gets another image and other values, and then bad luck."""

import json
import re
from types import SimpleNamespace

import pytest

from tests.cluster.jobs import Job
from tests.cluster.kind import METRICS, OPERATOR, PROJECT, CommandFailed, until

pytestmark = pytest.mark.timeout(240)

ACCOUNT = "--as=system:serviceaccount:mrkube-system:mrkube-operator"
MONITORS = f"--filename={PROJECT}/tests/cluster/service-monitors.yaml"
VALUES = {
    "image": {"tag": "upgraded", "pullSecrets": ["for-the-operator"]},
    "namespaces": ["default", "deleted"],
    "jobs": {"image": "mrkube:for-jobs", "pullSecrets": ["for-jobs"]},
    "metrics": {"serviceMonitor": {"enabled": True, "labels": {"release": "prometheus"}}},
}


def pods(job):
    return job.pods("worker") + job.pods("coordinator")


def images(job):
    return {job.status()["image"], *(pod["spec"]["containers"][0]["image"] for pod in pods(job))}


def upgrade(kind):
    """As the manual has it."""
    chart = PROJECT / "charts/mrkube"
    kind.kubectl("apply", "--server-side", "--force-conflicts", f"--filename={chart}/crds")
    flags = "--reset-then-reuse-values", "--values=-"
    kind.helm("upgrade", "mrkube", chart, *flags, stdin=json.dumps(VALUES))


def delete_namespace(kind):
    """The operator's rights there would go with it in any case, but some seconds later."""
    kind.kubectl("delete", "rolebinding/mrkube-operator", "--namespace=deleted")
    kind.kubectl("delete", "namespace/deleted", "--wait=false")


def policy_of(job):
    [policy] = job.kind.get("networkpolicies", f"--selector=mrkube.io/job={job.name}")["items"]
    return policy


def make_unlucky(kind):
    command = ["python", "-c", (PROJECT / "tests/cluster/unlucky.py").read_text()]
    patch = {"op": "replace", "path": "/spec/template/spec/containers/0/command", "value": command}
    kind.kubectl("patch", *OPERATOR, "--type=json", "--patch", json.dumps([patch]))
    kind.await_new_operator()


@pytest.fixture(scope="module")
def jobs(kind, books):
    """`old` is halfway and `dormant` is suspended at the upgrade. The others start after it."""
    names = "old", "dormant", "new", "crashing"
    old, dormant, new, crashing = (Job(kind, name, books) for name in names)
    crashing.spec |= {"workers": 1, "env": [{"name": "PYTHONHOME", "value": "/nowhere"}]}
    dormant.spec |= {"suspend": True, "claimName": "absent"}
    dormant.apply()
    kind.kubectl("apply", MONITORS)
    image = kind.operator_image()
    kind.tag(image, "mrkube:upgraded", "mrkube:for-jobs")
    with kind.operator_restored():
        try:
            old.start_halfway()
            kind.kubectl("wait", "mrj/dormant", "--for=condition=Suspended")
            before = SimpleNamespace(image=image, pods=pods(old))
            kind.kubectl("create", "namespace", "deleted")
            upgrade(kind)
            delete_namespace(kind)
            make_unlucky(kind)
            crashing.apply()
            dormant.change(suspend=False)
            new.start_held()
            yield SimpleNamespace(
                old=old, dormant=dormant, new=new, crashing=crashing, before=before
            )
        finally:
            print(kind.kubectl("get", "mrj,pods", "--output=wide"))
            kind.delete_jobs(*names)
    kind.kubectl("delete", MONITORS)


@pytest.fixture(scope="module")
def stuck(kind, books, jobs):
    """A job that the operator's queue never gets over."""
    job = Job(kind, "fatal", books)
    job.apply()
    yield
    job.delete()


def test_old_jobs_keep_their_pods_and_their_image(jobs):
    now, before = (
        {pod["metadata"]["uid"] for pod in each} for each in (pods(jobs.old), jobs.before.pods)
    )
    assert now == before
    until("the resumed job's pods", lambda: len(pods(jobs.dormant)) == 2)
    assert images(jobs.old) == images(jobs.dormant) == {jobs.before.image}
    assert images(jobs.new) == {"mrkube:for-jobs"}


def test_pull_secrets_reach_the_pods(kind, jobs):
    [operator] = kind.get("pods", OPERATOR[0])["items"]
    assert operator["spec"]["imagePullSecrets"] == [{"name": "for-the-operator"}]
    secrets = [pod["spec"]["imagePullSecrets"] for pod in pods(jobs.new)]
    assert secrets == [[{"name": "for-jobs"}]] * 3


def test_it_has_no_right_outside_its_namespaces(kind, jobs):
    with pytest.raises(CommandFailed, match="Forbidden"):
        kind.get("secrets/any", "--namespace=kube-system", ACCOUNT)


def test_the_service_monitor_leads_to_metrics_of_errors_and_latency(kind, jobs):
    [monitor] = kind.get("servicemonitors", OPERATOR[0], "--selector=release=prometheus")["items"]
    labels = ",".join(map("=".join, monitor["spec"]["selector"]["matchLabels"].items()))
    [service] = kind.get("services", OPERATOR[0], f"--selector={labels}")["items"]
    [endpoint] = monitor["spec"]["endpoints"]
    assert f"/services/{service['metadata']['name']}:{endpoint['port']}/" in METRICS

    metrics = kind.kubectl("get", "--raw", METRICS)
    for name in "mrkube_reconcile_errors_total", "mrkube_reconcile_seconds_sum":
        assert float(re.search(rf"^{name} (.*)", metrics, re.MULTILINE)[1]) > 0
    assert "too many requests" in kind.kubectl("logs", *OPERATOR)


def test_a_deleted_namespace_does_not_stop_it(kind, jobs):
    # By itself, kopf gives up after nine tries.
    tenth = re.compile(r"attempt #10 failed; will retry: GET \S+/namespaces/deleted/.*Forbidden")
    until("a tenth try at a watch", lambda: tenth.search(kind.kubectl("logs", *OPERATOR)))
    [operator] = kind.get("pods", OPERATOR[0])["items"]
    assert operator["status"]["containerStatuses"][0]["restartCount"] == 0


def test_a_policy_is_restored_and_a_job_suspended_although_every_request_fails(kind, jobs):
    job, policy = jobs.dormant, policy_of(jobs.dormant)
    patch = json.dumps([{"op": "remove", "path": "/spec/ingress/1"}])
    kind.kubectl("patch", "netpol", policy["metadata"]["name"], "--type=json", "--patch", patch)
    until("the operator to let itself in", lambda: policy_of(job)["spec"] == policy["spec"])

    job.change(suspend=True)
    kind.kubectl("wait", "mrj/dormant", "--for=condition=Suspended", "--timeout=60s")
    assert pods(job) == []


def test_jobs_end_although_every_request_fails_and_another_job_is_stuck(jobs, stuck, expected):
    """dask-kubernetes 975: one HTTP 429 left a job Running for ever."""
    for job in jobs.old, jobs.new:
        job.release()
    for job in jobs.old, jobs.new:
        assert job.result() == expected
        assert len(job.maps()) == 8
        until("the job's pods and all else to go", lambda job=job: not job.children())


def test_crashes_count_and_a_job_expires_although_every_request_fails(kind, jobs):
    job = jobs.crashing
    assert job.wait(120)["reason"] == "KeepsRestarting"
    assert job.status()["coordinatorCrashes"] == 3
    told = {"Pending", "CoordinatorCrashed", "KeepsRestarting", "Failed"}
    until("an Event for each change", lambda: told <= dict(job.events()).keys())

    job.change(ttlSecondsAfterFinished=0)
    until("the job to go", lambda: "/crashing" not in kind.kubectl("get", "mrj", "-oname"))


def test_a_stuck_queue_fails_the_liveness_probe(kind, stuck):
    [operator] = kind.get("pods", OPERATOR[0])["items"]
    its_own = f"--field-selector=involvedObject.uid={operator['metadata']['uid']}"
    failure = "Liveness probe failed: HTTP probe failed with statuscode: 500"
    until("the kubelet's word", lambda: failure in kind.kubectl("get", "ev", OPERATOR[0], its_own))
