"""`python -m mrkube_operator`, as the chart's Deployment runs it."""

import argparse
import asyncio
import json
import logging

from mrkube_operator.cluster import Object, connect
from mrkube_operator.owner import Key
from mrkube_operator.progress import Progress
from mrkube_operator.reconcile import Reconciler
from mrkube_operator.watch import watch
from mrkube_operator.workqueue import WorkQueue


async def operate(job_image: str, job_security_context: Object) -> None:
    async with connect() as cluster:
        progress = Progress(on_news=lambda key: queue.add(key))
        reconciler = Reconciler(cluster, progress, job_image, job_security_context)
        queue: WorkQueue[Key] = WorkQueue(reconciler.reconcile)

        def stop() -> None:
            queue.close()
            progress.close()

        await watch(on_change=queue.add, on_stop=stop)


def main() -> None:
    parser = argparse.ArgumentParser(prog="mrkube_operator", description="Runs MapReduceJobs.")
    parser.add_argument("--job-image", required=True, help="for jobs that name no image")
    parser.add_argument(
        "--job-security-context",
        type=json.loads,
        default={},
        metavar="JSON",
        help="added to the securityContext of every job's pods",
    )
    options = parser.parse_args()

    logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    logging.getLogger("mrkube_operator").setLevel(logging.INFO)
    asyncio.run(operate(options.job_image, options.job_security_context))


if __name__ == "__main__":
    main()
