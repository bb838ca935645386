"""The operator is away, is upgraded, and has its requests fail. Jobs come to the same end."""

import json

import pytest

from tests.cluster.kind import OPERATOR, PROJECT, CommandFailed, until
from tests.operator.refusals import manifest

ACCOUNT = "--as=system:serviceaccount:mrkube-system:mrkube-operator"


def upgrade(kind, namespaces):
    values = f"--set-json=namespaces={json.dumps(namespaces)}"
    kind.helm("upgrade", "mrkube", PROJECT / "charts/mrkube", "--reuse-values", values)
    kind.kubectl("rollout", "status", *OPERATOR, "--timeout=90s")


def run_operator_as(kind, *command):
    patch = [
        {"op": "replace", "path": "/spec/template/spec/containers/0/command", "value": command}
    ]
    kind.kubectl("patch", *OPERATOR, "--type=json", "--patch", json.dumps(patch))


@pytest.mark.timeout(240)
def test_jobs_go_on_and_can_be_deleted_while_it_is_away(kind, new_job, expected):
    job, doomed = new_job("carries-on"), new_job("deleted")
    kind.kubectl("create", "namespace", "brief")
    kind.apply(manifest(), flags=("--namespace=brief",))
    doomed.spec["claimName"] = "absent"
    doomed.apply()
    job.start_halfway()
    until("pods of the other job", lambda: doomed.pods("coordinator"))
    until("pods in the namespace", lambda: kind.get("pods", "--namespace=brief")["items"])
    try:
        kind.kubectl("scale", *OPERATOR, "--replicas=0")
        until("the operator to go", lambda: not kind.get("pods", OPERATOR[0])["items"])
        kind.kubectl("delete", "namespace/brief", "--wait=false")
        doomed.delete()
        job.release()
        until("the result", (job.output / "_SUCCESS").exists)
        assert job.status()["phase"] == "Running"

        # The only pod that knew the result goes too.
        kind.kubectl("delete", "pod", job.pods("coordinator")[0]["metadata"]["name"])
        until("the deleted job's children to go", lambda: not doomed.children())
        kind.kubectl("wait", "namespace/brief", "--for=delete", "--timeout=90s")
    finally:
        kind.kubectl("scale", *OPERATOR, "--replicas=1")

    assert job.result() == expected
    assert len(job.maps()) == 8


@pytest.mark.timeout(300)
def test_an_upgrade_to_one_namespace_and_a_failure_of_every_request(kind, new_job, expected):
    """dask-kubernetes 975: one HTTP 429 left a job Running for ever."""
    old, new = new_job("before-upgrade"), new_job("after-upgrade")

    def pods():
        return {pod["metadata"]["uid"] for pod in old.pods("worker") + old.pods("coordinator")}

    old.start_halfway()
    before = pods()
    try:
        upgrade(kind, ["default"])
        with pytest.raises(CommandFailed, match="Forbidden"):
            kind.get("secrets/any", "--namespace=kube-system", ACCOUNT)
        run_operator_as(kind, "python", "-c", (PROJECT / "tests/cluster/unlucky.py").read_text())
        kind.kubectl("rollout", "status", *OPERATOR, "--timeout=90s")

        new.start_held()
        assert pods() == before
        for job in old, new:
            job.release()
        for job in old, new:
            assert job.result() == expected
            assert len(job.maps()) == 8
            until("the job's pods and all else to go", lambda job=job: not job.children())
        assert "too many requests" in kind.kubectl("logs", *OPERATOR)
    finally:
        run_operator_as(kind, "python", "-m", "mrkube_operator")
        upgrade(kind, [])
