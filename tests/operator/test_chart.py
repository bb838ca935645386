import json
import shutil

import msgspec
import pytest
import yaml

from mrkube_operator.installation import Installation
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
    objects = render(jobs=jobs | {"networkPolicy": False}, namespaces=["a"])
    [container] = only("Deployment", objects)["spec"]["template"]["spec"]["containers"]

    defaults = {"securityContext": {"fsGroup": 1_000_000}, "imagePullSecrets": [{"name": "123"}]}
    installation = msgspec.json.decode(*container["args"], type=Installation)
    assert installation == Installation("own:1", ("a",), defaults, operator_peer=None)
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
