"""Tells which job each change in the cluster concerns. No other module imports kopf.

Only `on.event` handlers are used. kopf's others put a finalizer on the job, which would block its
deletion while the operator is down, or copy its spec to an annotation, which large files overflow.
"""

import itertools
from collections.abc import Callable, Collection
from typing import Any

import kopf

from mrkube.model.resource import CANCEL_ANNOTATION, JOB_LABEL
from mrkube_operator.cluster import BATCH_JOB, DEPLOYMENT, MAPREDUCE_JOB, POD, REQUEST_SECONDS
from mrkube_operator.owner import Key

HEALTH_PORT = 8080
_RETRY_SECONDS = 5.0
# A live watch gets a bookmark each minute, so one that is silent for longer has lost its server.
_SILENCE_SECONDS = 70


async def watch(
    namespaces: Collection[str],
    host: str,
    on_change: Callable[[Key], None],
    on_stop: Callable[[], None],
    is_stuck: Callable[[], bool],
) -> None:
    """Runs until the process is told to stop. Every job that exists counts as changed at first."""
    settings = kopf.OperatorSettings()
    settings.posting.enabled = False
    settings.scanning.disabled = True  # it would need the right to watch CRDs and namespaces
    settings.watching.chunk_size = 100
    settings.networking.request_timeout = REQUEST_SECONDS
    settings.watching.inactivity_timeout = _SILENCE_SECONDS
    # A deleted namespace takes our Role with it, and kopf would give up on all the others too. It
    # does not retry a 404, so a missing CRD still ends it.
    settings.networking.error_backoffs = itertools.repeat(_RETRY_SECONDS)

    @kopf.on.event(MAPREDUCE_JOB.api_version, MAPREDUCE_JOB.plural)
    async def job_changed(event: kopf.RawEvent, body: kopf.Body, **_: Any) -> None:
        seen = body.status.get("observedGeneration") == body.metadata["generation"]
        is_our_echo = seen and event["type"] == "MODIFIED"
        # An annotation does not change the generation.
        if not is_our_echo or CANCEL_ANNOTATION in body.metadata.annotations:
            on_change(Key(body.metadata["namespace"], body.metadata["name"]))

    async def child_changed(body: kopf.Body, **_: Any) -> None:
        on_change(Key(body.metadata["namespace"], body.metadata.labels[JOB_LABEL]))

    for kind in BATCH_JOB, DEPLOYMENT, POD:
        settings.watching.label_selectors[kind.api_version, kind.plural] = JOB_LABEL
        kopf.on.event(kind.api_version, kind.plural, labels={JOB_LABEL: kopf.PRESENT})(
            child_changed
        )

    @kopf.on.probe()
    async def queue(**_: Any) -> None:
        if is_stuck():
            raise kopf.PermanentError("the work queue is stuck")

    @kopf.on.cleanup()
    async def stop(**_: Any) -> None:
        on_stop()

    await kopf.operator(
        settings=settings,
        clusterwide=not namespaces,
        namespaces=namespaces,
        standalone=True,
        liveness_endpoint=f"http://{f'[{host}]' if ':' in host else host}:{HEALTH_PORT}/healthz",
    )
