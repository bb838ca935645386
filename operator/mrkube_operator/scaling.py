"""How many pods each of a job's pools is to have, and which of them go first."""

from mrkube.model.messages import JobStatus
from mrkube.model.pools import Demand
from mrkube.model.resource import Object
from mrkube.spec import JobSpec

# A ReplicaSet that shrinks deletes the pods with the lowest cost first.
DELETION_COST = "controller.kubernetes.io/pod-deletion-cost"
_RELEASED, _KEPT = "-1", "0"


def wanted(spec: JobSpec, step: int, pool: int, present: int, news: JobStatus | None) -> int:
    """The replicas that the pool should have. `present` is its Deployment's current number."""
    is_current = pool == spec.pool_of(step).number
    least, most = spec.worker_bounds_of(step) if is_current else (0, present)
    if not (news and news.step):  # Until a coordinator has planned the job, one worker will do.
        count = max(present, 1)
    elif news.done:  # The coordinator of an ended job sends no demands.
        count = present
    elif demand := _demand_of(pool, news):
        count = max(demand.needed, min(present, demand.retained))
    else:  # The job's image has an earlier mrkube, which sends no demands.
        count = most
    return max(least, min(count, most))


def deletion_costs(
    pool: int, pods: list[Object], replicas: int, news: JobStatus | None
) -> dict[str, str]:
    """New costs by pod name, for the pods whose cost must change before their pool shrinks."""
    if not (demand := news and _demand_of(pool, news)):
        return {}
    kept, costs = set(demand.keep[:replicas]), {}
    for metadata in (pod["metadata"] for pod in pods):
        cost = _KEPT if metadata["name"] in kept else _RELEASED
        if metadata.get("annotations", {}).get(DELETION_COST, _KEPT) != cost:
            costs[metadata["name"]] = cost
    return costs


def _demand_of(pool: int, news: JobStatus) -> Demand | None:
    return next((demand for demand in news.demands if demand.pool == pool), None)
