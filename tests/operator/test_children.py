import gzip
import json
import re
from base64 import b64decode

import pytest

from mrkube.pods.installation import Installation
from mrkube.spec import validate
from mrkube_operator import children, pods
from mrkube_operator.admission import admit
from mrkube_operator.children import JOB_SECRET, credentials_in
from mrkube_operator.owner import Owner, Role
from tests.operator.refusals import manifest

OPERATOR = {"podSelector": {"matchLabels": {"app": "operator"}}}
INSTALLATION = Installation("mrkube:1", (), {"securityContext": {"fsGroup": 7}}, OPERATOR)


def blueprint(name="count", uid="1234", **fields):
    spec = admit(manifest(name, **fields))
    return pods.Blueprint(Owner("default", name, uid), spec, "mrkube:1", INSTALLATION, {})


def worker_of(job, pool=0):
    return pods.worker(job, job.spec.pools[pool])


def resizing(deployment, job, replicas):
    return children.resizing(deployment, job, job.spec.pools[0], replicas)


CHILDREN = children.of(blueprint())


@pytest.mark.parametrize("name", ["a", "9", "a.b", "x" * 63, "9" * 63, "x" * 29 + "-y"])
def test_any_name_gives_names_that_suit_a_service_and_a_host(name):
    owner = blueprint(name).owner
    worker_pod = f"{owner.child_name(Role.WORKER)}-0123456789-abcde"
    for child in worker_pod, *(child.name(owner) for child in CHILDREN):
        assert re.fullmatch("[a-z][-a-z0-9]{0,61}[a-z0-9]", child)


def test_namesakes_share_no_child():
    old, new = blueprint(uid="1").owner, blueprint(uid="2").owner
    assert all(child.name(old) != child.name(new) for child in CHILDREN)
    assert old.selector(Role.WORKER) != new.selector(Role.WORKER)


def test_every_child_goes_with_its_job():
    for child in CHILDREN:
        [reference] = child.build(blueprint())["metadata"]["ownerReferences"]
        assert (reference["kind"], reference["uid"]) == ("MapReduceJob", "1234")


def test_the_coordinator_gets_the_work_and_the_image_but_not_the_pods_fields():
    job = blueprint(
        workers=9,
        podTemplate={"spec": {"nodeName": "a"}},
        env=[{"name": "A", "value": "b"}],
        files={"é.py": "'\"$(x)\n"},
    )
    packed = JOB_SECRET.build(job)["data"][pods.MANIFEST_FILE]
    spec = validate(json.loads(gzip.decompress(b64decode(packed)))).spec

    assert (spec.files, spec.steps, spec.image) == (job.spec.files, job.spec.steps, "mrkube:1")
    assert spec.env == job.spec.env
    assert spec.workers == 9
    assert "pod_template" not in spec.model_fields_set


def test_no_two_secrets_have_the_same_key():
    first, second = (credentials_in(JOB_SECRET.build(blueprint())) for _ in range(2))
    assert first.key != second.key


@pytest.mark.parametrize(
    ("given", "requests", "limits", "cpus", "memory"),
    [
        ({}, {"cpu": 1, "memory": "1Gi"}, {"memory": "1Gi"}, 1, 1 << 30),
        (
            {"requests": {"cpu": "100m", "memory": "2Gi"}},
            {"cpu": "100m", "memory": "2Gi"},
            {"memory": "2Gi"},
            1,
            2 << 30,
        ),
        (
            {"limits": {"cpu": "2500m", "memory": "128Mi"}},
            {"cpu": "2500m", "memory": "128Mi"},
            {"cpu": "2500m", "memory": "128Mi"},
            3,
            128 << 20,
        ),
        (
            {"requests": {"cpu": 1, "memory": "1G"}, "limits": {"cpu": 4, "memory": "2G"}},
            {"cpu": 1, "memory": "1G"},
            {"cpu": 4, "memory": "2G"},
            4,
            2 * 10**9,
        ),
    ],
)
def test_resources_set_slots_and_budget(given, requests, limits, cpus, memory):
    [container] = worker_of(blueprint(resources=given))["spec"]["containers"]
    assert container["resources"] == {"requests": requests, "limits": limits}
    assert f"--cpus {cpus} --memory {memory} " in " ".join(container["command"])


@pytest.mark.parametrize("template", [pods.coordinator, worker_of])
def test_both_pods_get_the_environment_and_the_installations_security_context(template):
    env = [{"name": "A", "value": ""}, {"name": "B", "valueFrom": {"secretKeyRef": {"key": "k"}}}]
    env_from = [{"secretRef": {"name": "keys"}}]
    pod = template(blueprint(env=env, envFrom=env_from))["spec"]

    assert pod["containers"][0]["env"][:2] == env
    assert pod["containers"][0]["envFrom"] == env_from
    assert pod["securityContext"].items() >= {"fsGroup": 7, "runAsNonRoot": True}.items()


def test_a_template_is_laid_over_ours():
    spot, scratch = {"key": "spot", "operator": "Exists"}, {"name": "scratch", "ephemeral": {}}
    mount = {"name": "scratch", "mountPath": "/more"}
    template = {
        "metadata": {"labels": {"team": "a"}},
        "spec": {
            "tolerations": [spot],
            "volumes": [scratch],
            "securityContext": {"fsGroup": 8},
            "containers": [{"name": "proxy"}, {"name": "worker", "volumeMounts": [mount]}],
        },
    }
    job = blueprint(podTemplate=template)
    plain, worker = worker_of(blueprint()), worker_of(job)

    assert worker["metadata"]["labels"] == plain["metadata"]["labels"] | {"team": "a"}
    plain, worker = plain["spec"], worker["spec"]
    assert worker["tolerations"] == [spot, *plain["tolerations"]]
    assert [volume for volume in worker["volumes"] if volume["name"] == "scratch"] == [scratch]
    assert worker["securityContext"] == plain["securityContext"] | {"fsGroup": 8}
    [ours] = plain["containers"]
    mounts = {"volumeMounts": [*ours["volumeMounts"], mount]}
    assert worker["containers"] == [ours | mounts, {"name": "proxy"}]
    names = [container["name"] for container in pods.coordinator(job)["spec"]["containers"]]
    assert names == ["coordinator", "proxy"]


def test_the_coordinators_template_takes_the_others_place():
    job = blueprint(podTemplate={"spec": {"nodeSelector": {"gpu": "a"}}}, coordinatorPodTemplate={})
    assert "nodeSelector" in worker_of(job)["spec"]
    assert "nodeSelector" not in pods.coordinator(job)["spec"]


def test_only_other_resources_replace_the_workers():
    deployment = children.workers(blueprint().spec.pools[0], 1).build(blueprint())
    upgraded = blueprint()._replace(installation=Installation("mrkube:2", scratch_request="1Gi"))

    assert resizing(deployment, upgraded, 1) == {}
    assert resizing(deployment, blueprint(workers=5), 5) == {"/spec/replicas": 5}
    spelled_out = blueprint(resources={"requests": {"cpu": 1}})
    assert resizing(deployment, spelled_out, 1) == {}
    bigger = blueprint(resources={"limits": {"memory": "2Gi"}})
    assert list(resizing(deployment, bigger, 1)) == ["/spec/template"]


def test_the_network_policy_lets_in_the_jobs_pods_and_the_operator():
    policy = children.ISOLATION.build(blueprint())["spec"]
    own = {"matchLabels": {"mrkube.io/uid": "1234"}}
    assert policy["podSelector"] == own
    assert policy["ingress"] == [
        {"from": [{"podSelector": own}]},
        {"from": [OPERATOR], "ports": [{"protocol": "TCP", "port": 7070}]},
    ]


def test_only_another_operator_changes_the_network_policy():
    policy = children.ISOLATION.build(blueprint())
    assert children.readmitting(policy, blueprint()) == {}
    other = {"podSelector": {"matchLabels": {"app": "other"}}}
    moved = blueprint()._replace(installation=Installation("mrkube:1", operator_peer=other))
    assert children.readmitting(policy, moved)["/spec/ingress"][1]["from"] == [other]


def test_a_template_does_not_take_the_place_of_the_claim_or_erase_our_lists():
    own = {"name": "worker", "env": None, "volumeMounts": [{"name": "data", "mountPath": "/own"}]}
    spec = {"volumes": [{"name": "data", "emptyDir": {}}], "containers": [own]}
    pod = worker_of(blueprint(podTemplate={"spec": spec}))["spec"]
    [container], volumes = pod["containers"], {each["name"]: each for each in pod["volumes"]}
    mounted = {each["mountPath"]: volumes[each["name"]] for each in container["volumeMounts"]}
    assert "persistentVolumeClaim" in mounted["/data"] and "emptyDir" in mounted["/own"]
    assert "MRKUBE_POD_IP" in [variable["name"] for variable in container["env"]]


def test_the_charts_defaults_lie_beneath_a_jobs_own():
    installation = Installation(
        "mrkube:1",
        env=[{"name": "A", "value": "chart"}, {"name": "B", "value": "chart"}],
        coordinator_resources={"limits": {"memory": "1Gi"}},
        scratch_volume={"emptyDir": {"sizeLimit": "9Gi"}},
        scratch_request="9Gi",
    )
    job = blueprint(env=[{"name": "B", "value": "job"}])._replace(installation=installation)
    worker, coordinator = worker_of(job)["spec"], pods.coordinator(job)["spec"]

    for pod in worker, coordinator:
        assert [each["value"] for each in pod["containers"][0]["env"][:2]] == ["chart", "job"]
    assert coordinator["containers"][0]["resources"]["limits"] == {"memory": "1Gi"}
    assert worker["containers"][0]["resources"]["requests"]["ephemeral-storage"] == "9Gi"
    assert {"name": "scratch", "emptyDir": {"sizeLimit": "9Gi"}} in worker["volumes"]
    own = blueprint(resources={"limits": {"ephemeral-storage": "1Gi"}})
    [container] = worker_of(own._replace(installation=installation))["spec"]["containers"]
    assert "ephemeral-storage" not in container["resources"]["requests"]


def test_steps_with_the_same_pods_share_a_pool():
    gpu, big = (
        {"resources": {"limits": {"a.io/gpu": 2}}},
        {"podTemplate": {"spec": {"nodeName": "a"}}},
    )
    job = blueprint(steps=[{"workers": 1}, gpu, gpu, big], resources={"limits": {"memory": "2Gi"}})
    assert [job.spec.pool_of(number).number for number in range(1, 6)] == [0, 2, 2, 4, 0]

    plain, with_gpus, on_a = (worker_of(job, at)["spec"] for at in range(3))
    assert with_gpus["containers"][0]["resources"]["limits"] == {"a.io/gpu": 2, "memory": "1Gi"}
    assert {"name": "MRKUBE_GPUS", "value": "2"} in with_gpus["containers"][0]["env"]
    assert on_a["containers"][0]["resources"] == plain["containers"][0]["resources"]
    assert (on_a["nodeName"], plain.get("nodeName")) == ("a", None)
    selectors = [children.workers(pool).build(job)["spec"]["selector"] for pool in job.spec.pools]
    assert len(set(map(str, selectors))) == 3


def test_a_jobs_labels_reach_its_pods_but_a_queues_only_its_workers():
    queue = {"kueue.x-k8s.io/queue-name": "a"}
    labels = {"team": "b", "job-name": "c", "mrkube.io/role": "d", "mrkube.io/pool": "e", **queue}
    job = blueprint()._replace(labels=labels)
    coordinator, workers = (
        children.COORDINATOR.build(job),
        children.workers(job.spec.pools[0]).build(job),
    )

    own = job.owner.labels(Role.COORDINATOR)
    assert coordinator["metadata"]["labels"] == own
    assert coordinator["spec"]["template"]["metadata"]["labels"] == own | {"team": "b"}
    assert workers["metadata"]["labels"].items() >= queue.items()
    expected = {"team": "b", "mrkube.io/role": "worker", "mrkube.io/pool": "0", **queue}
    assert workers["spec"]["template"]["metadata"]["labels"].items() >= expected.items()


def test_meshes_and_autoscalers_are_told_what_they_need():
    [port] = children.COORDINATOR_SERVICE.build(blueprint())["spec"]["ports"]
    assert (port["name"], port["appProtocol"]) == ("tls", "tls")
    assert pods.coordinator(blueprint())["metadata"]["annotations"] == {
        "cluster-autoscaler.kubernetes.io/safe-to-evict": "false",
        "karpenter.sh/do-not-disrupt": "true",
    }
