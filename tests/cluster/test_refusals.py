"""What `kubectl apply` refuses. None of these jobs gets a pod."""

import json

import pytest

from mrkube.spec import crd
from tests.cluster.kind import CommandFailed, until
from tests.operator.refusals import (
    ACCEPTED,
    REFUSED_AT_APPLY,
    REFUSED_BY_THE_OPERATOR,
    manifest,
    pod,
    source,
    step,
)

DRY_RUN = ("--dry-run=server",)


@pytest.mark.parametrize("name", REFUSED_AT_APPLY)
def test_refused_at_apply(kind, name):
    change, words = REFUSED_AT_APPLY[name]
    with pytest.raises(CommandFailed) as refusal:
        kind.apply(manifest(**change), flags=DRY_RUN)
    assert words in str(refusal.value)


def test_what_is_sound_is_accepted(kind):
    jobs = [manifest(name, **change) for name, change in ACCEPTED.items()]
    assert kind.apply(*jobs, flags=DRY_RUN).count("created") == len(jobs)


@pytest.mark.parametrize(
    ("job", "words"),
    [
        (manifest("x" * 64), r"metadata\.name: Too long"),
        (manifest(claimName=None), r"spec\.claimName.* is required unless"),
    ],
    ids=["name", "claim"],
)
def test_what_only_a_cluster_needs(kind, job, words):
    with pytest.raises(CommandFailed, match=words):
        kind.apply(job, flags=DRY_RUN)


def test_the_operator_refuses_the_rest(kind):
    cases = REFUSED_BY_THE_OPERATOR | {
        "env-from": ({"envFrom": [{"secret": {"name": "keys"}}]}, "envFrom[0].secret"),
        "pod-field": (pod(nodeSelectors={}), "spec.nodeSelectors"),
    }
    kind.apply(*(manifest(name, **change) for name, (change, _) in cases.items()))
    try:
        kind.kubectl("wait", "mrj", *cases, "--for=condition=Failed", "--timeout=60s")
        for job in kind.get("mrj", *cases)["items"]:
            _, words = cases[job["metadata"]["name"]]
            assert job["status"]["reason"] == "InvalidJob"
            assert words in job["status"]["message"]
        selector = f"--selector=mrkube.io/job in ({','.join(cases)})"
        until("their children to go", lambda: not kind.get("all,secrets", selector)["items"])
    finally:
        kind.delete_jobs(*cases)


def test_only_six_fields_can_change(kind):
    def patch(change):
        text = json.dumps({"spec": change})
        return kind.kubectl("patch", "mrj/fixed", "--type=merge", "--patch", text, *DRY_RUN)

    job = manifest("fixed", suspend=True, args={"a": {"b": 1}}, files={"a": "b"}, **pod(priority=1))
    job["spec"]["steps"][0] |= pod(priority=1)
    mutable = {
        "workers": 3,
        "minWorkers": 2,
        "resources": {"limits": {"cpu": 2}},
        "suspend": None,
        "activeDeadlineSeconds": 1,
        "ttlSecondsAfterFinished": 1,
    }
    fixed = source("other") | step(reducer="max") | pod(priority=2)
    fixed |= {
        "moreInputs": [{"paths": ["a"]}],
        "args": {"a": {"b": 2}},
        "files": None,
        "binaryFiles": {"b": "AA=="},
        "include": ["c"],
        "sideInputs": {"d": "d"},
        "requirements": ["a"],
        "output": {"overwrite": True},
        "moreOutputs": [{"from": "step1", "path": "more"}],
        "tasks": {"backups": False},
        "resume": "never",
        "cache": "cache",
        "image": "other",
        "claimName": "other",
        "env": [{"name": "A"}],
        "envFrom": [{}],
        "coordinatorPodTemplate": {},
    }
    [version] = crd.definition()["spec"]["versions"]
    fields = version["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"]
    assert set(mutable | fixed) == set(fields)

    kind.apply(job)
    try:
        assert "unchanged" in kind.apply(job)
        assert "patched" in patch(mutable)
        for field, value in fixed.items():
            with pytest.raises(CommandFailed, match=rf"spec\.{field}: .*cannot be changed"):
                patch({field: value})
    finally:
        kind.kubectl("delete", "mrj/fixed")


def test_kubectl_explains_a_field(kind):
    """spark-operator 2151: the CRD was too big for a client-side apply."""
    kind.kubectl("apply", "--filename=-", *DRY_RUN, stdin=crd.render())
    assert "reverse order" in kind.kubectl("explain", "mrj.spec.steps.descending")
