"""A local run's worker. It starts sooner than `mrkube worker`, having no options to parse."""

import sys
from pathlib import Path

from mrkube import tuning

with tuning.importing():
    import asyncio

    from mrkube.worker.budget import Budget
    from mrkube.worker.server import serve

coordinator, address, cpus, memory, shared = sys.argv[1:]
budget = Budget.of(int(cpus), int(memory))
asyncio.run(serve(coordinator, address, address, None, budget, Path.cwd(), Path(shared)))
