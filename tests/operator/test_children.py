import gzip
import json
import re
from base64 import b64decode

import pytest

from mrkube.model import JobError
from mrkube.spec import validate
from mrkube_operator import pods
from mrkube_operator.admission import admit
from mrkube_operator.children import CHILDREN, JOB_SECRET, credentials_in
from mrkube_operator.owner import Owner, Role


def blueprint(name="count", uid="1234", **fields):
    spec = {
        "claimName": "data",
        "input": {"paths": ["in"]},
        "steps": [{"reducer": "sum"}],
        "output": {"path": "out"},
    }
    job = {
        "apiVersion": "mrkube.io/v1alpha1",
        "kind": "MapReduceJob",
        "metadata": {"name": name},
        "spec": spec | fields,
    }
    return pods.Blueprint(Owner("default", name, uid), admit(job), "mrkube:1", {"fsGroup": 7})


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
    job = blueprint(workers=9, env=[{"name": "A", "value": "b"}], files={"é.py": "'\"$(x)\n"})
    packed = JOB_SECRET.build(job)["data"][pods.MANIFEST_FILE]
    spec = validate(json.loads(gzip.decompress(b64decode(packed)))).spec

    assert (spec.files, spec.steps, spec.image) == (job.spec.files, job.spec.steps, "mrkube:1")
    assert spec.env == job.spec.env
    assert "workers" not in spec.model_fields_set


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
    [container] = pods.worker(blueprint(resources=given))["spec"]["containers"]
    assert container["resources"] == {"requests": requests, "limits": limits}
    assert f"--cpus {cpus} --memory {memory} " in " ".join(container["command"])


@pytest.mark.parametrize("template", [pods.coordinator, pods.worker])
def test_both_pods_get_the_environment_and_the_installations_security_context(template):
    env = [{"name": "A", "value": ""}, {"name": "B", "valueFrom": {"secretKeyRef": {"key": "k"}}}]
    env_from = [{"secretRef": {"name": "keys"}}]
    pod = template(blueprint(env=env, envFrom=env_from))["spec"]

    assert pod["containers"][0]["env"][:2] == env
    assert pod["containers"][0]["envFrom"] == env_from
    assert pod["securityContext"].items() >= {"fsGroup": 7, "runAsNonRoot": True}.items()


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"claimName": None}, "claimName is required"),
        ({"resources": {"requests": {"memory": "127Mi"}}}, "at least 128Mi"),
        ({"resources": {"requests": {"cpu": 2}, "limits": {"cpu": "1500m"}}}, "above its limit"),
        ({"env": [{"name": "A", "value": "b", "valueFrom": {}}]}, "both value and valueFrom"),
    ],
)
def test_a_job_that_could_never_run_is_refused(fields, message):
    with pytest.raises(JobError, match=message):
        blueprint(**fields)
