"""The word count, as a job's pods run it for tests: a map signs in, then waits to be let go."""

import os
import socket
import time
import uuid
from pathlib import Path

from mit import wc_map


def mapper(path, contents):
    gate, book = Path(os.environ["GATE"]), Path(path).name
    (
        gate / "started" / f"{book} {os.environ['NODE']} {socket.gethostname()} {uuid.uuid4()}"
    ).touch()
    wait(gate, book)
    return wc_map(path, contents)


def wait(gate, name):
    while not any(Path(gate, "open", each).exists() for each in (name, "all")):
        time.sleep(0.05)
