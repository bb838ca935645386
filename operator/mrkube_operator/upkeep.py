"""One look at a job that is to run: its room, its children, and what holds it up."""

from dataclasses import dataclass

from mrkube.model.messages import JobStatus, Position
from mrkube.model.resource import Object
from mrkube.spec.status import Status
from mrkube_operator import (
    children,
    clock,
    coordinators,
    crashes,
    kueue,
    scaling,
    statuses,
    troubles,
)
from mrkube_operator.children import COORDINATOR, ISOLATION, JOB_SECRET, credentials_in
from mrkube_operator.cluster import Forbidden
from mrkube_operator.owned import Children, is_stopping, live, pool_of
from mrkube_operator.owner import Role
from mrkube_operator.progress import Progress
from mrkube_operator.reporting import Reporter
from mrkube_operator.room import OVER_QUOTA, Room
from mrkube_operator.troubles import Diagnosis


@dataclass
class Upkeep:
    room: Room
    status: Status
    owned: Children
    progress: Progress
    reporter: Reporter

    def __post_init__(self) -> None:
        self.job = self.room.job
        self._step = Position.parse(self.status.step or "1/1").step
        self._pool = self.job.spec.pool_of(self._step)

    async def run(self) -> Status:
        if statuses.awaits_quota(self.status):
            return await self._wait_for_room()
        deployments = await self.owned.deployments()
        if not (deployments or self.room.is_admitted):
            status = await self._seek_admission()
            if not self.room.is_admitted:
                return status
        try:
            return await self._keep_running(deployments)
        except Forbidden as refusal:  # A quota may count any kind of child.
            self.room.reserve(())
            self.room.note_shortage(OVER_QUOTA in str(refusal))
            if self.room.must_give_way:
                return self._give_way(str(refusal))
            raise

    async def _wait_for_room(self) -> Status:
        # The Secret is made first and deleted last, so without it the job holds nothing.
        if await self.owned.find(JOB_SECRET):
            self.room.join_queue(self._pool)
            if not await self.owned.stop_pods():
                return self.status
            await self.owned.delete_all(self.job.installation)
        return await self._seek_admission()

    async def _seek_admission(self) -> Status:
        if why := await self.room.seek_admission(self._pool):
            return statuses.queued_for_quota(self.status, why, clock.now())
        return statuses.dequeued(self.status, clock.now()) if self.room.is_admitted else self.status

    def _give_way(self, shortage: str) -> Status:
        self.room.join_queue(self._pool)
        self.progress.forget(self.job.owner.key)
        why = f"it gives its pods back, and waits for room: {shortage}"
        return statuses.queued_for_quota(self.status, why, clock.now())

    async def _keep_running(self, deployments: dict[int, Object]) -> Status:
        job, owned, status = self.job, self.owned, self.status
        made = {
            child: await owned.ensure(child, job) for child in children.shared(job.installation)
        }
        for pool in job.spec.pools:
            if pool.number not in deployments:
                child = children.workers(pool, replicas=int(pool.number == self._pool.number))
                deployments[pool.number] = await owned.create(child, job)
        found = await owned.pods()
        await troubles.recall_evictions(owned.cluster, found)
        for pod, eviction in troubles.evictions(found):
            self.reporter.warn(job.owner, eviction.reason, f"{pod}: {eviction.message}")
        deployment, workers = (
            deployments[self._pool.number],
            self._workers(found, self._pool.number),
        )

        # The coordinator is made last, so that a job that is refused never touches its output.
        if status.phase == "Pending" and kueue.awaits_first_worker(deployment, workers):
            batch_job = await owned.find(COORDINATOR)
        else:
            batch_job = await owned.ensure(COORDINATOR, job)
        candidates = coordinators.pods_of(batch_job, found) if batch_job else []
        missing = [
            pool for pool, own in ((None, live(candidates)), (self._pool, workers)) if not own
        ]
        if batch_job and coordinators.is_spent(batch_job, candidates):
            self.room.reserve(missing)
            return await self._retire(candidates)
        if address := coordinators.address(candidates):
            self.progress.follow(job.owner, address, credentials_in(made[JOB_SECRET]))
        else:
            self.progress.forget(job.owner.key)

        news = self.progress.latest(job.owner)
        trouble = await troubles.diagnose(owned.cluster, deployment, batch_job, found)
        refusal = trouble.message if trouble and trouble.reason == "FailedCreate" else None
        # Room is of no use to a job whose pods are refused for another reason.
        is_refused = bool(refusal and OVER_QUOTA not in refusal)
        self.room.reserve(() if is_refused else missing)
        lacks_coordinator = is_refused and (refusal or "").startswith(Role.COORDINATOR)
        try:
            quota_trouble = await self._scale(deployments, found, news, trouble, lacks_coordinator)
        finally:  # Either change may be refused for good, and must not keep the other waiting.
            if ISOLATION in made:
                await owned.readmit_operator(made[ISOLATION], job)
        shortage = refusal if refusal and OVER_QUOTA in refusal else self.room.shortage()
        self.room.note_shortage(bool(missing and shortage) and not self._can_make_room(found))
        if shortage and self.room.must_give_way:
            return self._give_way(shortage)
        if wait := kueue.wait_of(batch_job, live(candidates), workers):
            return statuses.queued_at_gate(status, wait, clock.now())
        worst = (
            self._worst(trouble, news, found) or quota_trouble or troubles.recent_eviction(found)
        )
        return statuses.troubled(statuses.dequeued(status, clock.now()), worst)

    def _workers(self, found: list[Object], pool: int) -> list[Object]:
        return [pod for pod in live(found) if pool_of(pod) == pool]

    def _can_make_room(self, found: list[Object]) -> bool:
        """Whether the job has a pod that is stopping, or any worker besides one for this step."""
        pools = [pool for pool in map(pool_of, live(found)) if pool is not None]
        return pools not in ([], [self._pool.number]) or any(map(is_stopping, found))

    async def _scale(
        self,
        deployments: dict[int, Object],
        found: list[Object],
        news: JobStatus | None,
        trouble: Diagnosis | None,
        lacks_coordinator: bool,
    ) -> Diagnosis | None:
        """Returns the trouble, if a quota has no room for workers that the job could use."""
        spec, current = self.job.spec, self._pool
        is_blocked = trouble is not None and trouble.reason in ("Unschedulable", "FailedCreate")
        present = {pool: deployment["spec"]["replicas"] for pool, deployment in deployments.items()}
        wanted = {
            pool: scaling.wanted(spec, self._step, pool, n, news) for pool, n in present.items()
        }

        at, excess = current.number, None
        wanted[at] = coordinators.workers_to_allow(wanted[at], present[at], found, is_blocked)
        if wanted[at] > present[at]:
            # A ReplicaSet that a quota refused would take any room that came free, or else back off
            # for minutes.
            fitting, excess = self.room.workers_that_fit(
                current, len(self._workers(found, at)), wanted[at]
            )
            wanted[at] = max(present[at], fitting)
        least, most = spec.worker_bounds_of(self._step)
        most = max(1, wanted[at]) if excess else most
        self.progress.tell_bounds(self.job.owner, min(least, most), most)

        for pool in spec.pools:
            # Another step's workers are idle, and must not have the room that is needed now.
            replicas = 0 if pool.number != at and (is_blocked or excess) else wanted[pool.number]
            replicas = 0 if lacks_coordinator else replicas
            if replicas < present[pool.number]:
                workers = self._workers(found, pool.number)
                await self.owned.set_costs(
                    scaling.deletion_costs(pool.number, workers, replicas, news)
                )
            await self.owned.resize(deployments[pool.number], self.job, pool, replicas)
        return Diagnosis("QuotaFull", f"worker: {excess}") if excess else None

    def _worst(
        self, of_pods: Diagnosis | None, news: JobStatus | None, found: list[Object]
    ) -> Diagnosis | None:
        if silence := self.progress.silence(self.job.owner):
            return of_pods or silence
        if news and (of_pods is None or of_pods.reason == "OOMKilled"):
            cause = troubles.cause_of_loss(found, news.last_failure)
            of_pods = cause or of_pods or statuses.retrying(news)
        return statuses.held_up(news) or of_pods

    async def _retire(self, candidates: list[Object]) -> Status:
        """Deletes a spent batch Job after its back-off. The next look makes a new one."""
        crash = coordinators.crash(candidates)
        if crash and not crashes.may_replace(self.status, crash, clock.seconds_since(crash.time)):
            return crashes.counted(self.status, crash, clock.now())
        await self.owned.delete(COORDINATOR)
        return self.status
