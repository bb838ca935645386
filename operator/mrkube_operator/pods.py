"""The templates of a job's two kinds of pod."""

from contextlib import suppress
from typing import NamedTuple

from mrkube.model import quantity
from mrkube.model.resource import GROUP, POOL_LABEL, Object
from mrkube.pods.installation import Installation
from mrkube.pods.overlay import overlay
from mrkube.pods.template import DATA, SCRATCH, base, customized
from mrkube.spec import JobSpec
from mrkube.spec.pods import Pool
from mrkube_operator import kueue
from mrkube_operator.owner import Owner, Role

COORDINATOR_PORT = 7070
WORKER_PORT = 7071
MANIFEST_FILE = "job.json.gz"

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
# A node's autoscaler would otherwise move the coordinator whenever that saved a node.
_DO_NOT_EVICT = {
    "cluster-autoscaler.kubernetes.io/safe-to-evict": "false",
    "karpenter.sh/do-not-disrupt": "true",
}
# Kubernetes' controllers keep track of their pods by these.
_RESERVED_LABELS = "batch.kubernetes.io/", "controller-uid", "job-name", "pod-template-hash"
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
    labels: dict[str, str]  # those of the MapReduceJob itself
    needs_cpu_limit: bool = False  # whether the namespace refuses its pods without one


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
    resources = overlay(_COORDINATOR_RESOURCES, job.installation.coordinator_resources)
    template = _template(job, Role.COORDINATOR, command, COORDINATOR_PORT, resources)
    template["metadata"]["annotations"] = _DO_NOT_EVICT
    # A kubelet that was cut off would restart its coordinator, which would oust the successor.
    template["spec"]["restartPolicy"] = "Never"
    template = customized(template, job.spec.coordinator_pod_template or job.spec.pod_template)
    container = template["spec"]["containers"][0]
    container["resources"] = _with_cpu_limit(job, container["resources"])
    return template


def worker(job: Blueprint, pool: Pool) -> Object:
    command = [
        *("mrkube", "worker"),
        *("--coordinator", f"{job.owner.child_name(Role.COORDINATOR)}:{COORDINATOR_PORT}"),
        *("--listen", f"0.0.0.0:{WORKER_PORT}"),
        *("--advertise", f"$(MRKUBE_POD_IP):{WORKER_PORT}"),
        *("--credentials", _SECRET),
        *("--cpus", str(quantity.whole(pool.resources.cpu))),
        *("--memory", str(quantity.whole(pool.resources.memory))),
        *("--scratch", SCRATCH),
    ]
    resources, installation = worker_resources(job, pool), job.installation
    if installation.scratch_request and "ephemeral-storage" not in resources["limits"]:
        resources["requests"].setdefault("ephemeral-storage", installation.scratch_request)
    # Variables, and not options, since the job's image may be older than the operator.
    env = {"MRKUBE_POOL": pool.number, "MRKUBE_GPUS": pool.resources.gpus}
    spec: Object = {
        "containers": [
            {
                "name": Role.WORKER,
                "env": [{"name": n, "value": str(v)} for n, v in env.items() if v],
            }
        ],
        "terminationGracePeriodSeconds": _HANDOVER_SECONDS,
        "topologySpreadConstraints": [
            {
                "topologyKey": "kubernetes.io/hostname",
                "labelSelector": {"matchLabels": job.owner.selector(Role.WORKER)},
                "maxSkew": 1,
                "whenUnsatisfiable": "ScheduleAnyway",
            }
        ],
    }
    if installation.scratch_volume:
        spec["volumes"] = [{"name": "scratch", **installation.scratch_volume}]
    labels = {POOL_LABEL: str(pool.number), **kueue.labels_in(job.labels)}
    template = _template(job, Role.WORKER, command, WORKER_PORT, resources)
    template = overlay(template, {"metadata": {"labels": labels}, "spec": spec})
    return customized(template, pool.template)


def worker_resources(job: Blueprint, pool: Pool) -> Object:
    given = pool.resources
    requests = {"cpu": given.cpu, "memory": given.memory} | given.requests
    # The memory budget is always a limit.
    return _with_cpu_limit(
        job, {"requests": requests, "limits": {"memory": given.memory} | given.limits}
    )


def _with_cpu_limit(job: Blueprint, resources: Object) -> Object:
    """A CPU limit throttles, so one is added, in whole CPUs, only if the namespace requires it."""
    match resources:
        case {"requests": {"cpu": request}, "limits": dict(limits)} if job.needs_cpu_limit:
            with suppress(ValueError):  # The API server explains what is wrong with a template.
                return resources | {"limits": {"cpu": quantity.whole(request) or 1} | limits}
    return resources


def _template(
    job: Blueprint, role: Role, command: list[str], port: int, resources: Object
) -> Object:
    container = {
        "name": role.value,
        "image": job.image,
        "command": command,
        "ports": [{"name": "tls", "containerPort": port}],
        "env": [
            {"name": n, "valueFrom": {"fieldRef": {"fieldPath": f}}} for n, f in _OWN_ENV.items()
        ],
        "resources": resources,
        "volumeMounts": [{"name": "mrkube-job", "mountPath": _SECRET}],
    }
    spec = job.spec
    template = base(job.installation, container, spec.claim_name, spec.env, spec.env_from)
    labels = {
        name: value
        for name, value in job.labels.items()
        if not name.startswith((*_RESERVED_LABELS, kueue.PREFIX, f"{GROUP}/"))
    }
    template["metadata"]["labels"] = labels | job.owner.labels(role)
    secret = {"name": "mrkube-job", "secret": {"secretName": job.owner.child_name()}}
    template["spec"]["volumes"].append(secret)
    template["spec"]["tolerations"] = [
        {
            "key": f"node.kubernetes.io/{taint}",
            "operator": "Exists",
            "effect": "NoExecute",
            "tolerationSeconds": _LOST_NODE_SECONDS,
        }
        for taint in ("not-ready", "unreachable")
    ]
    return template
