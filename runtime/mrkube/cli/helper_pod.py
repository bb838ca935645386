"""A short-lived pod in which one command reaches storage that this machine cannot. Slow to import.

It belongs to a batch Job that deletes itself, so it goes even if this process is killed.
"""

import select
import signal
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from typing import Any

from kubernetes import stream
from websocket import ABNF, WebSocketException

from mrkube import spec
from mrkube.cli import progress
from mrkube.cli.kube import KubeJobs
from mrkube.cli.kube_api import READ_SECONDS, KubeApi, open_websocket, within
from mrkube.model import JobError, Reason
from mrkube.model.errors import Unreachable
from mrkube.model.resource import HELPER_LABELS, HELPER_START_SECONDS, Object
from mrkube.pods.installation import Installation
from mrkube.pods.template import DATA, base, customized

# Under this name, the container gets the mounts and variables of the job's coordinator.
_CONTAINER = "coordinator"
_RESOURCES = {
    "requests": {"cpu": "50m", "memory": "128Mi"},
    "limits": {"cpu": "500m", "memory": "512Mi"},
}
# The pod lives for a minute, and then for as long as the command holds this lock.
_LOCK = "flock", "/tmp/busy"
_IDLE = f"trap : TERM; sleep 60 & wait; {' '.join(_LOCK)} true"
# The last byte on standard error tells the command's outcome. The container runtime's exit status
# is late, or wrong, while input is still being sent, so a failed command also drains its input.
_SUCCEEDED, _FAILED = b"\6", b"\25"
_REPORT_OUTCOME = r'if "$@"; then printf "\6" >&2; else printf "\25" >&2; cat >/dev/null; fi'
_POLL_SECONDS = 0.25
_QUIET_SECONDS = 5
_DELETE_SECONDS = 15
_SILENCE_SECONDS = 600
_LIFE_SECONDS = 24 * 3600
_STDIN, _STDOUT, _STDERR, _STATUS = range(4)


class Remote:
    """The command, as a file: writes go to its standard input, and reads come from its output.

    Both raise once the command has failed, or the connection has broken.
    """

    def __init__(self, websocket: Any) -> None:
        self._websocket = websocket
        self._unread = memoryview(b"")
        self._said = b""
        self._has_ended = False

    def write(self, data: bytes) -> int:
        while select.select([self._websocket], [], [], 0)[0] and not self._has_ended:
            self._receive()
        with _connection():
            self._websocket.send_binary(bytes([_STDIN]) + data)
        return len(data)

    def read(self, size: int) -> bytes:
        while not (self._unread or self._has_ended):
            self._receive()
        data, self._unread = bytes(self._unread[:size]), self._unread[size:]
        return data

    def wait(self) -> None:
        while self.read(1 << 20):
            pass

    def _receive(self) -> None:
        with _connection():
            kind, frame = self._websocket.recv_data(control_frame=True)
        channel, data = (frame[0], frame[1:]) if kind == ABNF.OPCODE_BINARY else (None, b"")
        if channel == _STDOUT:
            self._unread = memoryview(data)
        elif channel == _STDERR:
            self._said = (self._said + data)[-4096:]
            if self._said.endswith(_FAILED):
                said = self._said.removesuffix(_FAILED).decode(errors="replace").strip()
                raise JobError(Reason.STORAGE_ERROR, said.removeprefix("error: "))
        elif (channel == _STATUS and data) or kind == ABNF.OPCODE_CLOSE:
            self._has_ended = True
            if channel != _STATUS or not self._said.endswith(_SUCCEEDED):
                raise Unreachable("the pod went away before its work was done")


@contextmanager
def _connection() -> Iterator[None]:
    try:
        yield
    except (OSError, WebSocketException) as error:
        raise Unreachable(f"the connection to the pod broke: {error}") from None


@contextmanager
def on_claim(jobs: KubeJobs, claim: str, command: Sequence[str]) -> Iterator[Remote]:
    """Runs the command at the claim's root."""
    installation = _installation_of(jobs)
    template = base(installation, _container(installation.job_image), claim)
    with _running(jobs.api, template, claim, command) as remote:
        yield remote


@contextmanager
def beside(jobs: KubeJobs, job: Object, command: Sequence[str]) -> Iterator[Remote]:
    """Runs the command with the image, the volumes and the credentials of the job's coordinator."""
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
        options = {
            "container": _CONTAINER,
            "command": [*_LOCK, "sh", "-c", _REPORT_OUTCOME, "sh", *command],
            **streams,
        }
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
    template["metadata"]["labels"] |= HELPER_LABELS
    template["spec"] |= {"restartPolicy": "Never", "terminationGracePeriodSeconds": 10}
    return {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": {"generateName": "mrkube-helper-", "labels": HELPER_LABELS},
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
        if (waited := time.monotonic() - began) > _QUIET_SECONDS:
            why = _last_warning(api, pods[0] if pods else batch_job)
            is_gone = not api.find(api.path("batch/v1", "jobs", batch_job["metadata"]["name"]))
            if is_gone or waited > HELPER_START_SECONDS:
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
    """Waits until the Job has gone, so that the user's next command has its room in a quota."""
    path, deadline = api.path("batch/v1", "jobs", name), time.monotonic() + _DELETE_SECONDS
    with suppress(JobError, Unreachable):  # Left alone, the Job deletes itself.
        api.call("DELETE", path, {"propagationPolicy": "Foreground"})
        while api.find(path) and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)
