"""Jobs on an object store that goes away, and the cost of buckets that were handed over to one."""

from signal import SIGTERM
from threading import Event

import pytest

from tests.faults.cluster import Cluster
from tests.project import wait_for
from tests.storage.proxy import Reply
from tests.storage.servers import on

pytestmark = on("minio")

CODE = """
import probe

def mapper(path, line):
    probe.note("maps")
    for number in range(400):
        yield number, line * 100

def reducer(number, values):
    probe.wait("go")
    yield number, len(list(values))
"""
STEP = {"mapper": "job:mapper", "reducer": "job:reducer", "partitions": 20}


@pytest.mark.parametrize("in_store", ["input", "output"])
def test_a_job_says_that_it_waits_for_its_store_and_then_goes_on(project, store, in_store):
    is_away = Event()
    store.behind(lambda request: Reply(503) if is_away.is_set() else request.send_to(store.server))
    store.put("in/a", b"a")
    project.inputs("a")
    code = f"import probe\nprobe.wait('loaded')\n{CODE}"
    where = {"paths": [f"{store.url}/in"]} if in_store == "input" else {"path": store.out}
    project.job(code, STEP, **{in_store: where})
    project.allow("go")
    run = project.run()
    wait_for(lambda: project.notes("at-loaded"))
    is_away.set()
    project.allow("loaded")
    wait_for(lambda: "waiting for s3://" in run.stderr)
    is_away.clear()
    assert "failed" not in run.ends().stderr
    assert len(project.notes("maps")) == 1


def test_reduces_read_handed_over_buckets_with_few_requests_and_no_waste(project, store):
    reads = []

    def count(request):
        reply = request.send_to(store.server)
        if "-buckets/" in request.path and request.method in ("GET", "HEAD"):
            reads.append(len(reply.body))
        return reply

    store.behind(count)
    project.inputs(*"abcdefghijkl")
    project.job(CODE, STEP, output={"path": store.out})
    cluster = Cluster(project)
    leaving = cluster.add_worker()
    command = cluster.call("submit", "test.yaml", "--wait")
    wait_for(lambda: project.notes("at-go"))
    leaving.process.send_signal(SIGTERM)
    leaving.ends()
    project.allow("go")
    cluster.add_worker()
    command.ends()
    assert len(project.notes("maps")) == 12
    assert len(reads) == 20 + 2  # One for each reduce, and two for the index.
    assert 12 * 400 * 100 < sum(reads) < 12 * 400 * 130
