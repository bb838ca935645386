"""The `mrkube` command. Each command imports gRPC or pydantic only if it needs them."""

import gc
import os

from mrkube import tuning


def main() -> None:
    _open_standard_streams()
    with tuning.importing():
        from mrkube.cli.app import app
    try:
        app(prog_name="mrkube")
    finally:
        gc.freeze()  # Otherwise Python would search all of gRPC for garbage as it exits.


def _open_standard_streams() -> None:
    """A socket would take a closed stream's descriptor, which a child process then replaces."""
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(descriptor, True)
    os.close(descriptor)
