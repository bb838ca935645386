"""A real S3 server on loopback: SeaweedFS's `weed`."""

import os
import socket
import subprocess
from contextlib import suppress
from datetime import timedelta

from obstore.exceptions import BaseError
from obstore.store import S3Store

from tests.project import wait_for

BUCKET = "data"
_SERVICES = ("master", "volume", "filer", "s3")


def _free_ports():
    """Below those that the system hands out, or another test might get one while weed is down."""
    for port in range(20000 + os.getpid() % 500 * 20, 32768):
        with suppress(OSError):
            socket.create_server(("127.0.0.1", port)).close()
            yield port


class Server:
    def __init__(self, folder):
        self.folder = folder
        flags = [f"{service}.port{kind}" for service in _SERVICES for kind in ("", ".grpc")]
        self.ports = dict(zip(flags, _free_ports(), strict=False))
        self.env = {
            "AWS_ACCESS_KEY_ID": "test",
            "AWS_SECRET_ACCESS_KEY": "testtest",
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{self.ports['s3.port']}",
        }
        self.store = S3Store(
            BUCKET,
            config={name.lower(): value for name, value in self.env.items()},
            client_options={"allow_http": True, "timeout": timedelta(seconds=30)},
            retry_config={"max_retries": 0},
        )

    def start(self):
        command = [
            *(
                "weed",
                "server",
                "-s3",
                f"-dir={self.folder}",
                "-ip=127.0.0.1",
                "-ip.bind=127.0.0.1",
            ),
            *("-master.telemetry=false", "-s3.port.iceberg=0"),
            *("-master.volumeSizeLimitMB=256", "-volume.max=40", "-volume.minFreeSpace=0"),
            *(f"-{flag}={port}" for flag, port in self.ports.items()),
        ]
        with (self.folder / "log").open("a") as log:
            # It takes its first user from the environment.
            self.process = subprocess.Popen(
                ["env", *map("=".join, self.env.items()), *command],
                cwd=self.folder,
                stdout=log,
                stderr=log,
            )
        wait_for(self._takes_writes, 100)

    def stop(self):
        self.process.kill()
        self.process.wait()

    def names(self, prefix):
        found = [entry["path"] for page in self.store.list(prefix) for entry in page]
        return sorted(name.removeprefix(f"{prefix}/") for name in found)

    def read(self, name):
        return bytes(self.store.get(name).bytes())

    def _takes_writes(self):
        assert self.process.poll() is None, (self.folder / "log").read_text()[-2000:]
        with suppress(BaseError, FileNotFoundError):
            return self.store.put("ready", b"makes the bucket too")
        return None
