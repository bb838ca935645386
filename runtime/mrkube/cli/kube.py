"""Jobs in a Kubernetes cluster. Slow to import."""

import json
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from functools import cached_property
from typing import NamedTuple

import msgspec
import urllib3
from msgspec.structs import replace

from mrkube.cli import port_forward
from mrkube.cli.kube_api import READ_SECONDS, KubeApi, Refusal, explained
from mrkube.cli.kube_status import job_status, trouble
from mrkube.cli.outages import Outage
from mrkube.manifest import Manifest
from mrkube.model import JobError, Reason
from mrkube.model.errors import Unreachable
from mrkube.model.messages import JobStatus, Notice
from mrkube.model.resource import (
    API_VERSION,
    CANCEL_ANNOTATION,
    INSTALLATION,
    PLURAL,
    PUBLIC_NAMESPACE,
    ROLE_LABEL,
    UID_LABEL,
    Object,
)
from mrkube.page.address import SNAPSHOT
from mrkube.pods.installation import Installation

_CANCEL_POLLS = 30  # They are a second apart, and an outage is not among them.
_MAX_OBJECT_BYTES = 1536 << 10  # etcd's limit, whose refusal reads like an outage
# An operator sees a new job at once, so a job with no status after this long has no operator.
_UNSEEN_SECONDS = 15
_REPLACE_SECONDS = 75  # a little more than a worker has for its handover


class Container(NamedTuple):
    pod: str
    name: str
    id: str  # another after each restart
    is_running: bool


class KubeJobs:
    def __init__(self, api: KubeApi) -> None:
        self.api = api
        self.namespace = api.namespace
        self._streams: set[urllib3.HTTPResponse] = set()
        self._uids: dict[str, str] = {}  # A later job of the same name is not the one we follow.

    @cached_property
    def installation(self) -> Installation | None:
        """The installation that serves the namespace, if there is one."""
        found = self.api.find(self.api.path("v1", "configmaps", INSTALLATION))
        public = self.api.path("v1", "configmaps", INSTALLATION, namespace=PUBLIC_NAMESPACE)
        with suppress(Refusal):  # Only a chart with allNamespaces lets everyone read it.
            found = found or self.api.find(public)
        if not found:
            return None
        return msgspec.json.decode(found["data"]["installation.json"], type=Installation)

    @property
    def unserved(self) -> str:
        return (
            f"no operator serves the namespace {self.namespace}; use another, or have it added to"
            " the chart's namespaces"
        )

    def submit(self, manifest: Manifest, replace: bool = False) -> str:
        name: str = manifest["metadata"]["name"]
        if (size := len(json.dumps(manifest, ensure_ascii=False).encode())) > _MAX_OBJECT_BYTES:
            raise JobError(
                Reason.INVALID_JOB,
                f"the job and its files come to {size >> 10:,} KiB, and Kubernetes stores"
                f" {_MAX_OBJECT_BYTES >> 10:,}; name data in sideInputs, and give include a URL",
            )
        try:
            return self._create(manifest)
        except Refusal as refusal:
            # The name is checked last, so a job that would be refused never costs the old one.
            if not (replace and refusal.status == 409):
                raise
        self._remove(name)
        return self._create(manifest)

    def poll(self, job: str, wait_seconds: float = 0) -> JobStatus:
        time.sleep(wait_seconds)
        status = job_status(found := self.get(job))
        if "status" not in found and (why := self._why_unseen(found)):
            return replace(status, notices=(Notice(0, why),))
        return status

    def cancel(self, job: str) -> JobStatus:
        if (status := self.poll(job)).done:
            return status
        patch = {"metadata": {"uid": status.id, "annotations": {CANCEL_ANNOTATION: "true"}}}
        self.api.call("PATCH", self._path(job), patch)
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
        meanings = {404: deleted if job in self._uids else absent}
        found = self.api.call("GET", self._path(job), meanings=meanings)
        if self._uids.setdefault(job, uid := found["metadata"]["uid"]) != uid:
            raise JobError(Reason.INVALID_JOB, f"{deleted}, and another has its name")
        return found

    def started_containers(self, job: Object) -> list[Container]:
        """Leaves out sidecars: mrkube's own containers are named after their pod's role."""
        return [
            Container(pod["metadata"]["name"], each["name"], id, "running" in each.get("state", {}))
            for pod in self._pods_of(job)
            for each in pod["status"].get("containerStatuses", ())
            if each["name"] == pod["metadata"]["labels"][ROLE_LABEL]
            if (id := each.get("containerID"))
        ]

    def log(
        self, container: Container, since: str, follow: bool = False, previous: bool = False
    ) -> Iterator[bytes]:
        """Opens the log at once. Lines begin with a timestamp, as does `since` unless empty."""
        path = self.api.path("v1", "pods", container.pod, "log")
        query = {"timestamps": True, "sinceTime": since, "follow": follow, "previous": previous}
        try:
            with explained():
                response = self.api.open("GET", path, None, container=container.name, **query)
        except Refusal as refusal:
            if refusal.status in (400, 404):  # The container or the pod has gone.
                return iter(())
            raise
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
                return port_forward.get(self.namespace, pod, path, READ_SECONDS)
            except Unreachable as error:
                faults.append(f"the port-forward to {pod} failed: {error}")
        why = filter(None, [trouble(found.get("status", {})), *faults])
        raise Unreachable("\n".join(why) or "the job's coordinator is not running")

    def _lines(self, response: urllib3.HTTPResponse) -> Iterator[bytes]:
        try:
            with explained(), response:
                yield from response
        finally:
            self._streams.remove(response)

    def _create(self, manifest: Manifest) -> str:
        name: str = manifest["metadata"]["name"]
        meanings = {
            404: f"there is no namespace {self.namespace}",
            409: f"there is a job {name} in {self.namespace} already; give --replace, or a --name",
        }
        made = self.api.call("POST", self._path(), manifest, meanings, fieldValidation="Strict")
        self._uids[name] = made["metadata"]["uid"]
        return name

    def _remove(self, name: str) -> None:
        """Deletes the job, and waits while its workers save their buckets for its successor."""
        if not (old := self.api.find(self._path(name))):
            return
        self.api.call(
            "DELETE", self._path(name), {"preconditions": {"uid": old["metadata"]["uid"]}}
        )
        deadline = time.monotonic() + _REPLACE_SECONDS
        with suppress(Refusal, Unreachable):  # An account that may not list pods goes on at once.
            while self._pods_of(old) and time.monotonic() < deadline:
                time.sleep(0.5)

    def _why_unseen(self, job: Object) -> str | None:
        with suppress(Refusal):  # The account may not read ConfigMaps.
            if not self.installation:
                return self.unserved
        age = datetime.now(UTC) - datetime.fromisoformat(job["metadata"]["creationTimestamp"])
        if age.total_seconds() < _UNSEEN_SECONDS:
            return None
        return f"no operator has seen the job; does one run that serves {self.namespace}?"

    def _pods_of(self, job: Object) -> list[Object]:
        selector = f"{UID_LABEL}={job['metadata']['uid']}"
        return list(
            self.api.call("GET", self.api.path("v1", "pods"), labelSelector=selector)["items"]
        )

    def _path(self, *name: str) -> str:
        return self.api.path(API_VERSION, PLURAL, *name)
