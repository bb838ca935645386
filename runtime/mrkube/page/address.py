"""Where a live page is: on loopback, which all of a machine's users can reach, behind a token."""

import os
import socket
from typing import NamedTuple, Self

HOST = "127.0.0.1"
POD_PORT = 7072
SNAPSHOT = "snapshot.json"
# A page asks for this name again at once, and the server delays each answer. A timer in the page
# would not do, since a browser slows the timers of a hidden tab.
NEXT_SNAPSHOT = "next.json"
REFRESH_SECONDS = 1


class Address(NamedTuple):
    listener: socket.socket
    token: str

    @classmethod
    def take(cls, port: int = 0, token: str | None = None) -> Self:
        return cls(socket.create_server((HOST, port)), token or os.urandom(16).hex())

    @property
    def url(self) -> str:
        return f"http://{HOST}:{self.listener.getsockname()[1]}/{self.token}/"
