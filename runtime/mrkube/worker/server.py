"""A worker's process, from start to SIGTERM."""

import asyncio
import os
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack
from pathlib import Path

from mrkube import tuning
from mrkube.rpc import services, transport
from mrkube.rpc.credentials import Credentials
from mrkube.shuffle.index import CHUNK_BYTES
from mrkube.worker.budget import Budget
from mrkube.worker.fetch import PEERS_AT_A_TIME
from mrkube.worker.watchdog import Watchdog
from mrkube.worker.worker import Worker

# How long a leaving worker waits for the coordinator to hear of it, and for fetches to end.
SHUTDOWN_SECONDS = 2


async def serve(
    coordinator: str,
    listen: str,
    advertise: str,
    credentials: Credentials | None,
    budget: Budget,
    scratch: Path,
    shared: Path,
) -> None:
    """Peers reach the worker at `advertise`, in which a port of 0 means the one it listens on.

    Workers with the same `shared` folder read each other's buckets in place.
    """
    tuning.reuse_freed_blocks(8 * CHUNK_BYTES)
    loop = asyncio.get_running_loop()
    # A slot ties up a thread for each fetch, and peers must still be served.
    loop.set_default_executor(ThreadPoolExecutor(budget.slots * (PEERS_AT_A_TIME + 1) + 8))
    told_to_stop = asyncio.Event()
    for number in signal.SIGTERM, signal.SIGINT:
        loop.add_signal_handler(number, told_to_stop.set)

    # The id is this process's alone: a restarted worker holds nothing of what its namesake did.
    name = f"{socket.gethostname()}-{os.urandom(4).hex()}"
    try:
        async with AsyncExitStack() as stack, asyncio.TaskGroup() as group:
            worker = Worker(name, budget, scratch, shared, credentials, group)
            service = services.handler("Shuffle", FetchBuckets=worker.fetcher.serve)
            server, port = transport.bind(service, listen, credentials)
            await server.start()
            stack.push_async_callback(transport.stop, server, SHUTDOWN_SECONDS)
            stack.push_async_callback(worker.fetcher.disconnect)
            for slot in worker.slots:
                stack.callback(slot.close_process)
            watchdog = group.create_task(
                Watchdog(worker.slots, worker.store.blobs, budget.memory).run()
            )
            advertise = transport.with_port(advertise, port)
            working = group.create_task(worker.work_for(coordinator, advertise))
            await told_to_stop.wait()
            await worker.leave()
            await asyncio.wait([working], timeout=SHUTDOWN_SECONDS)
            working.cancel()
            watchdog.cancel()
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None
