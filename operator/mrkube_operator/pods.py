"""The templates of a job's two kinds of pod."""

from typing import NamedTuple

from mrkube.model import quantity
from mrkube.spec import JobSpec
from mrkube.spec.pods import PodTemplate, Resources
from mrkube_operator.cluster import Object
from mrkube_operator.installation import Installation
from mrkube_operator.overlay import overlay
from mrkube_operator.owner import Owner, Role

COORDINATOR_PORT = 7070
WORKER_PORT = 7071
MANIFEST_FILE = "job.json.gz"

DATA = "/data"
_SCRATCH = "/scratch"
_SECRET = "/etc/mrkube"
_MANIFEST = "/tmp/job.json"

_OWN_ENV = {
    "MRKUBE_POD_IP": "status.podIP",
    "MRKUBE_POD": "metadata.name",
    "MRKUBE_NODE": "spec.nodeName",
}
_COORDINATOR_RESOURCES = {
    "requests": {"cpu": "250m", "memory": "256Mi"},
    "limits": {"memory": "2Gi"},
}
# Time for a worker that is told to stop to copy its buckets to storage.
_HANDOVER_SECONDS = 60
# Kubernetes would wait five minutes before it replaced the pods of a lost node.
_LOST_NODE_SECONDS = 10


class Blueprint(NamedTuple):
    """All that a job's children follow from."""

    owner: Owner
    spec: JobSpec
    image: str
    installation: Installation


def coordinator(job: Blueprint) -> Object:
    unpack = f'gzip -dc {_SECRET}/{MANIFEST_FILE} >{_MANIFEST} && exec "$@"'
    command = [
        *("/bin/sh", "-c", unpack, "sh"),
        *("mrkube", "coordinator"),
        *("--listen", f"0.0.0.0:{COORDINATOR_PORT}"),
        *("--credentials", _SECRET),
        *("--job", _MANIFEST),
        *("--job-id", job.owner.uid),
        *("--root", DATA),
    ]
    template = _template(job, Role.COORDINATOR, command, COORDINATOR_PORT, _COORDINATOR_RESOURCES)
    # A kubelet that was cut off would restart its coordinator, which would oust the successor.
    template["spec"]["restartPolicy"] = "Never"
    return _customized(template, job, job.spec.coordinator_pod_template or job.spec.pod_template)


def worker(job: Blueprint) -> Object:
    resources = job.spec.resources
    command = [
        *("mrkube", "worker"),
        *("--coordinator", f"{job.owner.child_name(Role.COORDINATOR)}:{COORDINATOR_PORT}"),
        *("--listen", f"0.0.0.0:{WORKER_PORT}"),
        *("--advertise", f"$(MRKUBE_POD_IP):{WORKER_PORT}"),
        *("--credentials", _SECRET),
        *("--cpus", str(quantity.whole(resources.cpu))),
        *("--memory", str(quantity.whole(resources.memory))),
        *("--scratch", _SCRATCH),
    ]
    template = _template(job, Role.WORKER, command, WORKER_PORT, worker_resources(resources))
    template["spec"]["terminationGracePeriodSeconds"] = _HANDOVER_SECONDS
    template["spec"]["topologySpreadConstraints"] = [
        {
            "topologyKey": "kubernetes.io/hostname",
            "labelSelector": {"matchLabels": job.owner.selector(Role.WORKER)},
            "maxSkew": 1,
            "whenUnsatisfiable": "ScheduleAnyway",
        }
    ]
    return _customized(template, job, job.spec.pod_template)


def _customized(template: Object, job: Blueprint, given: PodTemplate | None) -> Object:
    given = given or PodTemplate()
    [ours] = template["spec"]["containers"]
    absent = set(Role) - {ours["name"]}
    top = given.model_dump()
    top["spec"]["containers"] = [
        container
        for container in given.spec.get("containers", [])
        if container["name"] not in absent
    ]
    customized: Object = overlay(overlay(template, {"spec": job.installation.pod_defaults}), top)
    return customized


def worker_resources(resources: Resources) -> Object:
    # The memory budget is always a limit. A CPU limit only throttles, so none is added.
    return {
        "requests": {"cpu": resources.cpu, "memory": resources.memory} | resources.requests,
        "limits": {"memory": resources.memory} | resources.limits,
    }


def _template(
    job: Blueprint, role: Role, command: list[str], port: int, resources: Object
) -> Object:
    volumes: dict[str, Object] = {
        _SECRET: {"name": "mrkube-job", "secret": {"secretName": job.owner.child_name()}},
        _SCRATCH: {"name": "scratch", "emptyDir": {}},
        "/tmp": {"name": "mrkube-tmp", "emptyDir": {}},
    }
    if job.spec.claim_name:
        volumes[DATA] = {
            "name": "mrkube-data",
            "persistentVolumeClaim": {"claimName": job.spec.claim_name},
        }
    container = {
        "name": role.value,
        "image": job.image,
        "command": command,
        "ports": [{"name": "grpc", "containerPort": port}],
        "env": [
            *(variable.model_dump(by_alias=True, exclude_none=True) for variable in job.spec.env),
            *(
                {"name": n, "valueFrom": {"fieldRef": {"fieldPath": f}}}
                for n, f in _OWN_ENV.items()
            ),
        ],
        "envFrom": job.spec.env_from,
        "resources": resources,
        "volumeMounts": [{"name": v["name"], "mountPath": path} for path, v in volumes.items()],
        "terminationMessagePolicy": "FallbackToLogsOnError",
        "securityContext": {
            "allowPrivilegeEscalation": False,
            "capabilities": {"drop": ["ALL"]},
            "readOnlyRootFilesystem": True,
        },
    }
    return {
        "metadata": {"labels": job.owner.labels(role)},
        "spec": {
            "containers": [container],
            "volumes": list(volumes.values()),
            "automountServiceAccountToken": False,
            "enableServiceLinks": False,
            # As PID 1, mrkube would miss a SIGTERM while it starts, and inherit tasks' orphans.
            "shareProcessNamespace": True,
            "securityContext": {
                "runAsNonRoot": True,
                "seccompProfile": {"type": "RuntimeDefault"},
            },
            "tolerations": [
                {
                    "key": f"node.kubernetes.io/{taint}",
                    "operator": "Exists",
                    "effect": "NoExecute",
                    "tolerationSeconds": _LOST_NODE_SECONDS,
                }
                for taint in ("not-ready", "unreachable")
            ],
        },
    }
