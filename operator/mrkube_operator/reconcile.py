"""Looks at one job as it is now, and does what that calls for.

It keeps nothing from one call to the next, so it may fail or be killed between any two requests.
"""

import logging
from dataclasses import dataclass
from datetime import UTC, datetime

from mrkube.model import JobError, Reason
from mrkube.spec.crd import Status
from mrkube_operator import coordinators, statuses
from mrkube_operator.admission import admit
from mrkube_operator.children import CHILDREN, COORDINATOR, JOB_SECRET, Child, credentials_in
from mrkube_operator.cluster import MAPREDUCE_JOB, POD, Cluster, Invalid, Object
from mrkube_operator.owner import Key, Owner, Role
from mrkube_operator.pods import Blueprint
from mrkube_operator.progress import Progress

log = logging.getLogger(__name__)

# Changes are heard at once. This is for what is not watched, such as a deleted Service.
RESYNC_SECONDS = 30


@dataclass
class Reconciler:
    cluster: Cluster
    progress: Progress
    default_image: str
    security_context: Object

    async def reconcile(self, key: Key) -> float | None:
        """Returns the seconds until the job needs another look, if it does."""
        # From the API server: a cached job might seem unfinished, and would be run again.
        job = await self.cluster.get(MAPREDUCE_JOB, *key)
        if job is None or "deletionTimestamp" in job["metadata"]:
            self.progress.forget(key)  # owner references see to the rest
            return None

        owner, status = Owner.of(job), statuses.of(job)
        if status.image is None:
            # Settled before any child is made, so that all of them get the same image.
            await self._write(job, statuses.accepted(job, self.default_image, _now()))
            return 0
        if not status.ended:
            status = await self._advance(job, status, status.image)
            await self._write(job, status)
        if not status.ended:
            return RESYNC_SECONDS

        # Only now, with the result written down, may the pod that knows it go.
        self.progress.forget(key)
        for child in reversed(CHILDREN):
            await self._delete(owner, child)
        return None

    async def _advance(self, job: Object, status: Status, image: str) -> Status:
        owner = Owner.of(job)
        if news := self.progress.latest(owner):
            status = statuses.heard(status, news, _now())
        if not status.ended:
            try:
                await self._keep_running(Blueprint(owner, admit(job), image, self.security_context))
            except JobError as error:
                return statuses.failed(status, error.reason, error.message, _now())
        return status

    async def _keep_running(self, job: Blueprint) -> None:
        owner = job.owner
        children = {child: await self._ensure(job, child) for child in CHILDREN}
        # After the batch Job, so that every crash which it has counted is among them.
        pods = await self.cluster.select(POD, owner.namespace, owner.selector(Role.COORDINATOR))

        coordinators.check_crashes(pods)
        if address := coordinators.address(pods):
            self.progress.follow(owner, address, credentials_in(children[JOB_SECRET]))
            return
        self.progress.forget(owner.key)
        if coordinators.was_taken_away(children[COORDINATOR], pods):
            log.info("%s: replacing the coordinator", owner.key)
            await self._delete(owner, COORDINATOR)  # whose event brings us back to make another

    async def _ensure(self, job: Blueprint, child: Child) -> Object:
        namespace = job.owner.namespace
        if found := await self.cluster.get(child.kind, namespace, child.name(job.owner)):
            return found
        try:
            return await self.cluster.create(child.kind, namespace, child.build(job))
        except Invalid as refusal:
            message = f"Kubernetes refused the job's {child.kind.name}: {refusal}"
            raise JobError(Reason.INVALID_JOB, message) from None

    async def _delete(self, owner: Owner, child: Child) -> None:
        await self.cluster.delete(child.kind, owner.namespace, child.name(owner))

    async def _write(self, job: Object, status: Status) -> None:
        before = statuses.of(job)
        if status != before:
            await self.cluster.write_status(MAPREDUCE_JOB, job, status.model_dump(by_alias=True))
        if status.phase != before.phase:
            log.info("%s: %s", Owner.of(job).key, status.phase)


def _now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
