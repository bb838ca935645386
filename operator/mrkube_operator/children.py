"""The objects that a job has while it runs."""

import gzip
import hashlib
import json
from base64 import b64decode, b64encode
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from mrkube.model.resource import API_VERSION, GROUP, KIND, POOL_LABEL, Object
from mrkube.pods.installation import Installation
from mrkube.pods.overlay import overlay
from mrkube.rpc.credentials import CERTIFICATE_FILE, KEY_FILE, Credentials
from mrkube.spec.job import MUTABLE
from mrkube.spec.pods import Pool
from mrkube_operator import kueue, pods
from mrkube_operator.cluster import (
    BATCH_JOB,
    DEPLOYMENT,
    NETWORK_POLICY,
    SECRET,
    SERVICE,
    ResourceType,
)
from mrkube_operator.owner import Owner, Role
from mrkube_operator.pods import Blueprint

# These fields only shape the pods, and so are left out of the coordinator's manifest. `env` and
# `resources` stay in it, since they decide what a job takes over from an unfinished run. So do the
# bounds on workers, which tell the coordinator whether to wait for more before it fails a task.
_POD_FIELDS = {"env_from", "pod_template", "coordinator_pod_template", *MUTABLE}
_POD_FIELDS -= {"resources", "workers", "min_workers"}
# On the workers' template: a digest of the `resources` that it was made for.
_RESOURCES_LABEL = f"{GROUP}/resources"


class Child(NamedTuple):
    kind: ResourceType
    role: Role | None
    contents: Callable[[Blueprint], Object]
    suffix: str = ""  # ends the child's name, in place of its role

    def name(self, owner: Owner) -> str:
        return owner.child_name(self.suffix or self.role)

    def build(self, job: Blueprint) -> Object:
        metadata = job.owner.child_metadata(self.role) | {"name": self.name(job.owner)}
        built: Object = overlay({"metadata": metadata}, self.contents(job))
        return built


def _secret(job: Blueprint) -> Object:
    spec = job.spec.model_dump(by_alias=True, exclude_unset=True, exclude=_POD_FIELDS)
    manifest = {
        "apiVersion": API_VERSION,
        "kind": KIND,
        "metadata": {"name": job.owner.name},
        "spec": spec | {"image": job.image},
    }
    credentials = Credentials.generate()
    files = {
        CERTIFICATE_FILE: credentials.certificate,
        KEY_FILE: credentials.key,
        # A job may be half again as large as the 1 MiB that a Secret holds.
        pods.MANIFEST_FILE: gzip.compress(json.dumps(manifest).encode(), compresslevel=6),
    }
    return {
        "type": "kubernetes.io/tls",
        "immutable": True,
        "data": {name: b64encode(contents).decode() for name, contents in files.items()},
    }


def credentials_in(secret: Object) -> Credentials:
    data = secret["data"]
    return Credentials(b64decode(data[CERTIFICATE_FILE]), b64decode(data[KEY_FILE]))


def _service(job: Blueprint) -> Object:
    # Not headless: the name then resolves at once, and to one address whichever pod serves it.
    return {
        "spec": {
            "selector": job.owner.selector(Role.COORDINATOR),
            # Told that this is gRPC, a service mesh would expect plain text.
            "ports": [{"name": "tls", "appProtocol": "tls", "port": pods.COORDINATOR_PORT}],
        }
    }


def _network_policy(job: Blueprint) -> Object:
    own_pods = {"matchLabels": job.owner.selector()}
    return {
        "spec": {
            "podSelector": own_pods,
            "policyTypes": ["Ingress"],
            "ingress": [
                {"from": [{"podSelector": own_pods}]},
                {
                    "from": [job.installation.operator_peer],
                    "ports": [{"protocol": "TCP", "port": pods.COORDINATOR_PORT}],
                },
            ],
        }
    }


def readmitting(policy: Object, job: Blueprint) -> Object:
    """The patch that lets this operator in, if one of another name or namespace made the job."""
    wanted = _network_policy(job)["spec"]["ingress"]
    return {} if policy["spec"].get("ingress") == wanted else {"/spec/ingress": wanted}


def _workers(job: Blueprint, pool: Pool, replicas: int) -> Object:
    template, own = pods.worker(job, pool), {POOL_LABEL: str(pool.number)}
    resources = json.dumps(pods.worker_resources(job, pool), sort_keys=True).encode()
    template["metadata"]["labels"][_RESOURCES_LABEL] = hashlib.sha256(resources).hexdigest()[:8]
    return {
        "metadata": {"labels": own | kueue.labels_in(job.labels)},
        "spec": {
            "replicas": replicas,
            "selector": {"matchLabels": job.owner.selector(Role.WORKER) | own},
            # A quota may have no room for a surge. If the new pods do not fit, half of the old ones
            # go on working.
            "strategy": {"rollingUpdate": {"maxSurge": 0, "maxUnavailable": "50%"}},
            "template": template,
        },
    }


def resizing(deployment: Object, job: Blueprint, pool: Pool, replicas: int) -> Object:
    """The patch for a change of `workers` or `resources`. An operator's upgrade restarts no pod."""
    present, wanted = deployment["spec"], _workers(job, pool, replicas)["spec"]
    changes = {}
    if present["replicas"] != replicas:
        changes["/spec/replicas"] = replicas
    old, new = (spec["template"]["metadata"]["labels"] for spec in (present, wanted))
    if old.get(_RESOURCES_LABEL) != new[_RESOURCES_LABEL]:
        changes["/spec/template"] = wanted["template"]
    return changes


def _coordinator(job: Blueprint) -> Object:
    # The backoffLimit would count evictions too, so the operator counts crashes itself. A
    # podFailurePolicy could tell the two apart, but would wait for a lost node's pod to stop.
    return {"spec": {"backoffLimit": 1000, "template": pods.coordinator(job)}}


JOB_SECRET = Child(SECRET, None, _secret)
COORDINATOR_SERVICE = Child(SERVICE, Role.COORDINATOR, _service)
ISOLATION = Child(NETWORK_POLICY, None, _network_policy)
COORDINATOR = Child(BATCH_JOB, Role.COORDINATOR, _coordinator)


def workers(pool: Pool, replicas: int = 0) -> Child:
    contents = partial(_workers, pool=pool, replicas=replicas)
    return Child(DEPLOYMENT, Role.WORKER, contents, f"step{pool.number}" if pool.number else "")


def shared(installation: Installation) -> list[Child]:
    """What both kinds of pod need, in order of creation."""
    return [JOB_SECRET, COORDINATOR_SERVICE, *([ISOLATION] if installation.operator_peer else [])]


def of(job: Blueprint) -> list[Child]:
    return [*shared(job.installation), *map(workers, job.spec.pools), COORDINATOR]
