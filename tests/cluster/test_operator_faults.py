"""The operator is away, or loses its watch. Jobs come to the same end."""

from datetime import datetime

import pytest

from mrkube.version import __version__
from tests.cluster.kind import OPERATOR, PROJECT, until
from tests.operator.refusals import manifest

pytestmark = pytest.mark.timeout(240)


@pytest.fixture
def install_elsewhere(kind):
    """Installs the operator without Helm, and in another namespace, until the test's end."""
    text = (PROJECT / "deploy/install.yaml").read_text()
    text = text.replace(f"mrkube:{__version__}", kind.operator_image())
    text = text.replace("mrkube-system", "elsewhere")
    with kind.operator_restored():
        yield lambda: kind.kubectl("apply", "--filename=-", stdin=text)
        kind.kubectl("delete", "--filename=-", "--ignore-not-found", "--wait=false", stdin=text)


def test_jobs_outlast_it_and_another_takes_them_over(kind, install_elsewhere, new_job, expected):
    job, late, waiting, doomed = map(new_job, ["carries-on", "late", "waiting", "deleted"])
    unheard = new_job("unheard")

    def admitted():
        [policy] = kind.get("networkpolicies", "--selector=mrkube.io/job=waiting")["items"]
        [operator] = policy["spec"]["ingress"][1]["from"]
        return operator["namespaceSelector"]["matchLabels"]["kubernetes.io/metadata.name"]

    kind.upgrade(allNamespaces=True)
    kind.await_new_operator()
    kind.kubectl("create", "namespace", "brief")
    kind.apply(manifest(), flags=("--namespace=brief",))
    waiting.spec["claimName"] = doomed.spec["claimName"] = "absent"
    late.spec["workers"] = 1
    late.hold()
    unheard.spec["podTemplate"] = {"spec": {"nodeSelector": {"admits": "unheard"}}}
    kind.apply(late.manifest, waiting.manifest, doomed.manifest, unheard.manifest)
    job.start_halfway()
    until("the late job to run", lambda: late.status().get("phase") == "Running")
    until("the others' pods", lambda: waiting.pods("coordinator") and doomed.pods("coordinator"))
    until("a job that has no node", lambda: unheard.status().get("reason") == "Unschedulable")
    until("pods in the namespace", lambda: kind.get("pods", "--namespace=brief")["items"])
    assert admitted() == "mrkube-system"

    kind.helm("uninstall", "mrkube")
    until("the operator to go", lambda: not kind.get("pods", OPERATOR[0])["items"])
    kind.kubectl("delete", "namespace/brief", "--wait=false")
    kind.kubectl("delete", "mrj", doomed.name, "--timeout=60s")
    job.release()
    kind.kubectl("label", "nodes", "--all", "--overwrite", "admits=unheard")
    # The only pods that knew the results go too. A job is cancelled, and two deadlines pass.
    for each in job, unheard:
        until("the result", (each.output / "_SUCCESS").exists)
        kind.kubectl("delete", "pod", each.pods("coordinator")[0]["metadata"]["name"])
    kind.kubectl("annotate", "mrj", unheard.name, "mrkube.io/cancel=true")
    assert unheard.status()["phase"] == "Pending"
    for each in job, late:
        each.change(activeDeadlineSeconds=1)
        assert each.status()["phase"] == "Running"
    until("the deleted job's children to go", lambda: not doomed.children())
    kind.kubectl("wait", "namespace/brief", "--for=delete", "--timeout=90s")

    install_elsewhere()
    assert job.result() == unheard.result() == expected
    kind.kubectl("label", "nodes", "--all", "admits-")
    written = datetime.fromisoformat(job.report()["timings"]["finished"]).replace(microsecond=0)
    assert datetime.fromisoformat(job.status()["completionTime"]) == written
    assert len(job.maps()) == 8
    assert late.wait()["reason"] == "DeadlineExceeded"
    until("the NetworkPolicy to follow", lambda: admitted() == "elsewhere")


def test_it_exits_when_its_watch_dies_and_says_what_is_missing(kind):
    def last_words():
        pods = kind.kubectl("get", "pods", OPERATOR[0], "--output=jsonpath={..terminated.message}")
        return "the CRD is missing" in pods

    with kind.operator_restored():
        kind.kubectl("rollout", "status", *OPERATOR, "--timeout=90s")
        kind.kubectl("delete", f"--filename={PROJECT}/charts/mrkube/crds")
        until("a restart that ends for lack of the CRD", last_words, 120)


def test_an_upgrade_to_a_mistyped_tag_leaves_the_old_operator(kind, job, expected):
    kind.upgrade(image={"repository": "localhost:1/absent"})
    try:
        until(
            "the new pod to fail", lambda: "ImagePull" in kind.kubectl("get", "pods", OPERATOR[0])
        )
        job.apply()
        assert job.result() == expected
    finally:
        kind.helm("rollback", "mrkube")
        kind.await_new_operator()
