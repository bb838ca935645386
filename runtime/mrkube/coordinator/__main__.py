"""A local run's coordinator. It starts sooner than `mrkube coordinator`, having no options."""

import sys
from pathlib import Path

from mrkube import tuning

with tuning.importing():
    import asyncio

    from mrkube.coordinator.queue import SavedQueue
    from mrkube.coordinator.server import serve

address, state = sys.argv[1:]
asyncio.run(serve(address, None, SavedQueue(Path(state))))
