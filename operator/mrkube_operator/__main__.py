"""`python -m mrkube_operator INSTALLATION`, as the chart's Deployment runs it."""

import argparse
import asyncio
import logging
import os
import sys

import msgspec

from mrkube.pods.installation import Installation
from mrkube_operator import metrics
from mrkube_operator.cluster import MAPREDUCE_JOB, connect
from mrkube_operator.owner import Key
from mrkube_operator.progress import Progress
from mrkube_operator.queueing import Queue
from mrkube_operator.reconcile import Reconciler
from mrkube_operator.reporting import Reporter
from mrkube_operator.stopping import GracePeriods
from mrkube_operator.watch import watch
from mrkube_operator.workqueue import WorkQueue


async def operate(installation: Installation, host: str) -> None:
    async with connect() as cluster:
        # kopf would start all the same, seem healthy, and never notice the CRD's coming.
        if not await cluster.serves(MAPREDUCE_JOB):
            sys.exit("the CRD is missing: kubectl apply --server-side -f charts/mrkube/crds")
        progress = Progress(on_news=lambda key: queue.add(key))
        reconciler = Reconciler(
            cluster, progress, Reporter(cluster), installation, Queue(), GracePeriods()
        )
        queue: WorkQueue[Key] = WorkQueue(metrics.measured(reconciler.reconcile))

        def stop() -> None:
            queue.close()
            progress.close()

        await watch(
            installation.namespaces,
            host,
            on_change=queue.add,
            on_stop=stop,
            is_stuck=queue.is_stuck,
        )


def main() -> None:
    parser = argparse.ArgumentParser(prog="mrkube_operator", description="Runs MapReduceJobs.")
    parser.add_argument("installation", help="its settings, as JSON")
    installation = msgspec.json.decode(parser.parse_args().installation, type=Installation)

    logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    logging.getLogger("mrkube_operator").setLevel(logging.INFO)
    # Probes and Services use the pod's first address, and a node may lack the other family.
    host = "::" if ":" in os.environ.get("MRKUBE_POD_IP", "") else "0.0.0.0"
    metrics.serve(host)
    asyncio.run(operate(installation, host))


if __name__ == "__main__":
    main()
