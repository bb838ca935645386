"""Tells which job each change in the cluster concerns. No other module imports kopf.

Only `on.event` handlers are used. kopf's others put a finalizer on the job, which would block its
deletion while the operator is down, or copy its spec to an annotation, which large files overflow.
"""

from collections.abc import Callable
from typing import Any

import kopf

from mrkube_operator.cluster import BATCH_JOB, DEPLOYMENT, MAPREDUCE_JOB, POD
from mrkube_operator.owner import JOB_LABEL, ROLE_LABEL, Key, Role

HEALTH_ENDPOINT = "http://0.0.0.0:8080/healthz"

_WATCHED_CHILDREN = {
    BATCH_JOB: JOB_LABEL,
    DEPLOYMENT: JOB_LABEL,
    POD: f"{JOB_LABEL},{ROLE_LABEL}={Role.COORDINATOR}",
}


async def watch(on_change: Callable[[Key], None], on_stop: Callable[[], None]) -> None:
    """Runs until the process is told to stop. Every job that exists counts as changed at first."""
    settings = kopf.OperatorSettings()
    settings.posting.enabled = False
    settings.scanning.disabled = True  # it would need the right to watch CRDs and namespaces
    settings.watching.chunk_size = 100

    @kopf.on.event(MAPREDUCE_JOB.api_version, MAPREDUCE_JOB.plural)
    async def job_changed(event: kopf.RawEvent, body: kopf.Body, **_: Any) -> None:
        seen = body.status.get("observedGeneration") == body.metadata["generation"]
        if not (seen and event["type"] == "MODIFIED"):  # else it is the echo of our own write
            on_change(Key(body.metadata["namespace"], body.metadata["name"]))

    async def child_changed(body: kopf.Body, **_: Any) -> None:
        on_change(Key(body.metadata["namespace"], body.metadata.labels[JOB_LABEL]))

    for kind, selector in _WATCHED_CHILDREN.items():
        settings.watching.label_selectors[kind.api_version, kind.plural] = selector
        kopf.on.event(kind.api_version, kind.plural, labels={JOB_LABEL: kopf.PRESENT})(
            child_changed
        )

    @kopf.on.cleanup()
    async def stop(**_: Any) -> None:
        on_stop()

    await kopf.operator(
        settings=settings, clusterwide=True, standalone=True, liveness_endpoint=HEALTH_ENDPOINT
    )
