"""Runs a job on a standing cluster of its own: `python -m benchmarks.standing MANIFEST`.

Its workers share no folder, so each fetches the other's buckets over TCP and TLS, as pods do.
"""

import os
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from benchmarks.engines import CORES

MRKUBE = str(Path(sys.executable).with_name("mrkube"))


def over_network(command):
    """For a command from `write_job`."""
    return [sys.executable, "-m", "benchmarks.standing", command[-1]]


def main():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = probe.getsockname()
    where = ["--coordinator", "{}:{}".format(*address)]
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        os.environ["MRKUBE_CREDENTIALS"] = f"{folder}/credentials"

        def start(*arguments):
            process = stack.enter_context(subprocess.Popen([MRKUBE, *arguments]))
            stack.callback(process.kill)
            return process

        coordinator = start("coordinator", "--listen", where[1], "--state", f"{folder}/queue")
        while coordinator.poll() is None and not is_listening(address):
            time.sleep(0.01)
        for _ in range(CORES):
            start("worker", "--cpus", "1", "--memory", "8Gi", *where)
        sys.exit(start("submit", sys.argv[1], "--wait", *where).wait())


def is_listening(address):
    with socket.socket() as client:
        return client.connect_ex(address) == 0


if __name__ == "__main__":
    main()
