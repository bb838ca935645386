"""Makes, changes and removes a job's children in the cluster."""

from dataclasses import dataclass

from mrkube.model import JobError, Reason
from mrkube.model.resource import POOL_LABEL, ROLE_LABEL, Object
from mrkube.pods.installation import Installation
from mrkube.spec.pods import Pool
from mrkube.spec.status import Status
from mrkube_operator import children, clock, coordinators
from mrkube_operator.children import COORDINATOR, ISOLATION, Child
from mrkube_operator.cluster import DEPLOYMENT, POD, Cluster, Invalid
from mrkube_operator.owner import Owner, Role
from mrkube_operator.pods import Blueprint
from mrkube_operator.scaling import DELETION_COST

# A pod that is still there so long after its grace period is on a node that is lost.
_OVERDUE_SECONDS = 10


@dataclass
class Children:
    cluster: Cluster
    owner: Owner

    async def find(self, child: Child) -> Object | None:
        return await self.cluster.get(child.kind, self.owner.namespace, child.name(self.owner))

    async def ensure(self, child: Child, job: Blueprint) -> Object:
        return await self.find(child) or await self.create(child, job)

    async def create(self, child: Child, job: Blueprint) -> Object:
        try:
            return await self.cluster.create(child.kind, self.owner.namespace, child.build(job))
        except Invalid as refusal:
            message = f"Kubernetes refused the job's {child.kind.name}: {refusal}"
            raise JobError(Reason.INVALID_JOB, message) from None

    async def resize(self, deployment: Object, job: Blueprint, pool: Pool, replicas: int) -> None:
        if changes := children.resizing(deployment, job, pool, replicas):
            await self.cluster.replace_fields(DEPLOYMENT, deployment, changes)

    async def set_costs(self, costs: dict[str, str]) -> None:
        for pod, cost in costs.items():
            await self.cluster.annotate(POD, self.owner.namespace, pod, {DELETION_COST: cost})

    async def readmit_operator(self, policy: Object, job: Blueprint) -> None:
        if changes := children.readmitting(policy, job):
            await self.cluster.replace_fields(ISOLATION.kind, policy, changes)

    async def pods(self) -> list[Object]:
        return await self.cluster.select(POD, self.owner.namespace, labels=self.owner.selector())

    async def deployments(self) -> dict[int, Object]:
        """The workers' Deployments, by the number of their pool."""
        owner = self.owner
        found = await self.cluster.select(DEPLOYMENT, owner.namespace, labels=owner.selector())
        return {pool_of(deployment) or 0: deployment for deployment in found}

    async def has_run(self, status: Status) -> bool:
        """A coordinator may have run although the operator has never heard from it."""
        if status.step:
            return True
        batch_job = await self.find(COORDINATOR)
        return batch_job is not None and coordinators.has_started(batch_job, await self.pods())

    async def stop_pods(self) -> bool:
        """Returns whether the pods are gone. Workers go first, while the coordinator runs."""
        await self._delete_deployments()
        if any(_lingers(pod, Role.WORKER) for pod in await self.pods()):
            return False
        await self.delete(COORDINATOR)
        return not any(_lingers(pod, Role.COORDINATOR) for pod in await self.pods())

    async def delete_all(self, installation: Installation) -> None:
        await self.delete(COORDINATOR)
        await self._delete_deployments()
        for child in reversed(children.shared(installation)):
            await self.delete(child)

    async def delete(self, child: Child) -> None:
        await self.cluster.delete(child.kind, self.owner.namespace, child.name(self.owner))

    async def _delete_deployments(self) -> None:
        for deployment in (await self.deployments()).values():
            name = deployment["metadata"]["name"]
            await self.cluster.delete(DEPLOYMENT, self.owner.namespace, name)


def pool_of(child: Object) -> int | None:
    """None unless the object is a worker's. Version 0.2.0 set no pool label, which means pool 0."""
    labels = child["metadata"]["labels"]
    return int(labels.get(POOL_LABEL, 0)) if labels[ROLE_LABEL] == Role.WORKER else None


def live(pods: list[Object]) -> list[Object]:
    """The pods that are running or have yet to start."""
    return [
        pod
        for pod in pods
        if "deletionTimestamp" not in pod["metadata"]
        and pod["status"].get("phase") not in ("Succeeded", "Failed")
    ]


def is_stopping(pod: Object) -> bool:
    return "deletionTimestamp" in pod["metadata"] and not _is_overdue(pod)


def _lingers(pod: Object, role: Role) -> bool:
    return pod["metadata"]["labels"][ROLE_LABEL] == role and not _is_overdue(pod)


def _is_overdue(pod: Object) -> bool:
    due = pod["metadata"].get("deletionTimestamp")
    return bool(due and clock.seconds_since(due) > _OVERDUE_SECONDS)
