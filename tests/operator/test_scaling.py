import pytest
from prometheus_client import REGISTRY

from mrkube.model import Reason
from mrkube.model.attempt import Failure
from mrkube.model.messages import Phase, Usage
from mrkube.model.pools import Demand
from mrkube_operator import metrics
from mrkube_operator.scaling import DELETION_COST, deletion_costs, wanted
from tests.operator.test_children import blueprint
from tests.operator.test_reconcile import at, running
from tests.operator.test_statuses import news
from tests.operator.world import KEY

GPU = {"workers": 2, "resources": {"limits": {"a.io/gpu": 1}}}
SPEC = blueprint(workers=6, minWorkers=2, steps=[{}, GPU]).spec


@pytest.mark.parametrize(
    ("step", "pool", "present", "said", "count"),
    [
        pytest.param(1, 0, 1, None, 2, id="the fewest at first"),
        pytest.param(1, 0, 5, news(Phase.PENDING), 5, id="no change while it restarts"),
        pytest.param(1, 0, 1, at(0), 6, id="all for an older coordinator"),
        pytest.param(1, 0, 3, news(Phase.SUCCEEDED, step=1), 3, id="no more as it ends"),
        pytest.param(1, 0, 2, at(0, demands=(Demand(0, 4, 4),)), 4, id="those that are needed"),
        pytest.param(1, 0, 2, at(0, demands=(Demand(0, 40, 40),)), 6, id="at most workers"),
        pytest.param(1, 0, 3, at(0, demands=(Demand(0, 1, 5),)), 3, id="none for a past need"),
        pytest.param(1, 0, 6, at(0, demands=(Demand(0, 1, 1),)), 2, id="at least minWorkers"),
        pytest.param(1, 2, 0, None, 0, id="none before their step"),
        pytest.param(2, 2, 0, at(0, demands=(Demand(2, 9, 9),)), 2, id="a step's own bound"),
        pytest.param(2, 0, 6, at(0, demands=(Demand(0, 0, 0),)), 0, id="none after their step"),
    ],
)
def test_a_pools_size(step, pool, present, said, count):
    assert wanted(SPEC, step, pool, present, said) == count


def test_the_pods_that_are_not_kept_go_first():
    costs = {"busy": "-1", "idle": "0", "marked": "-1", "starting": "0"}
    pods = [{"metadata": {"name": n, "annotations": {DELETION_COST: c}}} for n, c in costs.items()]
    said = at(0, demands=(Demand(0, 1, 2, ("busy", "idle")),))
    assert deletion_costs(0, pods, 1, said) == {"busy": "0", "idle": "-1", "starting": "-1"}


def test_metrics_count_each_thing_once_across_restarts():
    def read():
        labels = {"namespace": "default"}
        wanted = [
            ("mrkube_task_retries_total", labels),
            ("mrkube_workers_lost_total", labels),
            ("mrkube_job_failures_total", labels | {"reason": "UserCodeError"}),
            ("mrkube_job_duration_seconds_count", labels | {"phase": "Failed"}),
        ]
        return [REGISTRY.get_sample_value(*each) or 0 for each in wanted]

    world = running()
    before = read()
    world.hear(at(3, usage=Usage(4, 3, retries=2, lost_workers=1)))
    gauges = {family.name: family.samples for family in metrics.JOBS.collect()}
    assert ({"namespace": "default"}, 3) in [sample[1:3] for sample in gauges["mrkube_slots_idle"]]
    metrics.JOBS.forget(KEY)
    world.restart_operator()
    world.hear(at(4, usage=Usage(retries=2, lost_workers=1)))
    world.hear(at(4, usage=Usage(retries=1)))  # from a new coordinator
    world.hear(news(Phase.FAILED, failure=Failure(Reason.USER_ERROR, "boom")))
    assert [now - then for now, then in zip(read(), before, strict=True)] == [3, 1, 1, 1]
