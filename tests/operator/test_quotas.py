"""Who gets room under a quota. The tests on kind show that Kubernetes reckons in the same way."""

from collections import Counter

import pytest
from msgspec.structs import replace

from mrkube.model.pools import Demand
from mrkube.model.resource import HELPER_LABELS
from mrkube_operator import clock
from mrkube_operator.cluster import BATCH_JOB, DEPLOYMENT, LIMIT_RANGE, QUOTA, SECRET
from mrkube_operator.queueing import Queue
from mrkube_operator.quotas import Quotas
from tests.operator.test_reconcile import at, running
from tests.operator.world import LONG_AGO, World


def quota(hard, used=(), **spec):
    return {"metadata": {"name": "q"}, "spec": spec, "status": {"hard": hard, "used": dict(used)}}


def cpus(count, **fields):
    return {"resources": {"limits": {"cpu": count}}, **fields}


def limited(world, hard, used=()):
    world.cluster.add(QUOTA, quota(hard, used))
    return world


@pytest.mark.parametrize(
    ("pod", "cost"),
    [
        ({"containers": [cpus(1), cpus("500m"), {}]}, 1500),
        ({"containers": [cpus(1)], "initContainers": [cpus(3)]}, 3000),
        ({"containers": [cpus(2)], "initContainers": [cpus(1, restartPolicy="Always")]}, 3000),
        ({"containers": [cpus(1)], "overhead": {"cpu": "250m"}}, 1250),
        ({"containers": [cpus("many")]}, 0),
    ],
)
def test_a_pods_cost(pod, cost):
    quotas = Quotas([quota({"cpu": "9", "requests.cpu": "9", "limits.cpu": "9"})])
    charged = quotas.cost_of_pod(pod)
    assert [charged["q", name] for name in ("cpu", "requests.cpu", "limits.cpu")] == [cost] * 3


def of_priority(operator, *values):
    scope = {"scopeName": "PriorityClass", "operator": operator, "values": list(values)}
    return {"scopeSelector": {"matchExpressions": [scope]}}


@pytest.mark.parametrize(
    ("spec", "counts"),
    [
        ({"scopes": ["NotTerminating"]}, True),
        ({"scopes": ["BestEffort"]}, False),
        (of_priority("In", "low"), True),
        (of_priority("In", "high"), False),
        (of_priority("NotIn", "high"), True),
        (of_priority("Exists"), True),
        (of_priority("DoesNotExist"), False),
    ],
)
def test_a_quota_counts_only_pods_in_its_scope(spec, counts):
    pod = {"containers": [], "priorityClassName": "low"}
    assert bool(Quotas([quota({"pods": "1"}, **spec)]).cost_of_pod(pod)) == counts


def test_room_is_reserved_for_older_jobs_and_for_what_admitted_ones_lack():
    queue, jobs = Queue(), {}
    # The names and the versions' text are in another order than the jobs' ages.
    for name, version in ("z", "9"), ("y", "10"), ("x", "11"), ("w", "12"):
        metadata = {"namespace": "a", "name": name, "uid": name, "resourceVersion": version}
        jobs[name] = queue.enter({"metadata": metadata | {"creationTimestamp": LONG_AGO}})
        jobs[name].amounts = Counter({name: 1})
    jobs["w"].is_admitted = True

    assert set(queue.reserved_from(jobs["y"])) == {"z", "w"}
    assert [queue.ahead_of(jobs[name]) for name in "zyx"] == [0, 1, 2]
    queue.leave(jobs["z"].owner.key)
    assert set(queue.reserved_from(jobs["y"])) == {"w"}


@pytest.mark.parametrize("resource", ["pods", "secrets", "count/deployments.apps"])
def test_a_queued_job_holds_nothing_and_its_deadline_waits(resource):
    world = limited(World(), {resource: "2"}, {resource: "2"})
    world.apply(activeDeadlineSeconds=60)
    assert (world.status["phase"], world.status["reason"], world.children()) == (
        "Pending",
        "Queued",
        set(),
    )
    assert f"exceeded quota: q, requested: {resource}=" in world.status["message"]

    world.status["startTime"] = world.status["conditions"][0]["lastTransitionTime"] = LONG_AGO
    world.settle()
    limited(world, {resource: "2"}).settle()
    assert (world.status["phase"], world.status["conditions"]) == ("Pending", [])
    assert world.status["queuedSeconds"] == pytest.approx(clock.seconds_since(LONG_AGO), abs=60)
    assert {"Job", "Deployment"} <= world.children()


def test_a_job_that_can_never_fit_says_so_and_reserves_nothing():
    world = limited(World(), {"limits.memory": "2Gi"})
    world.apply()
    assert "can never fit" in world.status["message"]
    assert "requested: limits.memory=3072Mi, limited: limits.memory=2Gi" in world.status["message"]
    assert not world.reconciler.queue.enter(world.job).amounts


def test_what_a_webhook_adds_to_the_pods_counts():
    def inject(pod):
        pod["spec"]["containers"].append({"resources": {"limits": {"memory": "1Gi"}}})
        return pod

    world = limited(World(), {"limits.memory": "8Gi"}, {"limits.memory": "4Gi"})
    world.cluster.mutate = inject
    world.apply()
    assert (world.status["reason"], world.children()) == ("Queued", set())


def test_a_job_that_cannot_have_a_worker_gives_everything_back():
    world = limited(running(), {"pods": "2"}, {"pods": "2"})
    world.settle()
    world.settle()
    assert (world.status["phase"], world.status["reason"], world.children()) == (
        "Pending",
        "Queued",
        set(),
    )
    limited(world, {"pods": "2"}).settle()
    world.start_coordinator(at(3))
    assert (world.status["phase"], world.cluster.created[SECRET]) == ("Running", 2)


@pytest.mark.parametrize(
    ("default", "limit"), [({}, 1), ({"cpu": "2"}, None), ({"cpu": "200m"}, 1)]
)
def test_pods_get_a_cpu_limit_where_they_would_be_refused_without_one(default, limit):
    world = limited(World(), {"limits.cpu": "4"})
    limits = {"limits": [{"type": "Container", "default": default}]}
    world.cluster.add(LIMIT_RANGE, {"metadata": {"name": "l"}, "spec": limits})
    world.apply()
    for kind in BATCH_JOB, DEPLOYMENT:
        [child] = world.cluster.all(kind)
        [container] = child["spec"]["template"]["spec"]["containers"]
        assert container["resources"]["limits"].get("cpu") == limit


def test_a_coordinator_that_a_default_queue_has_suspended_is_queued():
    world = World()
    world.apply()
    world.cluster.all(BATCH_JOB)[0]["spec"]["suspend"] = True
    world.settle()
    assert (world.status["reason"], world.status["conditions"][0]["type"]) == ("Queued", "Queued")


def reserved(world):
    return world.reconciler.queue.enter(world.job).amounts


def test_a_limit_ranges_defaults_are_reserved_too():
    world = limited(World(), {"limits.cpu": "4"})
    limits = {"limits": [{"type": "Container", "default": {"cpu": "1500m"}}]}
    world.cluster.add(LIMIT_RANGE, {"metadata": {"name": "l"}, "spec": limits})
    world.apply()
    assert reserved(world) == {("q", "limits.cpu"): 3000}


def test_a_job_whose_pods_are_refused_for_another_reason_reserves_nothing():
    world = limited(World(), {"pods": "2"})
    world.apply()
    assert reserved(world)
    refusal = {
        "type": "ReplicaFailure",
        "status": "True",
        "reason": "FailedCreate",
        "message": "no",
    }
    world.cluster.all(DEPLOYMENT)[0]["status"]["conditions"] = [refusal]
    world.settle()
    assert (world.status["reason"], reserved(world)) == ("FailedCreate", {})


def test_a_helper_that_waits_for_room_goes_before_a_new_job():
    world = limited(World(), {"pods": "2"})
    metadata = {"name": "cp", "labels": HELPER_LABELS, "creationTimestamp": clock.now()}
    pod = {"spec": {"containers": [{}]}}
    world.cluster.add(BATCH_JOB, {"metadata": metadata, "spec": {"template": pod}})
    world.apply()
    assert world.status["reason"] == "Queued"


def test_a_job_that_only_other_kinds_of_pod_keep_out_comes_to_let_others_by():
    world = limited(World(), {"pods": "3"}, {"pods": "2"})
    world.apply()
    for _ in range(4):  # Each reading of this clock is ten seconds later.
        world.settle()
    assert (world.status["reason"], reserved(world)) == ("Queued", {})


def test_another_steps_idle_workers_make_room_at_once():
    world = World()
    world.apply(steps=[{}, {"resources": {"limits": {"memory": "2Gi"}}}])
    limited(world, {"limits.memory": "4Gi"}, {"limits.memory": "3Gi"})
    world.add_pod(world.cluster.all(DEPLOYMENT)[0], {"state": {"running": {}}})
    demands = Demand(0, 0, 1), Demand(2, 1, 1)
    world.start_coordinator(replace(at(0, demands=demands), step=2, steps=2))
    assert [each["spec"]["replicas"] for each in world.cluster.all(DEPLOYMENT)] == [0, 0]
