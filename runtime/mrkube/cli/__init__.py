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
        gc.freeze()  # or Python would search all of gRPC for garbage as it exits


def _open_standard_streams() -> None:
    """If one is closed, a socket would get its number, and a child would replace that."""
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(descriptor, True)
    os.close(descriptor)
