"""What a job's pods may do, and who may talk to them."""

import grpc
import pytest

from mrkube.rpc.credentials import SERVER_NAME
from mrkube_operator.children import credentials_in
from tests.cluster.jobs import Job
from tests.cluster.kind import CommandFailed

PORTS = {"coordinator": 7070, "worker": 7071}


@pytest.fixture(scope="module")
def jobs(kind, books):
    """Two jobs that are held in their first maps."""
    jobs = Job(kind, "ours", books), Job(kind, "theirs", books)
    try:
        for job in jobs:
            job.hold()
            job.apply()
        for job in jobs:
            job.wait_until_held()
        yield jobs
    finally:
        for job in jobs:
            job.delete()


@pytest.mark.parametrize("namespace", ["default", "mrkube-system"])
def test_pods_run_where_the_restricted_level_is_enforced(kind, jobs, namespace):
    here = f"--namespace={namespace}"
    with pytest.raises(CommandFailed, match='violates PodSecurity "restricted'):
        kind.kubectl("run", "ordinary", here, "--image=none", "--dry-run=server")
    assert kind.get("pods", here, "--field-selector=status.phase=Running")["items"]


@pytest.mark.parametrize("role", PORTS)
def test_a_pod_has_no_api_token_no_root_and_no_compiler(kind, jobs, role):
    pod = jobs[0].pods(role)[0]
    assert not any("projected" in volume for volume in pod["spec"]["volumes"])

    look = "id -u; ls -d /var/run/secrets/*; command -v cc gcc; true"
    [user] = kind.kubectl("exec", pod["metadata"]["name"], "--", "sh", "-c", look).split()
    assert int(user) > 0


@pytest.mark.parametrize("role", PORTS)
def test_only_the_jobs_own_certificate_is_let_in(kind, jobs, role):
    """CVE-2023-48022: Ray ran code for anyone who could connect."""
    ours, theirs = (
        credentials_in(kind.get("secrets", f"--selector=mrkube.io/job={job.name}")["items"][0])
        for job in jobs
    )
    pod = jobs[0].pods(role)[0]["metadata"]["name"]

    def lets_in(certificate=None, key=None):
        # Every client trusts the server, so a refusal is the server's.
        tls = grpc.ssl_channel_credentials(ours.certificate, key, certificate)
        options = [("grpc.ssl_target_name_override", SERVER_NAME), ("grpc.enable_http_proxy", 0)]
        with (
            kind.forward(pod, PORTS[role]) as address,
            grpc.secure_channel(address, tls, options) as channel,
            pytest.raises(grpc.RpcError) as answer,
        ):
            channel.unary_unary("/mrkube.Nothing/Knock")(b"", timeout=10)
        # Only a client that got in can learn that there is no such method.
        outcomes = {grpc.StatusCode.UNIMPLEMENTED: True, grpc.StatusCode.UNAVAILABLE: False}
        return outcomes[answer.value.code()]

    assert not lets_in()
    assert not lets_in(*theirs)
    assert lets_in(*ours)


@pytest.mark.parametrize(("role", "may"), [("view", {"get"}), ("edit", {"get", "create"})])
def test_the_built_in_roles_cover_jobs(kind, role, may):
    rules = kind.get("clusterrole", role)["rules"]
    ours = [rule for rule in rules if "mapreducejobs" in rule["resources"]]
    assert {verb for rule in ours for verb in rule["verbs"]} & {"get", "create"} == may


def test_a_default_install_reads_no_secrets_outside_its_namespaces(kind):
    account = "--as=system:serviceaccount:mrkube-system:mrkube-operator"
    with pytest.raises(CommandFailed, match="Forbidden"):
        kind.get("secrets/any", "--namespace=kube-system", account)
