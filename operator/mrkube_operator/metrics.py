"""What the operator tells Prometheus."""

from collections.abc import Awaitable, Callable, Iterator
from typing import TypeVar, get_args

from prometheus_client import REGISTRY, Counter, Histogram, Metric, start_http_server
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from mrkube.model.messages import Usage
from mrkube.spec.status import Phase, Status
from mrkube_operator import clock
from mrkube_operator.owner import Key
from mrkube_operator.statuses import is_queued

T = TypeVar("T")

PORT = 9090
_UNKNOWN = Usage()

_SECONDS = Histogram("mrkube_reconcile_seconds", "How long each look at a job took")
_ERRORS = Counter("mrkube_reconcile_errors", "Looks at a job that failed, and were retried")
_BUCKETS = 10, 30, 60, 300, 900, 1800, 3600, 3 * 3600, 6 * 3600, 24 * 3600
_DURATION = Histogram(
    "mrkube_job_duration_seconds",
    "From a job's start to its end, without its time in queues",
    ["namespace", "phase"],
    buckets=_BUCKETS,
)
_QUEUED = Histogram(
    "mrkube_job_queued_seconds",
    "An ended job's time in queues",
    ["namespace"],
    buckets=(0, *_BUCKETS),
)
_FAILURES = Counter("mrkube_job_failures", "Jobs that have failed", ["namespace", "reason"])
_RETRIES = Counter("mrkube_task_retries", "Attempts that failed, or were lost", ["namespace"])
_LOSSES = Counter("mrkube_workers_lost", "Workers that went without a word", ["namespace"])


class _Jobs(Collector):
    def __init__(self) -> None:
        self.statuses: dict[Key, Status] = {}
        self._usages: dict[Key, Usage] = {}

    def note(self, key: Key, before: Status, status: Status, usage: Usage | None) -> None:
        is_new = key not in self.statuses
        if status.ended and not self.statuses.get(key, before).ended:
            _note_end(key.namespace, status)
        self.statuses[key] = status
        if is_new and before.phase == "Running":
            # The previous operator has already counted the totals in the first answer.
            self._usages[key] = _UNKNOWN
        if usage:
            last, self._usages[key] = self._usages.get(key, Usage()), usage
            if last is not _UNKNOWN:
                _RETRIES.labels(key.namespace).inc(_rise(last.retries, usage.retries))
                _LOSSES.labels(key.namespace).inc(_rise(last.lost_workers, usage.lost_workers))

    def forget(self, key: Key) -> None:
        self.statuses.pop(key, None)
        self._usages.pop(key, None)

    def collect(self) -> Iterator[Metric]:
        # This runs in the HTTP server's thread, while the event loop changes the dicts.
        statuses, usages = self.statuses.copy(), self._usages.copy()
        by_namespace: dict[str, dict[Key, Status]] = {}
        for key, status in statuses.items():
            by_namespace.setdefault(key.namespace, {})[key] = status

        jobs = GaugeMetricFamily("mrkube_jobs", "MapReduceJobs", labels=["namespace", "phase"])
        queued = GaugeMetricFamily("mrkube_jobs_queued", "Jobs in a queue", labels=["namespace"])
        slots = GaugeMetricFamily("mrkube_slots", "Of running jobs' workers", labels=["namespace"])
        idle = GaugeMetricFamily("mrkube_slots_idle", "Slots with no task", labels=["namespace"])
        for namespace, own in by_namespace.items():
            for phase in get_args(Phase):
                jobs.add_metric([namespace, phase], sum(s.phase == phase for s in own.values()))
            queued.add_metric([namespace], sum(map(is_queued, own.values())))
            running = [usages.get(key, Usage()) for key in own if own[key].phase == "Running"]
            slots.add_metric([namespace], sum(usage.slots for usage in running))
            idle.add_metric([namespace], sum(usage.idle_slots for usage in running))

        labels = ["namespace", "name", "kind"]
        done = GaugeMetricFamily("mrkube_job_tasks_done", "Of a running job's step", labels=labels)
        total = GaugeMetricFamily("mrkube_job_tasks", "In a running job's step", labels=labels)
        for key, status in statuses.items():
            for kind, fraction in ("map", status.maps), ("reduce", status.reduces):
                if status.phase == "Running" and fraction:
                    for gauge, number in zip((done, total), fraction.split("/"), strict=True):
                        gauge.add_metric([*key, kind], int(number))
        yield from (jobs, queued, slots, idle, done, total)


def _note_end(namespace: str, status: Status) -> None:
    assert status.completion_time
    seconds = clock.seconds_between(
        status.start_time or status.completion_time, status.completion_time
    )
    queued = status.queued_seconds or 0
    _DURATION.labels(namespace, status.phase).observe(max(0, seconds - queued))
    _QUEUED.labels(namespace).observe(queued)
    if status.phase == "Failed":
        _FAILURES.labels(namespace, status.reason).inc()


def _rise(before: int, after: int) -> int:
    """A total that has fallen is that of a new coordinator."""
    return after - before if after >= before else after


JOBS = _Jobs()


def measured(reconcile: Callable[[Key], Awaitable[T]]) -> Callable[[Key], Awaitable[T]]:
    async def measure(key: Key) -> T:
        # A time-out arrives as a cancellation, which is no Exception.
        with _SECONDS.time(), _ERRORS.count_exceptions(BaseException):
            return await reconcile(key)

    return measure


def serve(host: str) -> None:
    REGISTRY.register(JOBS)
    start_http_server(PORT, host)
