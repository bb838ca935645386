"""A pod that meets the restricted security level, and reaches a job's storage."""

from collections.abc import Sequence

from mrkube.model.resource import Object
from mrkube.pods.installation import Installation
from mrkube.pods.overlay import overlay
from mrkube.spec.pods import EnvVar, PodTemplate

DATA = "/data"
SCRATCH = "/scratch"
CONTAINERS = "coordinator", "worker"  # A template adds to each of these in its own kind of pod.


def base(
    installation: Installation,
    container: Object,
    claim: str | None,
    env: Sequence[EnvVar] = (),
    env_from: Sequence[Object] = (),
) -> Object:
    """`container` has the name, the image, the command and the resources."""
    volumes: dict[str, Object] = {
        SCRATCH: {"name": "scratch", "emptyDir": {}},
        "/tmp": {"name": "mrkube-tmp", "emptyDir": {}},
    }
    if claim:
        volumes[DATA] = {"name": "mrkube-data", "persistentVolumeClaim": {"claimName": claim}}
    own = [variable.model_dump(by_alias=True, exclude_none=True) for variable in env]
    common = {
        "env": overlay(installation.env, own, "env"),
        "envFrom": list(env_from),
        "volumeMounts": [{"name": v["name"], "mountPath": path} for path, v in volumes.items()],
        "terminationMessagePolicy": "FallbackToLogsOnError",
        "securityContext": {
            "allowPrivilegeEscalation": False,
            "capabilities": {"drop": ["ALL"]},
            "readOnlyRootFilesystem": True,
        },
    }
    spec = {
        "containers": [overlay(common, container)],
        "volumes": list(volumes.values()),
        "automountServiceAccountToken": False,
        "enableServiceLinks": False,
        # As PID 1, mrkube would miss a SIGTERM while it starts, and inherit tasks' orphans.
        "shareProcessNamespace": True,
        "securityContext": {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}},
    }
    return {"metadata": {"labels": {}}, "spec": overlay(spec, installation.pod_defaults)}


def customized(template: Object, given: PodTemplate | None) -> Object:
    given = given or PodTemplate()
    [ours] = template["spec"]["containers"]
    absent = set(CONTAINERS) - {ours["name"]}
    top = given.model_dump()
    top["spec"]["containers"] = [
        container
        for container in given.spec.get("containers", [])
        if container["name"] not in absent
    ]
    result: Object = overlay(template, top)
    return result
