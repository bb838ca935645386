"""A coordinator's process, from start to SIGTERM."""

import asyncio
import logging
import signal

from mrkube.commit import Superseded
from mrkube.coordinator.coordinator import Coordinator
from mrkube.coordinator.queue import SavedQueue
from mrkube.model.messages import Submission
from mrkube.page.address import Address
from mrkube.page.server import serve_in_background
from mrkube.rpc import transport
from mrkube.rpc.credentials import Credentials

log = logging.getLogger(__name__)


async def serve(
    listen: str,
    credentials: Credentials | None,
    queue: SavedQueue | None,
    pod_job: tuple[str, Submission] | None = None,
    page: Address | None = None,
) -> bool:
    """Returns whether it left no job unfinished."""
    told_to_stop = asyncio.Event()
    for number in signal.SIGTERM, signal.SIGINT:
        asyncio.get_running_loop().add_signal_handler(number, told_to_stop.set)
    server = None
    try:
        async with asyncio.TaskGroup() as group:
            coordinator = Coordinator(group, queue)
            # No job may open before the address is ours: another coordinator may be running them.
            server, port = transport.bind(coordinator.service(), listen, credentials)
            # No worker may call before the jobs are known: it would be told to drop their buckets.
            for job in queue.unfinished() if queue else ():
                coordinator.restore_job(*job)
            if pod_job:
                coordinator.add_pod_job(*pod_job)
            await server.start()
            log.info("listening on %s", transport.with_port(listen, port))
            if page:
                serve_in_background(page, coordinator.snapshot)
            group.create_task(coordinator.keep_time())
            await told_to_stop.wait()
            raise _Stopped
    except ExceptionGroup as errors:
        error = errors.exceptions[0]
        if isinstance(error, Superseded):
            log.warning("another coordinator has taken over")
        elif not isinstance(error, _Stopped):
            raise error from None
    finally:
        if server:
            await transport.stop(server)
    return not coordinator.is_busy


class _Stopped(Exception):
    """Ends the task group."""
