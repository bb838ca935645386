"""The Kubernetes API in plain dicts, found as kubectl finds it. Slow to import."""

import json
import os
import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote

import urllib3
from kubernetes import client, config, dynamic

from mrkube.model import JobError, Reason
from mrkube.model.errors import Unreachable
from mrkube.model.resource import Object

T = TypeVar("T")

READ_SECONDS = 15
_WRITE_SECONDS = 40  # An admission webhook may take 30.
_OWN_NAMESPACE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")


class Refusal(JobError):
    """The API server said no."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(Reason.INVALID_JOB, message, is_transient=status in (401, 403))
        self.status = status


class KubeApi:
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
        # The paths are known, so discovery would only take time.
        self._client: Any = dynamic.DynamicClient(  # type: ignore[no-untyped-call]
            client.ApiClient(settings), discoverer=lambda *_: None
        )

    def path(self, api_version: str, *rest: str, namespace: str | None = None) -> str:
        root = "/apis" if "/" in api_version else "/api"
        parts = (quote(part, safe="") for part in (namespace or self.namespace, *rest))
        return "/".join([root, api_version, "namespaces", *parts])

    def call(
        self,
        method: str,
        path: str,
        body: Object | None = None,
        meanings: Mapping[int, str] = {},
        **query: object,
    ) -> Object:
        """`meanings` has, by their HTTP status, better words for some refusals."""
        with explained(meanings):
            answer: Object = json.loads(self.open(method, path, body, **query).data)
        return answer

    def find(self, path: str) -> Object | None:
        try:
            return self.call("GET", path)
        except Refusal as refusal:
            if refusal.status != 404:
                raise
        return None

    def open(
        self, method: str, path: str, body: Object | None = None, **query: object
    ) -> urllib3.HTTPResponse:
        """Call it, and read the response, within `explained`."""
        response: urllib3.HTTPResponse = self._client.request(
            method,
            path,
            body,
            query_params=[(name, value) for name, value in query.items() if value],
            content_type="application/merge-patch+json"
            if method == "PATCH"
            else "application/json",
            serialize=False,
            _request_timeout=READ_SECONDS if method == "GET" else _WRITE_SECONDS,
        )
        return response


def within(seconds: float, call: Callable[[], T]) -> T:
    """The client sets no deadline on opening a WebSocket, so a thread does the waiting."""
    answer: Future[T] = Future()

    def ask() -> None:
        try:
            answer.set_result(call())
        except Exception as error:
            answer.set_exception(error)

    threading.Thread(target=ask, daemon=True).start()
    try:
        return answer.result(seconds)
    except TimeoutError:
        raise Unreachable(f"no answer within {seconds:g} s") from None


def open_websocket(opener: Any, subresource: str, namespace: str, pod: str, **options: Any) -> Any:
    """`opener` is one of `kubernetes.stream`'s. It alters the API client, so it gets a new one."""
    connect = getattr(
        client.CoreV1Api(client.ApiClient()), f"connect_get_namespaced_pod_{subresource}"
    )
    try:
        return opener(connect, pod, namespace, **options)
    except client.ApiException as error:
        if "Handshake status 403" in str(error.reason):
            # A WebSocket begins with a GET, so a role that lets kubectl in may not be enough.
            message = f"you need to get and create pods/{subresource} in {namespace}"
            raise JobError(Reason.INVALID_JOB, message) from None
        raise Unreachable(error.reason) from None


def _namespace_of(file: str, context: str | None) -> str:
    contexts, current = config.list_kube_config_contexts(file)  # type: ignore[no-untyped-call]
    chosen = next((each for each in contexts if each["name"] == context), current)
    return str(chosen["context"].get("namespace", "default"))


@contextmanager
def explained(meanings: Mapping[int, str] = {}) -> Iterator[None]:
    try:
        yield
    except urllib3.exceptions.ReadTimeoutError:
        raise Unreachable("the request to the API server timed out") from None
    except urllib3.exceptions.HTTPError as error:
        raise Unreachable(f"the API server does not answer: {error}") from None
    except client.ApiException as error:
        body = (
            error.body.decode()
            if isinstance(error.body, bytes)
            else str(error.body or error.reason)
        )
        answer = json.loads(body) if body.startswith("{") else {}
        said = answer.get("message", " ".join(body.split()))
        if not error.status or error.status == 429 or error.status >= 500:
            raise Unreachable(f"the API server failed: {said}") from None
        if error.status == 404 and "name" not in answer.get("details", {}):
            # It does not know the kind of object, which says nothing of this one.
            message = "mrkube is not installed in this cluster, or its API server is starting"
            raise JobError(Reason.INVALID_JOB, message, is_transient=True) from None
        if error.status == 401:
            said = "the API server does not accept your credentials"
        raise Refusal(error.status, meanings.get(error.status, _plain(said))) from None


def _plain(refusal: str) -> str:
    """Without CEL's boilerplate, and with the flag for the one field that only a cluster needs."""
    refusal = refusal.replace(': Invalid value: "object":', ":")
    return refusal.replace("spec.claimName:", "--claim (spec.claimName)")
