"""One look at a job that is to run: its room, its children, and what holds it up."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field

from mrkube.model.messages import JobStatus, Position
from mrkube.spec.status import Status
from mrkube_operator import (
    children,
    clock,
    coordinators,
    crashes,
    kueue,
    pods,
    scaling,
    statuses,
    troubles,
)
from mrkube_operator.children import COORDINATOR, ISOLATION, JOB_SECRET, credentials_in
from mrkube_operator.cluster import POD, REPLICA_SET, Forbidden, Invalid, Object
from mrkube_operator.owned import Children, is_stopping, live, pool_of
from mrkube_operator.pods import Blueprint
from mrkube_operator.progress import Progress
from mrkube_operator.queueing import Claim, Queue
from mrkube_operator.quotas import Amounts, Quotas, has_default_cpu_limit
from mrkube_operator.reporting import Reporter
from mrkube_operator.troubles import Trouble

_OVER_QUOTA = "exceeded quota"  # Kubernetes' own words


@dataclass
class Upkeep:
    job: Blueprint
    status: Status
    owned: Children
    progress: Progress
    reporter: Reporter
    queue: Queue
    claim: Claim
    _quotas: Quotas = field(default_factory=Quotas)
    _reserved: Amounts = field(default_factory=Counter)

    def __post_init__(self) -> None:
        self._step = Position.parse(self.status.step or "1/1").step
        self._pool = self.job.spec.pool_of(self._step)

    async def run(self) -> Status:
        await self._read_quotas()
        if statuses.awaits_quota(self.status):
            return await self._wait_for_room()
        deployments = await self.owned.deployments()
        if self._quotas and not (deployments or self.claim.is_admitted):
            status = await self._seek_admission()
            if not self.claim.is_admitted:
                return status
        self.claim.is_admitted = True
        try:
            return await self._keep_running(deployments)
        except Forbidden as refusal:
            if _OVER_QUOTA in str(refusal) and self.queue.must_give_way(self.claim, is_short=True):
                return self._queued(str(refusal))
            raise

    # Room

    async def _read_quotas(self) -> None:
        cluster, namespace = self.owned.cluster, self.job.owner.namespace
        self._reserved = self.queue.reserved_from(self.claim)
        self._quotas = await Quotas.of(cluster, namespace)
        if not self._quotas:
            return
        workers = (pods.worker(self.job, pool) for pool in self.job.spec.pools)
        templates = pods.coordinator(self.job), *workers
        if any(self._quotas.limit_cpu_of(template["spec"]) for template in templates):
            needs_one = not await has_default_cpu_limit(cluster, namespace)
            self.job = self.job._replace(needs_cpu_limit=needs_one)

    async def _wait_for_room(self) -> Status:
        self.claim.is_admitted = False
        # The Secret is made first and deleted last, so without it the job holds nothing.
        if await self.owned.find(JOB_SECRET):
            self.claim.amounts = self._cost(self._minimum())
            if not await self.owned.stop_pods():
                return self.status
            await self.owned.delete_all(self.job.installation)
        return await self._seek_admission()

    async def _seek_admission(self) -> Status:
        templates = self._minimum()
        cost = self._cost(templates)
        if excess := self._quotas.excess_when_empty(cost):
            self.claim.amounts = Counter()  # It must not hold up those that do fit.
            return self._queued(f"a coordinator and one worker can never fit: {excess}")
        self.claim.amounts = cost
        if excess := self._quotas.excess(cost, self._reserved) or await self._try_out(templates):
            ahead = self.queue.ahead_of(self.claim)
            behind = f", behind {ahead} older job{'s' * (ahead > 1)}" if ahead else ""
            return self._queued(f"it waits for room{behind}: {excess}")
        if self._quotas and not self.queue.has_settled(self.claim):
            return self.status
        self.claim.is_admitted = True
        return statuses.dequeued(self.status, clock.now())

    async def _try_out(self, templates: list[Object]) -> str | None:
        """Webhooks and a LimitRange add to a pod, so only a dry run tells what it really costs."""
        admitted = []
        for template in templates if self._quotas else ():
            metadata = template["metadata"] | {"generateName": f"{self.job.owner.child_name()}-"}
            pod = template | {"metadata": metadata}
            try:
                with suppress(Invalid):  # Making the job's children will bring that to light.
                    pod = await self.owned.cluster.create(
                        POD, self.job.owner.namespace, pod, dry_run=True
                    )
            except Forbidden as refusal:
                if _OVER_QUOTA in str(refusal):
                    return troubles.unnamed(str(refusal)).partition(", used:")[0]
            admitted.append(pod)
        return self._quotas.excess(self._cost(admitted), self._reserved)

    def _minimum(self) -> list[Object]:
        return [pods.coordinator(self.job), pods.worker(self.job, self._pool)]

    def _cost(self, minimum: list[Object]) -> Amounts:
        kinds = [child.kind for child in children.of(self.job)]
        objects = self._quotas.cost_of_objects(kinds + [REPLICA_SET] * len(self.job.spec.pools))
        return sum((self._quotas.cost_of_pod(pod["spec"]) for pod in minimum), objects)

    def _queued(self, why: str) -> Status:
        self.claim.is_admitted = False
        self.claim.fits_since = self.claim.short_since = None
        self.progress.forget(self.job.owner.key)
        return statuses.queued_for_quota(self.status, why, clock.now())

    # Running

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

        # Last, so that a job that is refused never touches its output.
        if status.phase == "Pending" and kueue.awaits_first_worker(deployment, workers):
            batch_job = await owned.find(COORDINATOR)
        else:
            batch_job = await owned.ensure(COORDINATOR, job)
        candidates = coordinators.pods_of(batch_job, found) if batch_job else []
        missing = self._reserve(has_coordinator=bool(live(candidates)), has_worker=bool(workers))
        if batch_job and coordinators.is_spent(batch_job, candidates):
            return await self._retire(candidates)
        if address := coordinators.address(candidates):
            self.progress.follow(job.owner, address, credentials_in(made[JOB_SECRET]))
        else:
            self.progress.forget(job.owner.key)

        news = self.progress.latest(job.owner)
        trouble = await troubles.diagnose(owned.cluster, deployment, batch_job, found)
        try:
            rationing = await self._scale(deployments, found, news, trouble)
        finally:  # Either change may be refused for good, and must not keep the other waiting.
            if ISOLATION in made:
                await owned.readmit_operator(made[ISOLATION], job)
        if shortage := self._lasting_shortage(missing, found, trouble):
            return self._queued(f"it has given its pods back, and waits for room: {shortage}")
        if wait := kueue.wait_of(batch_job, live(candidates), workers):
            return statuses.queued_at_gate(status, wait, clock.now())
        status = statuses.dequeued(status, clock.now())
        return statuses.troubled(
            status,
            self._worst(trouble, news, found) or rationing or troubles.recent_eviction(found),
        )

    def _workers(self, found: list[Object], pool: int) -> list[Object]:
        return [pod for pod in live(found) if pool_of(pod) == pool]

    def _reserve(self, has_coordinator: bool, has_worker: bool) -> Amounts:
        """Returns what the job lacks of its minimum, which no other job may take."""
        self.claim.amounts = Counter()
        for template, is_there in zip(self._minimum(), (has_coordinator, has_worker), strict=True):
            if not is_there:
                self.claim.amounts += self._quotas.cost_of_pod(template["spec"])
        return self.claim.amounts

    def _lasting_shortage(
        self, missing: Amounts, found: list[Object], trouble: Trouble | None
    ) -> str | None:
        refusal = trouble.message if trouble and _OVER_QUOTA in trouble.message else None
        shortage = (self._quotas.excess(missing) or refusal) if missing else None
        # A pod that is going, and each worker but one, can still make room.
        workers = [pod for pod in live(found) if pool_of(pod) is not None]
        can_shrink = len(workers) > 1 or any(pool_of(pod) != self._pool.number for pod in workers)
        is_short = bool(shortage) and not (can_shrink or any(map(is_stopping, found)))
        return shortage if self.queue.must_give_way(self.claim, is_short) else None

    async def _scale(
        self,
        deployments: dict[int, Object],
        found: list[Object],
        news: JobStatus | None,
        trouble: Trouble | None,
    ) -> Trouble | None:
        """Returns the trouble, if a quota has no room for workers that the job could use."""
        is_blocked = trouble is not None and trouble.reason in ("Unschedulable", "FailedCreate")
        rationing = None
        for pool in self.job.spec.pools:
            deployment, workers = deployments[pool.number], self._workers(found, pool.number)
            present = deployment["spec"]["replicas"]
            replicas = scaling.wanted(self.job.spec, self._step, pool.number, present, news)
            if pool.number == self._pool.number:
                replicas = coordinators.workers_to_allow(replicas, present, found, is_blocked)
            elif is_blocked and not news:  # Idle workers may have the coordinator's room.
                replicas = 0
            if replicas > present:
                # A ReplicaSet that a quota refuses would take any room that came free, or else back
                # off for minutes. A first worker is part of the minimum, and yields to nobody.
                cost = self._quotas.cost_of_pod(pods.worker(self.job, pool)["spec"])
                reserved = self._reserved if workers else Counter()
                room = self._quotas.times_it_fits(cost, reserved)
                if room is not None and len(workers) + room < replicas:
                    replicas = max(present, len(workers) + room)
                    excess = None if room else self._quotas.excess(cost, reserved)
                    rationing = Trouble("QuotaFull", f"worker: {excess}") if excess else None
            elif replicas < present:
                await self.owned.set_costs(
                    scaling.deletion_costs(pool.number, workers, replicas, news)
                )
            await self.owned.resize(deployment, self.job, pool, replicas)
        return rationing

    def _worst(
        self, of_pods: Trouble | None, news: JobStatus | None, found: list[Object]
    ) -> Trouble | None:
        if silence := self.progress.silence(self.job.owner):
            return of_pods or silence
        if news and (of_pods is None or of_pods.reason == "OOMKilled"):
            cause = troubles.cause_of_loss(found, news.last_failure)
            of_pods = cause or of_pods or statuses.retrying(news)
        return statuses.held_up(news) or of_pods

    async def _retire(self, candidates: list[Object]) -> Status:
        """Deletes a spent coordinator in due time. That brings us back to make another."""
        crash = coordinators.crash(candidates)
        if crash and not crashes.may_replace(self.status, crash, clock.seconds_since(crash.time)):
            return crashes.counted(self.status, crash, clock.now())
        await self.owned.delete(COORDINATOR)
        return self.status
