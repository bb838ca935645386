"""What the operator has told a worker of its pod. Elsewhere, a worker has none."""

import os
import socket

NAME = os.environ.get("MRKUBE_POD", "")
POOL = int(os.environ.get("MRKUBE_POOL", "0"))


def host() -> str:
    """This worker's pod or process, in words for the user."""
    if NAME:
        return f"pod {NAME} on node {os.environ.get('MRKUBE_NODE')}"
    return f"process {os.getpid()} on {socket.gethostname()}"
