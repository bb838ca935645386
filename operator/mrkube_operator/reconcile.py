"""Looks at one job as it is now, and does what that calls for.

It needs nothing from one call to the next, so it may fail or be killed between any two requests.
"""

from dataclasses import dataclass

from mrkube.model import JobError, Reason
from mrkube.model.resource import CANCEL_ANNOTATION
from mrkube.spec.status import Status
from mrkube_operator import children, clock, coordinators, crashes, statuses, troubles
from mrkube_operator.admission import admit, check_output
from mrkube_operator.children import COORDINATOR, ISOLATION, JOB_SECRET, WORKERS, credentials_in
from mrkube_operator.cluster import MAPREDUCE_JOB, Cluster, Forbidden, Invalid, Object
from mrkube_operator.installation import Installation
from mrkube_operator.owned import Children
from mrkube_operator.owner import Key, Owner
from mrkube_operator.pods import Blueprint
from mrkube_operator.progress import Progress
from mrkube_operator.reporting import PAUSE_SECONDS, Reporter
from mrkube_operator.troubles import Trouble

# Changes are heard at once. These are for what is not watched: a deleted Service, and the Events
# that say why a pod does not start.
RESYNC_SECONDS = 30
STARTING_RESYNC_SECONDS = 3


@dataclass
class Reconciler:
    cluster: Cluster
    progress: Progress
    reporter: Reporter
    installation: Installation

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
            # From the API server: a cached job might seem unfinished, and would be run again.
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
        if not await self.reporter.report(job, status, news.notices if news else ()):
            return PAUSE_SECONDS
        if status.phase != before.phase:
            return 0  # a phase is acted on only once it is written down
        if status.ended:
            return await self._clean_up(job, owned, status)
        return _next_look(job, status)

    def _forget(self, key: Key) -> None:
        self.progress.forget(key)
        self.reporter.forget(key)

    def _accept(self, job: Object, owner: Owner) -> Status:
        """Only here is the output checked, so that no newer operator stops a job that runs."""
        # Settled before any child is made, so that all of them get the same image.
        image = job["spec"].get("image", self.installation.job_image)
        status = statuses.accepted(job, image, clock.now())
        try:
            check_output(Blueprint(owner, admit(job), image, self.installation))
        except JobError as error:
            return statuses.failed(status, Trouble(error.reason, error.message), clock.now())
        return status

    async def _advance(self, job: Object, owned: Children, status: Status) -> Status:
        if (image := status.image) is None:
            return self._accept(job, owned.owner)
        if status.phase == "Suspended":
            self.progress.forget(owned.owner.key)
        status = await self._hear(owned, status)
        if status.ended:
            return status
        is_cancelled = CANCEL_ANNOTATION in job["metadata"].get("annotations", {})
        if is_cancelled and not self._may_have_ended(owned.owner, status):
            cancelled = Trouble(Reason.CANCELLED, "the job was cancelled")
            return statuses.failed(status, cancelled, clock.now())
        suspend = job["spec"].get("suspend")
        if status.phase == "Suspended":
            return status if suspend else statuses.started(status, clock.now())
        try:
            if suspend:
                gone = await owned.stop_pods()
                return statuses.suspended(status, clock.now()) if gone else status
            blueprint = Blueprint(owned.owner, admit(job), image, self.installation)
            status = await self._keep_running(blueprint, owned, status)
        except JobError as error:
            if status.step is None:
                return statuses.failed(status, Trouble(error.reason, error.message), clock.now())
            # It has run, so the fault is in a change, which can be taken back.
            status = statuses.troubled(status, Trouble("Refused", error.message))
        except (Forbidden, Invalid) as refusal:  # a quota, or a change that can be taken back
            status = statuses.troubled(status, Trouble("Refused", str(refusal)))
        return self._enforce_deadline(job, status)

    async def _hear(self, owned: Children, status: Status) -> Status:
        news = self.progress.latest(owned.owner)
        if news is None:
            return status
        status = statuses.heard(status, news, clock.now())
        if news.failure and (kill := troubles.memory_kill(await owned.pods(), news.failure)):
            return statuses.failed(status, kill, clock.now())
        return status

    async def _keep_running(self, job: Blueprint, owned: Children, status: Status) -> Status:
        made = {child: await owned.ensure(child, job) for child in children.of(job.installation)}
        pods = await owned.pods()

        candidates = coordinators.pods_of(made[COORDINATOR], pods)
        if coordinators.is_spent(made[COORDINATOR], candidates):
            return await _retire(owned, candidates, status)
        if address := coordinators.address(candidates):
            self.progress.follow(job.owner, address, credentials_in(made[JOB_SECRET]))
        else:
            self.progress.forget(job.owner.key)

        trouble = await troubles.diagnose(self.cluster, made[WORKERS], made[COORDINATOR], pods)
        trouble = trouble or self.progress.silence(job.owner)
        news = self.progress.latest(job.owner)
        if news and (trouble is None or trouble.reason == "OOMKilled"):
            kill = troubles.memory_kill(pods, news.last_failure)
            trouble = kill or trouble or statuses.retrying(news)
        is_blocked = trouble is not None and trouble.reason in ("Unschedulable", "FailedCreate")
        if not self.progress.silence(job.owner):
            trouble = statuses.held_up(news) or trouble
        present = made[WORKERS]["spec"]["replicas"]
        replicas = coordinators.workers_to_allow(job.spec.workers, present, pods, is_blocked)
        try:
            await owned.resize(made[WORKERS], job, replicas)
        finally:  # either change may be refused for good, and must not keep the other waiting
            if ISOLATION in made:
                await owned.readmit_operator(made[ISOLATION], job)
        return statuses.troubled(status, trouble)

    def _enforce_deadline(self, job: Object, status: Status) -> Status:
        left = _seconds_left(status.start_time, job["spec"].get("activeDeadlineSeconds"))
        if left is None or left > 0 or status.ended or status.phase == "Suspended":
            return status
        if self._may_have_ended(Owner.of(job), status):
            return status
        message = f"the job did not end within {job['spec']['activeDeadlineSeconds']} s"
        message += f"; {status.message}" if status.message else " (activeDeadlineSeconds)"
        return statuses.failed(status, Trouble(Reason.DEADLINE_EXCEEDED, message), clock.now())

    def _may_have_ended(self, owner: Owner, status: Status) -> bool:
        """A job that ended while the operator was away keeps that end."""
        is_catching_up = status.phase == "Running" and self.progress.is_catching_up_on(owner)
        return is_catching_up or self.progress.awaits_word(owner)

    async def _clean_up(self, job: Object, owned: Children, status: Status) -> float | None:
        """Only now, with the result written down, may the pod that knows it go."""
        self.progress.forget(owned.owner.key)
        for child in reversed(children.of(self.installation)):
            await owned.delete(child)
        left = _seconds_left(status.completion_time, job["spec"].get("ttlSecondsAfterFinished"))
        if left is None or left > 0:
            return left
        await self.cluster.delete_unchanged(MAPREDUCE_JOB, job)
        return None


async def _retire(owned: Children, pods: list[Object], status: Status) -> Status:
    """Deletes a spent coordinator when its time has come. That brings us back to make another."""
    crash = coordinators.crash(pods)
    if crash and not crashes.may_replace(status, crash, clock.seconds_since(crash.time)):
        return crashes.counted(status, crash, clock.now())
    await owned.delete(COORDINATOR)
    return status


def _next_look(job: Object, status: Status) -> float | None:
    if status.phase == "Suspended":
        return None
    settled = status.workers == job["spec"].get("workers") and status.reason is None
    seconds = RESYNC_SECONDS if settled else STARTING_RESYNC_SECONDS
    left = _seconds_left(status.start_time, job["spec"].get("activeDeadlineSeconds"))
    return seconds if left is None else min(seconds, max(left, PAUSE_SECONDS))


def _seconds_left(start: str | None, allowed: int | None) -> float | None:
    return None if start is None or allowed is None else allowed - clock.seconds_since(start)
