"""What the operator tells Prometheus."""

from collections.abc import Awaitable, Callable, Iterator
from typing import TypeVar, get_args

from prometheus_client import REGISTRY, Counter, Histogram, Metric, start_http_server
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from mrkube.spec.status import Phase, Status
from mrkube_operator.owner import Key

T = TypeVar("T")

PORT = 9090

_SECONDS = Histogram("mrkube_reconcile_seconds", "How long each look at a job took")
_ERRORS = Counter("mrkube_reconcile_errors", "Looks at a job that failed, and were retried")


class _Jobs(Collector):
    def __init__(self) -> None:
        self.statuses: dict[Key, Status] = {}

    def collect(self) -> Iterator[Metric]:
        statuses = self.statuses.copy()  # this is the server's thread

        jobs = GaugeMetricFamily("mrkube_jobs", "MapReduceJobs by phase", labels=["phase"])
        for phase in get_args(Phase):
            jobs.add_metric([phase], sum(status.phase == phase for status in statuses.values()))

        labels = ["namespace", "name", "kind"]
        done = GaugeMetricFamily("mrkube_job_tasks_done", "Of a running job's step", labels=labels)
        total = GaugeMetricFamily("mrkube_job_tasks", "In a running job's step", labels=labels)
        for key, status in statuses.items():
            for kind, fraction in ("map", status.maps), ("reduce", status.reduces):
                if status.phase == "Running" and fraction:
                    for gauge, number in zip((done, total), fraction.split("/"), strict=True):
                        gauge.add_metric([*key, kind], int(number))
        yield from (jobs, done, total)


JOBS = _Jobs()


def measured(reconcile: Callable[[Key], Awaitable[T]]) -> Callable[[Key], Awaitable[T]]:
    async def measure(key: Key) -> T:
        # A time-out arrives as a cancellation, which is no Exception.
        with _SECONDS.time(), _ERRORS.count_exceptions(BaseException):
            return await reconcile(key)

    return measure


def serve() -> None:
    REGISTRY.register(JOBS)
    start_http_server(PORT)
