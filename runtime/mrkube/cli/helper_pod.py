"""A short-lived pod in which one command reaches storage that this machine cannot. Slow to import.

It belongs to a batch Job that deletes itself, so it goes even if this process is killed.
"""

import json
import signal
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from typing import Any

from kubernetes import stream
from websocket import WebSocketException

from mrkube import spec
from mrkube.cli import progress
from mrkube.cli.kube import KubeJobs
from mrkube.cli.kube_api import READ_SECONDS, KubeApi, open_websocket, within
from mrkube.cli.kube_status import Object
from mrkube.model import JobError, Reason
from mrkube.model.errors import Unreachable
from mrkube.pods.installation import Installation
from mrkube.pods.template import DATA, base, customized

# What a job's templates give its coordinator, which can read the output, they give this container.
_CONTAINER = "coordinator"
_RESOURCES = {
    "requests": {"cpu": "50m", "memory": "128Mi"},
    "limits": {"cpu": "500m", "memory": "512Mi"},
}
# The pod waits a minute for the command, which holds this lock, and then until that has ended.
_LOCK = "flock", "/tmp/busy"
_IDLE = f"trap : TERM; sleep 60 & wait; {' '.join(_LOCK)} true"
_POLL_SECONDS = 0.25
_PATIENCE_SECONDS = 5
_START_SECONDS = 300
_FAREWELL_SECONDS = 15
_SILENCE_SECONDS = 600
_LIFE_SECONDS = 24 * 3600
_STDIN, _STDOUT, _STDERR, _STATUS = range(4)


class Remote:
    """The command, as a file: writes go to its standard input, and reads come from its output."""

    def __init__(self, websocket: Any) -> None:
        self._websocket = websocket
        self._unread = memoryview(b"")
        self._said = b""
        self._status: Object | None = None

    def write(self, data: bytes) -> int:
        try:
            self._websocket.send_binary(bytes([_STDIN]) + data)
        except (OSError, WebSocketException) as error:
            self.wait()  # It has probably said why it stopped reading.
            raise Unreachable(f"the connection to the pod broke: {error}") from None
        return len(data)

    def read(self, size: int) -> bytes:
        """Raises, and does not just end, if the command has failed or the connection has broken."""
        while not self._unread and self._status is None:
            self._receive()
        data, self._unread = bytes(self._unread[:size]), self._unread[size:]
        if not data and self._status and self._status["status"] != "Success":
            said = self._said.decode(errors="replace").strip() or self._status.get("message", "")
            raise JobError(Reason.STORAGE_ERROR, said.removeprefix("error: "))
        return data

    def wait(self) -> None:
        while self.read(1 << 20):
            pass

    def _receive(self) -> None:
        try:
            frame = self._websocket.recv()
        except (OSError, WebSocketException) as error:
            raise Unreachable(f"the connection to the pod broke: {error}") from None
        if not frame:
            raise Unreachable("the pod hung up before its command had ended")
        channel, data = frame[0], frame[1:]
        if channel == _STDOUT:
            self._unread = memoryview(data)
        elif channel == _STDERR:
            self._said = (self._said + data)[-4096:]
        elif channel == _STATUS and data:
            self._status = json.loads(data)


@contextmanager
def on_claim(jobs: KubeJobs, claim: str, command: Sequence[str]) -> Iterator[Remote]:
    """It runs at the claim's root."""
    installation = _installation_of(jobs)
    template = base(installation, _container(installation.job_image), claim)
    with _running(jobs.api, template, claim, command) as remote:
        yield remote


@contextmanager
def beside(jobs: KubeJobs, job: Object, command: Sequence[str]) -> Iterator[Remote]:
    """It has the image, the volumes and the credentials that the job's coordinator had."""
    given, container = spec.validate(job).spec, _container(job["status"]["image"])
    template = base(_installation_of(jobs), container, given.claim_name, given.env, given.env_from)
    template = customized(template, given.coordinator_pod_template or given.pod_template)
    # A sidecar that never ends would keep the pod for good.
    template["spec"]["containers"][1:] = []
    template["spec"]["containers"][0]["resources"] = _RESOURCES
    with _running(jobs.api, template, given.claim_name, command) as remote:
        yield remote


def _installation_of(jobs: KubeJobs) -> Installation:
    if not jobs.installation:
        raise JobError(Reason.INVALID_JOB, jobs.unserved)
    return jobs.installation


def _container(image: str) -> Object:
    command = ["/bin/sh", "-c", _IDLE]
    return {"name": _CONTAINER, "image": image, "command": command, "resources": _RESOURCES}


@contextmanager
def _running(
    api: KubeApi, template: Object, claim: str | None, command: Sequence[str]
) -> Iterator[Remote]:
    if claim:
        absent = f"there is no claim {claim} in the namespace {api.namespace}"
        api.call("GET", api.path("v1", "persistentvolumeclaims", claim), meanings={404: absent})
        template["spec"]["containers"][0]["workingDir"] = DATA
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    batch_job = api.call("POST", api.path("batch/v1", "jobs"), _batch_job(template))
    try:
        pod = _started_pod(api, batch_job)
        streams = {"stdin": True, "stdout": True, "stderr": True, "_preload_content": False}
        options = {"container": _CONTAINER, "command": [*_LOCK, *command], **streams}
        session = within(
            READ_SECONDS,
            lambda: open_websocket(stream.stream, "exec", api.namespace, pod, **options),
        )
        # The session's own methods would keep all that the command prints in memory.
        with closing(session.sock.sock):
            session.sock.settimeout(_SILENCE_SECONDS)
            yield (remote := Remote(session.sock))
            remote.wait()
    finally:
        _delete(api, batch_job["metadata"]["name"])


def _batch_job(template: Object) -> Object:
    labels = {"app.kubernetes.io/managed-by": "mrkube", "app.kubernetes.io/component": "helper"}
    template["metadata"]["labels"] |= labels
    template["spec"] |= {"restartPolicy": "Never", "terminationGracePeriodSeconds": 10}
    return {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": {"generateName": "mrkube-helper-", "labels": labels},
        "spec": {
            "backoffLimit": 0,
            "activeDeadlineSeconds": _LIFE_SECONDS,
            "ttlSecondsAfterFinished": 0,
            "template": template,
        },
    }


def _started_pod(api: KubeApi, batch_job: Object) -> str:
    began, told = time.monotonic(), ""
    selector = f"batch.kubernetes.io/controller-uid={batch_job['metadata']['uid']}"
    while True:
        pods = api.call("GET", api.path("v1", "pods"), labelSelector=selector)["items"]
        if pods and pods[0]["status"].get("phase") == "Running":
            return str(pods[0]["metadata"]["name"])
        if (waited := time.monotonic() - began) > _PATIENCE_SECONDS:
            why = _last_warning(api, pods[0] if pods else batch_job)
            is_gone = not api.find(api.path("batch/v1", "jobs", batch_job["metadata"]["name"]))
            if is_gone or waited > _START_SECONDS:
                raise Unreachable(
                    f"the pod that would reach the files did not start: {why or told}"
                )
            if why and not told:
                progress.note(f"waiting for a pod to reach the files: {why}")
            told = why or told
        time.sleep(_POLL_SECONDS)


def _last_warning(api: KubeApi, about: Object) -> str:
    selector = f"involvedObject.uid={about['metadata']['uid']},type=Warning"
    events = api.call("GET", api.path("v1", "events"), fieldSelector=selector)["items"]
    return str(events[-1]["message"]).rpartition('" is forbidden: ')[2] if events else ""


def _delete(api: KubeApi, name: str) -> None:
    """Waits until it has gone, so that its room in a quota is free for what the user does next."""
    path, deadline = api.path("batch/v1", "jobs", name), time.monotonic() + _FAREWELL_SECONDS
    with suppress(JobError, Unreachable):  # Then it deletes itself.
        api.call("DELETE", path, {"propagationPolicy": "Foreground"})
        while api.find(path) and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)
