"""One request to a pod's live page, which listens on loopback only. Slow to import."""

import http.client
import threading
from concurrent.futures import Future
from contextlib import closing

from kubernetes import client, stream

from mrkube.model import JobError, Reason
from mrkube.model.errors import Unreachable
from mrkube.page.address import HOST, POD_PORT


def get(namespace: str, pod: str, path: str, timeout: float) -> bytes:
    """The client sets no deadline on opening a port-forward, so a thread does the waiting."""
    body: Future[bytes] = Future()

    def ask() -> None:
        try:
            body.set_result(_get(namespace, pod, path, timeout))
        except Exception as error:
            body.set_exception(error)

    threading.Thread(target=ask, daemon=True).start()
    try:
        return body.result(timeout)
    except TimeoutError:
        raise Unreachable(f"no answer within {timeout:g} s") from None


def _get(namespace: str, pod: str, path: str, timeout: float) -> bytes:
    # A port-forward alters the API client that it is given, so it gets one of its own.
    connect = client.CoreV1Api(client.ApiClient()).connect_get_namespaced_pod_portforward
    try:
        forward = stream.portforward(connect, pod, namespace, ports=str(POD_PORT))
    except client.ApiException as error:
        if "Handshake status 403" in str(error.reason):
            # A WebSocket begins with a GET, so a role that lets kubectl in may not be enough.
            message = f"you need to get and create pods/portforward in {namespace}"
            raise JobError(Reason.INVALID_JOB, message) from None
        raise Unreachable(error.reason) from None
    with closing(forward), closing(http.client.HTTPConnection(HOST, POD_PORT)) as connection:
        connection.sock = forward.socket(POD_PORT)
        connection.sock.settimeout(timeout)
        try:
            connection.request("GET", path)
            response = connection.getresponse()
            body = response.read()
        except (OSError, http.client.HTTPException) as error:
            raise Unreachable(forward.error(POD_PORT) or str(error)) from None
    if response.status != http.client.OK:
        raise Unreachable(body.decode(errors="replace"))
    return body
