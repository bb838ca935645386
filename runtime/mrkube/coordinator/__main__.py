"""A local run's coordinator. It starts sooner than `mrkube coordinator`, having no options."""

import os
import sys
from pathlib import Path

from mrkube import tuning

# To find plugins, Pydantic would read every installed package.
os.environ["PYDANTIC_DISABLE_PLUGINS"] = "__all__"

with tuning.importing():
    import asyncio
    import socket

    from mrkube.coordinator.queue import SavedQueue
    from mrkube.coordinator.server import serve
    from mrkube.page.address import Address

address, state, *about_page = sys.argv[1:]
page = None
if about_page:
    listener, token_file = about_page
    page = Address(socket.socket(fileno=int(listener)), Path(token_file).read_text())
asyncio.run(serve(address, None, SavedQueue(Path(state)), page=page))
