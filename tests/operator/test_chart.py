import json
import shutil

import msgspec
import pytest
import yaml
from msgspec.structs import replace

from mrkube.pods.installation import Installation
from tests.cluster.kind import PROJECT, CommandFailed, run

pytestmark = pytest.mark.skipif(not shutil.which("helm"), reason="helm is not on PATH")


def render(**values):
    chart = PROJECT / "charts/mrkube"
    text = run(
        "helm",
        "template",
        "mr",
        chart,
        "-nops",
        "--kube-version=1.34.0",
        "-f-",
        stdin=json.dumps(values),
    )
    return [document for document in yaml.safe_load_all(text) if document]


def only(kind, objects):
    [found] = [each for each in objects if each["kind"] == kind]
    return found


def test_the_install_without_helm_is_current():
    committed = (PROJECT / "deploy/install.yaml").read_text()
    assert committed == run(PROJECT / "deploy/render.sh"), (
        "run deploy/render.sh >deploy/install.yaml"
    )


def test_values_reach_the_operator():
    jobs = {"image": "own:1", "pullSecrets": ["123"], "securityContext": {"fsGroup": 1_000_000}}
    env, limits = [{"name": "A", "value": "1"}], {"limits": {"cpu": 1}}
    jobs |= {"env": env, "coordinatorResources": limits, "scratch": {"request": "9Gi"}}
    objects = render(jobs=jobs | {"networkPolicy": False}, namespaces=["a"])
    [container] = only("Deployment", objects)["spec"]["template"]["spec"]["containers"]

    defaults = {"securityContext": {"fsGroup": 1_000_000}, "imagePullSecrets": [{"name": "123"}]}
    installation = msgspec.json.decode(*container["args"], type=Installation)
    assert installation == Installation("own:1", ("a",), defaults, None, env, limits, {}, "9Gi")
    told = only("ConfigMap", objects)["data"]["installation.json"]
    assert msgspec.json.decode(told, type=Installation) == replace(installation, namespaces=())
    assert "networkpolicies" not in str(only("Role", objects))


def test_chosen_namespaces_need_no_right_in_the_cluster():
    objects = render(namespaces=["a", "b"], aggregateRoles=False)
    rights = [(o["kind"], o["metadata"].get("namespace")) for o in objects if "Role" in o["kind"]]
    assert sorted(rights) == [(kind, name) for kind in ("Role", "RoleBinding") for name in "ab"]


def test_the_service_monitor_finds_the_service():
    objects = render(metrics={"serviceMonitor": {"enabled": True, "labels": {"release": "prom"}}})
    monitor, service = only("ServiceMonitor", objects), only("Service", objects)

    assert monitor["metadata"]["labels"]["release"] == "prom"
    assert (
        monitor["spec"]["selector"]["matchLabels"].items() <= service["metadata"]["labels"].items()
    )
    assert monitor["spec"]["endpoints"][0]["port"] == service["spec"]["ports"][0]["name"]


def test_a_misspelt_value_is_refused():
    with pytest.raises(CommandFailed, match="pullSecret"):
        render(jobs={"pullSecret": "a"})


@pytest.mark.parametrize(
    ("values", "bindings", "told"),
    [
        ({}, {"default", "ops"}, {"default", "ops"}),
        ({"allNamespaces": True}, {None, "kube-public"}, {"kube-public"}),
    ],
)
def test_all_namespaces_are_served_only_on_request(values, bindings, told):
    def homes(kind):
        return {o["metadata"].get("namespace") for o in render(**values) if kind in o["kind"]}

    assert (homes("RoleBinding"), homes("ConfigMap")) == (bindings, told)


def test_all_namespaces_and_some_contradict_each_other():
    with pytest.raises(CommandFailed, match="not both"):
        render(allNamespaces=True, namespaces=["a"])


def test_the_operators_pod_takes_the_usual_values():
    plain = {
        "affinity": {"nodeAffinity": {}},
        "priorityClassName": "high",
        "topologySpreadConstraints": [{"maxSkew": 1}],
    }
    objects = render(
        **plain,
        podLabels={"team": "a"},
        podAnnotations={"note": "b"},
        podSecurityContext={"fsGroup": 7},
        securityContext={"readOnlyRootFilesystem": False},
        env=[{"name": "A", "value": "1"}],
        image={"pullPolicy": "Always"},
        serviceAccount={"annotations": {"role": "c"}},
    )
    pod = only("Deployment", objects)["spec"]["template"]
    [container] = pod["spec"]["containers"]

    assert pod["spec"].items() >= plain.items()
    assert (pod["metadata"]["labels"]["team"], pod["metadata"]["annotations"]) == (
        "a",
        {"note": "b"},
    )
    assert pod["spec"]["securityContext"].items() >= {"fsGroup": 7, "runAsNonRoot": True}.items()
    assert container["securityContext"]["readOnlyRootFilesystem"] is False
    assert (container["env"][-1]["name"], container["imagePullPolicy"]) == ("A", "Always")
    assert only("ServiceAccount", objects)["metadata"]["annotations"] == {"role": "c"}
