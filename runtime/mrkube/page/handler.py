"""Answers one connection's HTTP requests for the live page."""

import hmac
import re
import socket
import time
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler

import msgspec

from mrkube.model.errors import Unreachable
from mrkube.page.address import NEXT_SNAPSHOT, REFRESH_SECONDS, SNAPSHOT
from mrkube.page.document import render
from mrkube.page.snapshot import Source

# Any other name may be a web site's, made to resolve to loopback. A port-forward changes the port.
_LOOPBACK = re.compile(r"(localhost|127\.0\.0\.1|\[::1\])(:[0-9]+)?", re.IGNORECASE)
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",  # the page itself has the rest
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class Handler(BaseHTTPRequestHandler):
    # The caller hangs up first: a port-forward may drop the end of an answer if we do.
    protocol_version = "HTTP/1.1"
    timeout = 10

    def __init__(self, connection: socket.socket, token: str, source: Source) -> None:
        self._token = token
        self._source = source
        super().__init__(connection, ("", 0), None)  # type: ignore[arg-type]

    def do_GET(self) -> None:
        hosts = self.headers.get_all("Host", [])
        token, slash, name = self.path.partition("?")[0].removeprefix("/").partition("/")
        if len(hosts) != 1 or not _LOOPBACK.fullmatch(hosts[0]):
            self._send(HTTPStatus.FORBIDDEN, b"Ask for this page as localhost or 127.0.0.1.")
        elif hmac.compare_digest(token.encode(), self._token.encode()) and slash:
            self._show(name)
        else:
            self._send(HTTPStatus.NOT_FOUND, b"Use the whole address that mrkube printed.")

    def log_message(self, format: str, *args: object) -> None:
        """The token must not get into a log."""

    def _show(self, name: str) -> None:
        try:
            if name in (SNAPSHOT, NEXT_SNAPSHOT):
                time.sleep(REFRESH_SECONDS * (name == NEXT_SNAPSHOT))
                self._send(HTTPStatus.OK, msgspec.json.encode(self._source()), "application/json")
            elif name:
                self._send(HTTPStatus.NOT_FOUND, b"There is no such page.")
            else:
                self._send(HTTPStatus.OK, render(self._source(), live=True), "text/html")
        except Unreachable as error:
            self._send(HTTPStatus.SERVICE_UNAVAILABLE, str(error).encode())

    def _send(self, status: HTTPStatus, body: bytes, kind: str = "text/plain") -> None:
        self.send_response(status)
        self.send_header("Content-Type", f"{kind}; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        for name, value in _HEADERS.items():
            self.send_header(name, value)
        if status is HTTPStatus.SERVICE_UNAVAILABLE:  # as while the job's pods start
            self.send_header("Refresh", "2")
        self.end_headers()
        self.wfile.write(body)
