"""`mrkube ui`'s way into a pod, through a make-believe API server."""

import hashlib
import json
import socket
import struct
import threading
from base64 import b64encode
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import msgspec
import pytest
from kubernetes import client
from websocket import ABNF
from websocket._abnf import frame_buffer

from mrkube.cli.kube import KubeJobs
from mrkube.cli.kube_api import KubeApi
from mrkube.model import JobError
from mrkube.model.errors import Unreachable
from mrkube.page.address import POD_PORT, Address
from mrkube.page.server import serve_in_background
from mrkube.page.snapshot import snapshot_of
from tests.page import stories

SNAPSHOT = snapshot_of(stories.eventful().scheduler.statuses.view("job"))


class Api(BaseHTTPRequestHandler):
    """A pod's name says what becomes of a port-forward to it."""

    protocol_version = "HTTP/1.1"

    def do_GET(self):
        if self.headers["Authorization"] != "Bearer secret":
            self.send_error(401)
        elif "/pods/running/portforward" in self.path:
            self.upgrade()
            self.forward()
        elif "/pods/deaf/portforward" in self.path:
            self.upgrade()
            self.send_frame(b"\1connection refused")
            list(self.frames())  # the caller hangs up first
        elif "/portforward" in self.path:
            self.send_error(403 if "/pods/forbidden/" in self.path else 400)
        else:
            self.describe()

    def describe(self):
        labels = {"mrkube.io/role": "coordinator"}
        container = {"name": "coordinator", "containerID": "1", "ready": True, "restartCount": 0}
        started = {"status": {"containerStatuses": [container | {"image": "", "imageID": ""}]}}
        pods = [{"metadata": {"name": n, "labels": labels}} | started for n in self.server.pods]
        found = {"items": pods} if "/pods?" in self.path else {"metadata": {"uid": "uid"}}
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", len(body := json.dumps(found).encode()))
        self.end_headers()
        self.wfile.write(body)

    def upgrade(self):
        key = self.headers["Sec-WebSocket-Key"] + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
        self.send_response(101)
        self.send_header("Upgrade", "websocket")
        self.send_header("Connection", "Upgrade")
        self.send_header("Sec-WebSocket-Protocol", "v4.channel.k8s.io")
        self.send_header(
            "Sec-WebSocket-Accept", b64encode(hashlib.sha1(key.encode()).digest()).decode()
        )
        self.end_headers()
        for channel in 0, 1:
            self.send_frame(struct.pack("<BH", channel, POD_PORT))
        self.close_connection = True

    def frames(self):
        frames = frame_buffer(self.rfile.read, False)
        while (frame := frames.recv_frame()).opcode != ABNF.OPCODE_CLOSE:
            yield frame

    def forward(self):
        with socket.create_connection(self.server.page.listener.getsockname()) as pod:
            threading.Thread(target=self.relay, args=[pod.dup()]).start()
            for frame in self.frames():
                pod.sendall(frame.data[1:])
            pod.shutdown(socket.SHUT_WR)

    def relay(self, pod):
        with pod:
            while data := pod.recv(1000):
                self.send_frame(b"\0" + data)

    def send_frame(self, data):
        self.wfile.write(ABNF(1, 0, 0, 0, ABNF.OPCODE_BINARY, 0, data).format())


@pytest.fixture
def snapshot_among(tmp_path, monkeypatch):
    monkeypatch.setattr(client.Configuration, "_default", None)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Api) as api:
        api.page = Address.take(token="uid")
        serve_in_background(api.page, lambda: SNAPSHOT)
        threading.Thread(target=api.serve_forever, args=[0.01]).start()
        config = {
            "current-context": "test",
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "me"}}],
            "users": [{"name": "me", "user": {"token": "secret"}}],
            "clusters": [
                {"name": "test", "cluster": {"server": f"http://127.0.0.1:{api.server_port}"}}
            ],
        }
        (tmp_path / "config").write_text(json.dumps(config))

        def snapshot_among(*pods):
            api.pods = pods
            return KubeJobs(KubeApi(tmp_path / "config", None, None)).snapshot("job")

        yield snapshot_among
        api.shutdown()


def test_it_finds_the_coordinator_that_answers(snapshot_among):
    assert snapshot_among("failed", "running") == msgspec.json.encode(SNAPSHOT)


@pytest.mark.parametrize(
    ("pods", "why"),
    [
        ([], "coordinator is not running"),
        (["failed"], "port-forward to failed failed: Handshake status 400"),
        (["deaf"], "port-forward to deaf failed: connection refused"),
    ],
)
def test_it_says_why_if_none_does(snapshot_among, pods, why):
    with pytest.raises(Unreachable, match=why):
        snapshot_among(*pods)


def test_it_names_the_right_that_is_missing(snapshot_among):
    with pytest.raises(JobError, match="get and create pods/portforward in default"):
        snapshot_among("forbidden")
