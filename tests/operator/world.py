"""A Reconciler among objects in memory, for the many small variations that kind has no time for.

Only the API server's storage is here. A test plays Kubernetes' controllers and the coordinator.
"""

import asyncio
import itertools
from collections import Counter

import msgspec

from mrkube.pods.installation import Installation
from mrkube_operator import cluster
from mrkube_operator.cluster import (
    BATCH_JOB,
    EVENT,
    LIMIT_RANGE,
    MAPREDUCE_JOB,
    POD,
    QUOTA,
    Absent,
    Conflict,
)
from mrkube_operator.owner import Key, Owner
from mrkube_operator.progress import Progress
from mrkube_operator.queueing import Queue
from mrkube_operator.reconcile import Reconciler
from mrkube_operator.reporting import Reporter
from mrkube_operator.stopping import GracePeriods
from tests.operator.refusals import manifest

KEY = Key("default", "count")
LONG_AGO = "2020-01-01T00:00:00Z"
INSTALLATION = Installation(
    "mrkube:1", operator_peer={"podSelector": {"matchLabels": {"app": "operator"}}}
)
KINDS = {
    kind.name: kind for kind in vars(cluster).values() if isinstance(kind, cluster.ResourceType)
}


def _copy(value):
    return msgspec.json.decode(msgspec.json.encode(value))


class Fault(Exception):
    """A request, or its answer, was lost."""


class MemoryCluster(cluster.Cluster):
    def __init__(self):
        self.objects = {kind.plural: {} for kind in KINDS.values()}
        self.requests = []
        self.created = Counter()
        self.lost_request = self.lost_answer = None  # a request's number
        self.forbidden = set()  # of (method, plural)
        self.mutate = lambda pod: pod  # as a webhook would
        self.on_request = lambda number: None
        self._versions = itertools.count()

    def add(self, kind, body):
        version = str(next(self._versions))
        stored = {"status": {}} | _copy(body)
        defaults = {"namespace": KEY.namespace, "uid": version, "generation": 1}
        defaults["creationTimestamp"] = LONG_AGO
        stored["metadata"] = defaults | stored["metadata"] | {"resourceVersion": version}
        self.objects[kind.plural][stored["metadata"]["name"]] = stored
        self.created[kind] += 1

    def all(self, kind):
        return list(self.objects[kind.plural].values())

    async def _request(self, method, path, body=None, dry_run=None, **_):
        plural, name, *_ = *path.partition(f"/{KEY.namespace}/")[2].split("/"), None
        number = len(self.requests)
        self.requests.append((method, plural))
        self.on_request(number)
        if (method, plural) in self.forbidden:
            raise cluster.Forbidden(f"may not {method} {plural}")
        if number == self.lost_request:
            raise Fault
        if dry_run:
            return self.mutate(_copy(body))
        try:
            return _copy(self._serve(method, self.objects[plural], name, body))
        finally:
            if number == self.lost_answer:
                raise Fault

    def _serve(self, method, objects, name, body):
        if method == "POST":
            if body["metadata"]["name"] in objects:
                raise Conflict
            self.add(KINDS[body["kind"]], body)
            return objects[body["metadata"]["name"]]
        if name is None:  # there is one job, and none of its children has an Event
            return {"items": [each for each in objects.values() if "involvedObject" not in each]}
        if name not in objects:
            raise Absent
        if method == "DELETE":
            uid = objects.pop(name)["metadata"]["uid"]
            pods = self.objects[POD.plural]
            for pod in [pod for pod in pods if pod.startswith(f"of-{uid}-")]:
                del pods[pod]
            return {}
        if isinstance(body, dict):  # The only merge patch is of annotations.
            objects[name]["metadata"] |= body["metadata"]
            return objects[name]
        for change in body or ():
            *parents, last = change["path"].split("/")[1:]
            target = objects[name]
            for parent in parents:
                target = target[parent]
            target[last] = _copy(change["value"])
        return objects[name]


class ScriptedProgress(Progress):
    """Makes no calls. A test gives the answers of the coordinator that is followed."""

    def __init__(self):
        super().__init__(on_news=lambda key: None)

    @property
    def is_following(self):
        return self._feed(KEY) is not None

    def answer(self, news):
        if news and self.is_following:
            self._note_answer(self._feed(KEY), news)

    async def _listen(self, feed):
        pass


class World:
    def __init__(self, *, restarts_after_a_fault=False):
        self.cluster, self.news, self.seconds = MemoryCluster(), None, 0
        self._restarts_after_a_fault = restarts_after_a_fault
        self.restart_operator()

    def restart_operator(self):
        self.progress = ScriptedProgress()
        reporter = Reporter(self.cluster, itertools.count().__next__)
        queue = Queue(itertools.count(step=10).__next__)
        grace = GracePeriods(lambda: self.seconds)
        self.reconciler = Reconciler(
            self.cluster, self.progress, reporter, INSTALLATION, queue, grace
        )

    @property
    def job(self):
        [job] = self.cluster.all(MAPREDUCE_JOB)
        return job

    @property
    def status(self):
        return self.job["status"]

    def events(self):
        return [event["reason"] for event in self.cluster.all(EVENT)]

    def children(self):
        kinds = set(KINDS.values()) - {MAPREDUCE_JOB, EVENT, QUOTA, LIMIT_RANGE}
        return {kind.name for kind in kinds if self.cluster.all(kind)}

    def apply(self, **fields):
        self.cluster.add(MAPREDUCE_JOB, manifest(KEY.name, workers=2, **fields))
        self.settle()

    def change(self, **fields):
        self.job["spec"] |= fields
        self.job["metadata"]["generation"] += 1
        self.settle()

    def start_coordinator(self, news):
        self.add_coordinator()
        self.hear(news)

    def add_coordinator(self):
        [batch_job] = self.cluster.all(BATCH_JOB)
        batch_job["status"] = {"active": 1}
        self.add_pod(batch_job, {"state": {"running": {}}})

    def add_pod(self, controller, container_status):
        template, uid = controller["spec"]["template"], controller["metadata"]["uid"]
        metadata = {"name": f"of-{uid}-pod", "ownerReferences": [{"uid": uid}]}
        container = {"name": template["spec"]["containers"][0]["name"]} | container_status
        pod = {
            "metadata": template["metadata"] | metadata | {"creationTimestamp": LONG_AGO},
            "spec": template["spec"] | {"nodeName": "a"},
            "status": {"phase": "Running", "podIP": "10.0.0.1", "containerStatuses": [container]},
        }
        self.cluster.add(POD, pod)

    def hear(self, news):
        self.news = news
        self.settle()

    def hear_during(self, request, news):
        """The news comes during the request of this number, counted from now."""

        def answer(number):
            if number == request:
                self.progress.answer(news)

        self.cluster.requests.clear()
        self.cluster.on_request = answer
        self.hear(None)

    def crash_coordinator(self):
        [pod] = self.cluster.all(POD)
        [container] = pod["status"]["containerStatuses"]
        container["state"] = {"terminated": {"exitCode": 1, "finishedAt": LONG_AGO}}
        self.settle()

    def settle(self):
        asyncio.run(self._settle())

    async def _settle(self):
        """Looks at the job until that changes nothing."""
        for _ in range(20):
            before = self._state()
            self.progress.answer(self.news)
            try:
                await self.reconciler.reconcile(KEY)
            except Fault:
                if self._restarts_after_a_fault:
                    self.restart_operator()
                continue
            if self._state() == before and not self._is_busy():
                return
        raise AssertionError("the job does not come to rest")

    def _is_busy(self):
        reservations = map(self.reconciler.queue.enter, self.cluster.all(MAPREDUCE_JOB))
        is_settling = any(each.fitting.has_begun for each in reservations)
        return is_settling or self.reconciler.reporter.has_unsent_events(KEY)

    def _state(self):
        heard = [self.progress.latest(Owner.of(job)) for job in self.cluster.all(MAPREDUCE_JOB)]
        return msgspec.json.encode(self.cluster.objects), self.progress.is_following, heard
