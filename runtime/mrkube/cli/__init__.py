"""The `mrkube` command. Each command imports gRPC or pydantic only if it needs them."""

import gc

from mrkube import tuning


def main() -> None:
    with tuning.importing():
        from mrkube.cli.app import app
    try:
        app(prog_name="mrkube")
    finally:
        gc.freeze()  # or Python would search all of gRPC for garbage as it exits
