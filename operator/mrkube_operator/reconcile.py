"""Looks at one job as it is now, and does what that calls for.

It may fail or be killed between any two requests: what it forgets then, it finds out again.
"""

from dataclasses import dataclass

from mrkube.model import JobError
from mrkube.model.resource import Object
from mrkube.pods.installation import Installation
from mrkube.spec.status import Status
from mrkube_operator import clock, coordinators, statuses, stopping, troubles
from mrkube_operator.admission import admit, check_output
from mrkube_operator.children import COORDINATOR, JOB_SECRET, credentials_in
from mrkube_operator.cluster import MAPREDUCE_JOB, Cluster, Forbidden, Invalid
from mrkube_operator.owned import Children
from mrkube_operator.owner import Key, Owner
from mrkube_operator.pods import Blueprint
from mrkube_operator.progress import Progress
from mrkube_operator.queueing import Queue
from mrkube_operator.reporting import PAUSE_SECONDS, Reporter, is_transition
from mrkube_operator.room import SETTLING_SECONDS, Room
from mrkube_operator.stopping import GracePeriods
from mrkube_operator.troubles import Diagnosis
from mrkube_operator.upkeep import Upkeep

# Watched changes are handled at once. Resyncs are for what is not watched: a deleted Service, room
# in a quota, and the Events that say why a pod does not start.
RESYNC_SECONDS = 30
STARTING_RESYNC_SECONDS = 3


@dataclass
class Reconciler:
    cluster: Cluster
    progress: Progress
    reporter: Reporter
    installation: Installation
    queue: Queue
    grace: GracePeriods

    async def reconcile(self, key: Key) -> float | None:
        """Returns the seconds until the job needs another look, if it does."""
        seconds = await self._look(key)
        if self.reporter.has_unsent_events(key):
            return (
                STARTING_RESYNC_SECONDS
                if seconds is None
                else min(seconds, STARTING_RESYNC_SECONDS)
            )
        return seconds

    async def _look(self, key: Key) -> float | None:
        try:
            # The job is read afresh: a cached copy might seem unfinished, and would be run again.
            job = await self.cluster.get(MAPREDUCE_JOB, *key)
        except Forbidden:  # as when its namespace was deleted, and our Role with it
            self._forget(key)
            raise
        if job is None or "deletionTimestamp" in job["metadata"]:
            self._forget(key)  # owner references see to the rest
            return None

        owned, before = Children(self.cluster, Owner.of(job)), statuses.of(job)
        news = self.progress.latest(owned.owner)
        status = before if before.ended else await self._advance(job, owned, before)
        if not await self.reporter.report(job, status, news):
            return PAUSE_SECONDS
        if is_transition(before, status):
            return 0  # A transition is acted on in the next look, once its status is written.
        if status.ended:
            return await self._clean_up(job, owned, status)
        return self._next_look(job, status)

    def _next_look(self, job: Object, status: Status) -> float | None:
        if status.phase == "Suspended":
            return None
        reservation = self.queue.enter(job)
        if reservation.fitting.has_begun:
            return SETTLING_SECONDS
        if statuses.awaits_quota(status):  # Hundreds may wait, and only the first need be quick.
            return min(1 + 2 * self.queue.ahead_of(reservation), RESYNC_SECONDS)
        is_settled = (
            status.phase == "Running" and status.reason is None and not self._awaits_pods(job)
        )
        seconds = RESYNC_SECONDS if is_settled else STARTING_RESYNC_SECONDS
        left = stopping.seconds_left(job, status)
        return seconds if left is None else min(seconds, max(left, PAUSE_SECONDS))

    def _awaits_pods(self, job: Object) -> bool:
        news = self.progress.latest(Owner.of(job))
        return not news or any(demand.needed > len(demand.keep) for demand in news.demands)

    def _forget(self, key: Key) -> None:
        self.progress.forget(key)
        self.reporter.forget(key)
        self.grace.forget(key)
        self.queue.leave(key)

    def _accept(self, job: Object) -> Status:
        """The output is checked only here, so that a stricter operator fails no running job."""
        # The image is fixed before any child is made, so that all of them get the same one.
        image = job["spec"].get("image", self.installation.job_image)
        status = statuses.accepted(job, image, clock.now())
        try:
            check_output(self._blueprint(job, image))
        except JobError as error:
            return statuses.failed(status, Diagnosis(error.reason, error.message), clock.now())
        return status

    def _blueprint(self, job: Object, image: str) -> Blueprint:
        labels = job["metadata"].get("labels", {})
        return Blueprint(Owner.of(job), admit(job), image, self.installation, labels)

    async def _advance(self, job: Object, owned: Children, status: Status) -> Status:
        if (image := status.image) is None:
            self.queue.enter(job)  # A status write would change the version that gives its order.
            return self._accept(job)
        if status.phase == "Suspended":
            self.progress.forget(owned.owner.key)
        status = await self._stop_if_due(job, owned, await self._hear(owned, status))
        if status.ended:
            return status
        suspend = job["spec"].get("suspend")
        if status.phase == "Suspended":
            return status if suspend else statuses.started(status, clock.now())
        is_in_grace_period = stopping.cause(job, status) is not None
        try:
            if is_in_grace_period or statuses.is_refused(status):
                await self._follow_coordinator(owned)
            if suspend and is_in_grace_period:
                return status  # Its coordinator stays, since it may yet report the job's end.
            if suspend:
                self.queue.leave(owned.owner.key)
                gone = await owned.stop_pods()
                return statuses.suspended(status, clock.now()) if gone else status
            blueprint = self._blueprint(job, image)
            room = await Room.of(blueprint, self.cluster, self.queue, self.queue.enter(job))
            return await Upkeep(room, status, owned, self.progress, self.reporter).run()
        except JobError as error:
            if not await owned.has_run(status):
                return statuses.failed(status, Diagnosis(error.reason, error.message), clock.now())
            # The job has run, so the fault is in an edit of its spec, which the user can undo.
            return statuses.refused(status, error.message)
        except (Forbidden, Invalid) as refusal:  # a quota, or a change that can be taken back
            return statuses.refused(status, str(refusal))

    async def _follow_coordinator(self, owned: Children) -> None:
        """Upkeep does this too, but the job's end must be heard even if upkeep fails."""
        pods, batch_job = await owned.pods(), await owned.find(COORDINATOR)
        address = batch_job and coordinators.address(coordinators.pods_of(batch_job, pods))
        if address and (secret := await owned.find(JOB_SECRET)):
            self.progress.follow(owned.owner, address, credentials_in(secret))

    async def _stop_if_due(self, job: Object, owned: Children, status: Status) -> Status:
        """Call this right after `_hear`: an end that came during a request would be missed."""
        owner = owned.owner
        if status.ended or not (cause := stopping.cause(job, status)):
            self.grace.forget(owner.key)
            return status
        if status.phase != "Suspended" and not statuses.awaits_quota(status):
            if await self.grace.begin(owned, status):
                self.progress.ask_again(owner)
            self.grace.note(owner, self.progress.latest(owner))
            if self.grace.protects(owner):
                return status
        return statuses.failed(status, cause, clock.now())

    async def _hear(self, owned: Children, status: Status) -> Status:
        news = self.progress.latest(owned.owner)
        if news is None:
            return status
        status = statuses.heard(status, news, clock.now())
        if news.failure and (cause := troubles.cause_of_loss(await owned.pods(), news.failure)):
            return statuses.failed(status, cause, status.completion_time or clock.now())
        return status

    async def _clean_up(self, job: Object, owned: Children, status: Status) -> float | None:
        """The status must have the result by now, since this deletes the coordinator."""
        self.progress.forget(owned.owner.key)
        self.grace.forget(owned.owner.key)
        self.queue.leave(owned.owner.key)
        await owned.delete_all(self.installation)
        left = clock.seconds_left(
            status.completion_time, job["spec"].get("ttlSecondsAfterFinished")
        )
        if left is None or left > 0:
            return left
        await self.cluster.delete_unchanged(MAPREDUCE_JOB, job)
        return None
