"""One request to a pod's live page, which listens on loopback only. Slow to import."""

import http.client
from contextlib import closing

from kubernetes import stream

from mrkube.cli.kube_api import open_websocket, within
from mrkube.model.errors import Unreachable
from mrkube.page.address import HOST, POD_PORT


def get(namespace: str, pod: str, path: str, timeout: float) -> bytes:
    return within(timeout, lambda: _get(namespace, pod, path, timeout))


def _get(namespace: str, pod: str, path: str, timeout: float) -> bytes:
    forward = open_websocket(stream.portforward, "portforward", namespace, pod, ports=str(POD_PORT))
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
