"""One job's room under its namespace's quotas, as of one look. `queueing` has the rules."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from mrkube.model.resource import HELPER_LABELS, HELPER_START_SECONDS, Object
from mrkube.spec.pods import Pool
from mrkube_operator import children, clock, pods, troubles
from mrkube_operator.cluster import BATCH_JOB, POD, REPLICA_SET, Cluster, Forbidden, Invalid
from mrkube_operator.pods import Blueprint
from mrkube_operator.queueing import Queue, Reservation
from mrkube_operator.quotas import Amounts, Quotas

OVER_QUOTA = "exceeded quota"  # Kubernetes' own words
# A job is admitted only if it still fits after this long. Reservations may be a moment behind: jobs
# that were applied with it have yet to be looked at, or a running job has just lost a pod.
SETTLING_SECONDS = 1
# A quota goes on counting a pod for a moment after it has gone.
_SHORTAGE_SECONDS = 5
# Pods of other workloads may stay for good. A job that they keep out for this long lets others by.
_CROWDED_OUT_SECONDS = 30


@dataclass
class Room:
    """A pool of None stands for the coordinator."""

    job: Blueprint
    _cluster: Cluster
    _queue: Queue
    _own: Reservation
    _quotas: Quotas
    _reserved: Amounts

    @classmethod
    async def of(cls, job: Blueprint, cluster: Cluster, queue: Queue, own: Reservation) -> Self:
        # Reservations are read before quotas, so that a pod made in between counts in at least one.
        reserved = queue.reserved_from(own)
        quotas = await Quotas.of(cluster, job.owner.namespace)
        if quotas and not own.is_admitted:
            reserved += await _wanted_by_helpers(cluster, job.owner.namespace, quotas)
        pools = (None, *job.spec.pools) if quotas.has_rules else ()
        needs_limit = any(quotas.need_cpu_limit(_template(job, pool)["spec"]) for pool in pools)
        return cls(job._replace(needs_cpu_limit=needs_limit), cluster, queue, own, quotas, reserved)

    @property
    def is_admitted(self) -> bool:
        return self._own.is_admitted

    # Waiting

    def join_queue(self, pool: Pool) -> None:
        self._own.is_admitted = False
        self._own.short.note(False)
        self._own.amounts = self._minimum(pool)

    async def seek_admission(self, pool: Pool) -> str | None:
        """Returns why the job must queue. Without a reason, it is admitted now or in a moment."""
        own, quotas = self._own, self._quotas
        excess = quotas.excess(self._minimum(pool), self._reserved) or await self._dry_run(pool)
        own.amounts = cost = self._minimum(pool)
        own.is_admitted = False
        own.fitting.note(not excess)
        if not excess:
            is_settled = self._queue.is_open and own.fitting.seconds >= SETTLING_SECONDS
            own.is_admitted = is_settled or not quotas
            return None
        if too_much := quotas.excess_when_empty(cost):
            own.amounts = Counter()
            return f"a coordinator and one worker can never fit: {too_much}"
        has_yielded = own.crowded_out.seconds >= _CROWDED_OUT_SECONDS
        is_alone = has_yielded or not self._queue.has_admitted(own.owner.namespace)
        own.crowded_out.note(is_alone and bool(quotas.excess(cost)))
        if has_yielded and own.crowded_out.has_begun:
            own.amounts = Counter()
        ahead = self._queue.ahead_of(own)
        behind = f", behind {ahead} older job{'s' * (ahead > 1)}" if ahead else ""
        return f"it waits for room{behind}: {excess}"

    # Running

    def reserve(self, missing: Iterable[Pool | None]) -> None:
        """Keeps other jobs from taking the room for the pods of the minimum that this job lacks."""
        self._own.is_admitted = True
        self._own.fitting.note(False)
        self._own.crowded_out.note(False)
        self._own.amounts = sum(map(self._cost, missing), Counter())

    def shortage(self) -> str | None:
        return self._quotas.excess(self._own.amounts)

    def note_shortage(self, is_short: bool) -> None:
        self._own.short.note(is_short)

    @property
    def must_give_way(self) -> bool:
        """A job that cannot have its minimum would only keep others from theirs."""
        return self._own.short.seconds >= _SHORTAGE_SECONDS

    def workers_that_fit(self, pool: Pool, present: int, wanted: int) -> tuple[int, str | None]:
        """How many of the wanted workers fit and, if not even one more does, why."""
        # A first worker is part of the minimum, and yields to nobody.
        cost, reserved = self._cost(pool), self._reserved if present else Counter()
        more = self._quotas.times_it_fits(cost, reserved)
        if more is None or present + more >= wanted:
            return wanted, None
        return present + more, self._quotas.excess(cost, reserved)

    # Costs

    async def _dry_run(self, pool: Pool) -> str | None:
        """Only a dry run tells what webhooks add to a pod. Returns the excess, if there is one."""
        owner = self.job.owner
        for each in (None, pool) if self._quotas else ():
            template = _template(self.job, each)
            template["metadata"]["generateName"] = f"{owner.child_name()}-"
            try:
                pod = await self._cluster.create(POD, owner.namespace, template, dry_run=True)
            except (Forbidden, Invalid) as refusal:
                if OVER_QUOTA in str(refusal):
                    return troubles.unnamed(str(refusal)).partition(", used:")[0]
                continue  # A policy may refuse only the operator's pods. The real pods will tell.
            real, reckoned = (self._quotas.cost_of_pod(it["spec"]) for it in (pod, template))
            self._own.surcharges[each.number if each else None] = real - reckoned
        return self._quotas.excess(self._minimum(pool), self._reserved)

    def _minimum(self, pool: Pool) -> Amounts:
        kinds = [child.kind for child in children.of(self.job)]
        objects = self._quotas.cost_of_objects(kinds + [REPLICA_SET] * len(self.job.spec.pools))
        return objects + self._cost(None) + self._cost(pool)

    def _cost(self, pool: Pool | None) -> Amounts:
        if not self._quotas:
            return Counter()
        surcharge = self._own.surcharges.get(pool.number if pool else None, Counter())
        return self._quotas.cost_of_pod(_template(self.job, pool)["spec"]) + self._quotas.counted(
            surcharge
        )


async def _wanted_by_helpers(cluster: Cluster, namespace: str, quotas: Quotas) -> Amounts:
    """The pod of a `mrkube cp` goes before jobs, since a user waits for it and it is soon gone."""
    waiting = (
        helper["spec"]["template"]["spec"]
        for helper in await cluster.select(BATCH_JOB, namespace, labels=HELPER_LABELS)
        if not helper.get("status", {}).get("active")
        if clock.seconds_since(helper["metadata"]["creationTimestamp"]) < HELPER_START_SECONDS
    )
    return sum(map(quotas.cost_of_pod, waiting), Counter())


def _template(job: Blueprint, pool: Pool | None) -> Object:
    return pods.worker(job, pool) if pool else pods.coordinator(job)
