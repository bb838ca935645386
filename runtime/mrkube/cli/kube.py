"""Jobs in a Kubernetes cluster, found as kubectl finds them. Slow to import."""

import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import urllib3
from kubernetes import client, config

from mrkube.cli import port_forward
from mrkube.cli.cluster import follow
from mrkube.cli.kube_status import Object, job_status, trouble
from mrkube.manifest import Manifest
from mrkube.model import JobError, Reason
from mrkube.model.errors import Unreachable
from mrkube.model.messages import JobStatus
from mrkube.model.resource import CANCEL_ANNOTATION, GROUP, PLURAL, ROLE_LABEL, UID_LABEL, VERSION
from mrkube.page.address import SNAPSHOT

_CALL_SECONDS = 30
_MAX_OBJECT_BYTES = 1536 << 10  # etcd's limit, whose refusal reads like an outage
_OWN_NAMESPACE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")


class Container(NamedTuple):
    pod: str
    name: str
    id: str  # another after each restart


class KubeJobs:
    def __init__(self, kubeconfig: Path | None, context: str | None, namespace: str | None) -> None:
        file = str(
            kubeconfig or os.environ.get("KUBECONFIG") or Path("~/.kube/config").expanduser()
        )
        try:
            if _OWN_NAMESPACE.exists() and not (kubeconfig or context or os.path.exists(file)):
                config.load_incluster_config()  # type: ignore[no-untyped-call]
                default = _OWN_NAMESPACE.read_text()
            else:
                config.load_kube_config(file, context)  # type: ignore[no-untyped-call]
                default = _namespace_of(file, context)
        except config.ConfigException as error:
            raise JobError(
                Reason.INVALID_JOB, f"cannot use the kubeconfig {file}: {error}"
            ) from None
        self.namespace = namespace or default
        self._objects: Any = client.CustomObjectsApi()
        self._core: Any = client.CoreV1Api()

    def submit(self, manifest: Manifest) -> str:
        name: str = manifest["metadata"]["name"]
        taken = f"there is a job {name} in {self.namespace} already; delete it, or give a --name"
        absent = (
            f"mrkube is not installed in this cluster, or there is no namespace {self.namespace}"
        )
        if (size := len(json.dumps(manifest, ensure_ascii=False).encode())) > _MAX_OBJECT_BYTES:
            raise JobError(
                Reason.INVALID_JOB,
                f"the job and its files come to {size >> 10:,} KiB, and Kubernetes stores"
                f" {_MAX_OBJECT_BYTES >> 10:,}; name data in sideInputs, and give include a URL",
            )
        with _explained({404: absent, 409: taken}):
            self._objects.create_namespaced_custom_object(
                *self._jobs, manifest, field_validation="Strict", _request_timeout=_CALL_SECONDS
            )
        return name

    def poll(self, job: str, wait_seconds: float = 0) -> JobStatus:
        time.sleep(wait_seconds)
        return job_status(self.get(job))

    def cancel(self, job: str) -> JobStatus:
        if not (status := self.poll(job)).done:
            patch = {"metadata": {"uid": status.id, "annotations": {CANCEL_ANNOTATION: "true"}}}
            with _explained({}):
                self._objects.patch_namespaced_custom_object(
                    *self._jobs, job, patch, _request_timeout=_CALL_SECONDS
                )
            status = follow(self, job, lambda status: None)
        return status

    def get(self, job: str) -> Object:
        with _explained({404: f"there is no job {job} in the namespace {self.namespace}"}):
            found: Object = self._objects.get_namespaced_custom_object(
                *self._jobs, job, _request_timeout=_CALL_SECONDS
            )
        return found

    def started_containers(self, job: Object) -> list[Container]:
        """mrkube's own, each of which is named after its pod's role."""
        selector = f"{UID_LABEL}={job['metadata']['uid']}"
        with _explained({}):
            pods = self._core.list_namespaced_pod(
                self.namespace, label_selector=selector, _request_timeout=_CALL_SECONDS
            )
        return [
            Container(pod.metadata.name, each.name, each.container_id)
            for pod in pods.items
            for each in pod.status.container_statuses or ()
            if each.name == pod.metadata.labels[ROLE_LABEL] and each.container_id
        ]

    def log(self, container: Container, follow: bool) -> Iterator[bytes]:
        with _explained({}):
            try:
                yield from self._core.read_namespaced_pod_log(
                    container.pod,
                    self.namespace,
                    container=container.name,
                    follow=follow,
                    _preload_content=False,
                )
            except client.ApiException as error:
                if error.status not in (400, 404):  # the container or the pod has gone
                    raise

    def snapshot(self, job: str) -> bytes:
        """From the coordinator's live page, through a port-forward to whichever pod that is now."""
        found = self.get(job)
        pods = [each.pod for each in self.started_containers(found) if each.name == "coordinator"]
        path = f"/{found['metadata']['uid']}/{SNAPSHOT}"
        faults = []
        for pod in pods:  # one that has failed may still be listed
            try:
                return port_forward.get(self.namespace, pod, path, _CALL_SECONDS)
            except Unreachable as error:
                faults.append(f"the port-forward to {pod} failed: {error}")
        why = filter(None, [trouble(found.get("status", {})), *faults])
        raise Unreachable("\n".join(why) or "the job's coordinator is not running")

    @property
    def _jobs(self) -> tuple[str, ...]:
        return GROUP, VERSION, self.namespace, PLURAL


def _namespace_of(file: str, context: str | None) -> str:
    contexts, current = config.list_kube_config_contexts(file)  # type: ignore[no-untyped-call]
    chosen = next((each for each in contexts if each["name"] == context), current)
    return str(chosen["context"].get("namespace", "default"))


@contextmanager
def _explained(meanings: dict[int, str]) -> Iterator[None]:
    try:
        yield
    except urllib3.exceptions.HTTPError as error:
        raise Unreachable(f"the cluster does not answer: {error}") from None
    except client.ApiException as error:
        if not error.status or error.status == 429 or error.status >= 500:
            raise Unreachable(f"the cluster does not answer: {error.reason}") from None
        body = str(error.body or error.reason)
        said = json.loads(body).get("message", body) if body.startswith("{") else body
        raise JobError(Reason.INVALID_JOB, meanings.get(error.status, _plain(said))) from None


def _plain(refusal: str) -> str:
    """Without CEL's boilerplate, and with the flag for the one field that only a cluster needs."""
    refusal = refusal.replace(': Invalid value: "object":', ":")
    return refusal.replace("spec.claimName:", "--claim (spec.claimName)")
