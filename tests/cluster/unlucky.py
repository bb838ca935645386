"""The operator, but each of its requests fails twice before it works.

The first try is turned away, as by HTTP 429. The second takes effect, but its answer is lost.
And a look at the job named "fatal" ends the task that serves it.
"""

import asyncio
from collections import Counter

from mrkube_operator import watch, workqueue
from mrkube_operator.__main__ import main
from mrkube_operator.cluster import ApiError, Cluster

tries = Counter()
send = Cluster._request


async def unlucky(self, method, path, **options):
    if "/namespaces/" not in path:  # before the queue is there, the retry is a restart
        return await send(self, method, path, **options)
    if path.endswith("/mapreducejobs/fatal"):
        raise asyncio.CancelledError
    body = options.get("body")
    # Each phase's and each crash's status is a request of its own, so that all of them fail.
    status = body[-1]["value"] if path.endswith("/status") else {}
    request = method, path, status.get("phase"), status.get("coordinatorCrashes")
    tries[request] += 1
    nth = tries[request]
    if nth == 1:
        raise ApiError("too many requests")
    if nth == 2:
        try:
            await send(self, method, path, **options)
        finally:
            raise ConnectionResetError
    return await send(self, method, path, **options)


Cluster._request = unlucky
# There are dozens of failures in a row, and the test has no time for the usual patience.
workqueue._LAST_RETRY_SECONDS = 0.1
watch._RETRY_SECONDS = 0.5
main()
