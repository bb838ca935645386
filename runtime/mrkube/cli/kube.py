"""Jobs in a Kubernetes cluster, found as kubectl finds them. Slow to import."""

import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import urllib3
from kubernetes import client, config

from mrkube.cli import port_forward
from mrkube.cli.kube_status import Object, job_status, trouble
from mrkube.cli.outages import Outage
from mrkube.manifest import Manifest
from mrkube.model import JobError, Reason
from mrkube.model.errors import Unreachable
from mrkube.model.messages import JobStatus
from mrkube.model.resource import CANCEL_ANNOTATION, GROUP, PLURAL, ROLE_LABEL, UID_LABEL, VERSION
from mrkube.page.address import SNAPSHOT

_READ_SECONDS = 15
_WRITE_SECONDS = 40  # An admission webhook may take 30.
_CANCEL_POLLS = 30  # They are a second apart, and an outage is not among them.
_MAX_OBJECT_BYTES = 1536 << 10  # etcd's limit, whose refusal reads like an outage
_OWN_NAMESPACE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")


class Container(NamedTuple):
    pod: str
    name: str
    id: str  # another after each restart
    is_running: bool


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
        settings = client.Configuration.get_default_copy()
        settings.retries = False  # urllib3's own retries would make each deadline four.
        self._api: Any = client.ApiClient(settings)
        self._objects: Any = client.CustomObjectsApi(self._api)
        self._core: Any = client.CoreV1Api(self._api)
        self._streams: set[urllib3.HTTPResponse] = set()
        self._uids: dict[str, str] = {}  # A later job of the same name is not the one we follow.

    def submit(self, manifest: Manifest) -> str:
        name: str = manifest["metadata"]["name"]
        taken = f"there is a job {name} in {self.namespace} already; delete it, or give a --name"
        absent = f"there is no namespace {self.namespace}"
        if (size := len(json.dumps(manifest, ensure_ascii=False).encode())) > _MAX_OBJECT_BYTES:
            raise JobError(
                Reason.INVALID_JOB,
                f"the job and its files come to {size >> 10:,} KiB, and Kubernetes stores"
                f" {_MAX_OBJECT_BYTES >> 10:,}; name data in sideInputs, and give include a URL",
            )
        with _explained({404: absent, 409: taken}):
            made = self._objects.create_namespaced_custom_object(
                *self._jobs, manifest, field_validation="Strict", _request_timeout=_WRITE_SECONDS
            )
        self._uids[name] = made["metadata"]["uid"]
        return name

    def poll(self, job: str, wait_seconds: float = 0) -> JobStatus:
        time.sleep(wait_seconds)
        return job_status(self.get(job))

    def cancel(self, job: str) -> JobStatus:
        if (status := self.poll(job)).done:
            return status
        patch = {"metadata": {"uid": status.id, "annotations": {CANCEL_ANNOTATION: "true"}}}
        with _explained({}):
            self._objects.patch_namespaced_custom_object(
                *self._jobs, job, patch, _request_timeout=_WRITE_SECONDS
            )
        for _ in range(_CANCEL_POLLS):
            if (status := Outage().outlast(lambda: self.poll(job, 1))).done:
                return status
        raise Unreachable(
            f"no operator has ended {job} within {_CANCEL_POLLS} s. The order stands until one"
            f" does; to stop the job now: kubectl delete mrj {job} --namespace {self.namespace}"
        )

    def get(self, job: str) -> Object:
        deleted = f"the job {job} was deleted"
        absent = f"there is no job {job} in the namespace {self.namespace}"
        with _explained({404: deleted if job in self._uids else absent}):
            found: Object = self._objects.get_namespaced_custom_object(
                *self._jobs, job, _request_timeout=_READ_SECONDS
            )
        if self._uids.setdefault(job, uid := found["metadata"]["uid"]) != uid:
            raise JobError(Reason.INVALID_JOB, f"{deleted}, and another has its name")
        return found

    def started_containers(self, job: Object) -> list[Container]:
        """mrkube's own, each of which is named after its pod's role."""
        selector = f"{UID_LABEL}={job['metadata']['uid']}"
        with _explained({}):
            pods = self._core.list_namespaced_pod(
                self.namespace, label_selector=selector, _request_timeout=_READ_SECONDS
            )
        return [
            Container(pod.metadata.name, each.name, each.container_id, _is_running(each))
            for pod in pods.items
            for each in pod.status.container_statuses or ()
            if each.name == pod.metadata.labels[ROLE_LABEL] and each.container_id
        ]

    def log(
        self, container: Container, since: str, follow: bool = False, previous: bool = False
    ) -> Iterator[bytes]:
        """Opens it at once. Each line begins with its timestamp, and `since` is one or empty."""
        query = {"container": container.name, "timestamps": True, "sinceTime": since}
        query |= {"follow": follow, "previous": previous}
        # The client's own method for this lacks sinceTime.
        request = self._api.param_serialize(
            "GET",
            f"/api/v1/namespaces/{self.namespace}/pods/{container.pod}/log",
            query_params=[(name, value) for name, value in query.items() if value],
            auth_settings=["BearerToken"],
        )
        with _explained({}):
            response = self._api.call_api(*request, _request_timeout=_READ_SECONDS).response
            if response.status in (400, 404):  # The container or the pod has gone.
                return iter(())
            if response.status != 200:
                raise client.ApiException(
                    response.status, response.reason, body=response.data.decode()
                )
        self._streams.add(response)
        return self._lines(response)

    def hang_up(self) -> None:
        """Ends the logs that other threads are reading."""
        for response in self._streams.copy():
            with suppress(OSError, RuntimeError, ValueError):  # It has just ended by itself.
                response.shutdown()

    def snapshot(self, job: str) -> bytes:
        """From the coordinator's live page, through a port-forward to whichever pod that is now."""
        found = self.get(job)
        pods = [each.pod for each in self.started_containers(found) if each.name == "coordinator"]
        path = f"/{found['metadata']['uid']}/{SNAPSHOT}"
        faults = []
        for pod in pods:  # one that has failed may still be listed
            try:
                return port_forward.get(self.namespace, pod, path, _READ_SECONDS)
            except Unreachable as error:
                faults.append(f"the port-forward to {pod} failed: {error}")
        why = filter(None, [trouble(found.get("status", {})), *faults])
        raise Unreachable("\n".join(why) or "the job's coordinator is not running")

    def _lines(self, response: urllib3.HTTPResponse) -> Iterator[bytes]:
        try:
            with _explained({}), response:
                yield from response
        finally:
            self._streams.remove(response)

    @property
    def _jobs(self) -> tuple[str, ...]:
        return GROUP, VERSION, self.namespace, PLURAL


def _namespace_of(file: str, context: str | None) -> str:
    contexts, current = config.list_kube_config_contexts(file)  # type: ignore[no-untyped-call]
    chosen = next((each for each in contexts if each["name"] == context), current)
    return str(chosen["context"].get("namespace", "default"))


def _is_running(container: Any) -> bool:
    return bool(container.state and container.state.running)


@contextmanager
def _explained(meanings: dict[int, str]) -> Iterator[None]:
    try:
        yield
    except urllib3.exceptions.ReadTimeoutError:
        raise Unreachable("the request to the API server timed out") from None
    except urllib3.exceptions.HTTPError as error:
        raise Unreachable(f"the API server does not answer: {error}") from None
    except client.ApiException as error:
        body = str(error.body or error.reason)
        answer = json.loads(body) if body.startswith("{") else {}
        said = answer.get("message", " ".join(body.split()))
        if not error.status or error.status == 429 or error.status >= 500:
            raise Unreachable(f"the API server failed: {said}") from None
        if error.status == 404 and "name" not in answer.get("details", {}):
            # It does not know the kind of object, which says nothing of this one.
            message = "mrkube is not installed in this cluster, or its API server is starting"
            raise JobError(Reason.INVALID_JOB, message, may_pass=True) from None
        if error.status == 401:
            said = "the API server does not accept your credentials"
        message = meanings.get(error.status, _plain(said))
        raise JobError(Reason.INVALID_JOB, message, may_pass=error.status in (401, 403)) from None


def _plain(refusal: str) -> str:
    """Without CEL's boilerplate, and with the flag for the one field that only a cluster needs."""
    refusal = refusal.replace(': Invalid value: "object":', ":")
    return refusal.replace("spec.claimName:", "--claim (spec.claimName)")
