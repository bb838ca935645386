"""A job from S3 to S3, with no volume."""

import json
from contextlib import suppress
from pathlib import Path

import pytest
from obstore.exceptions import BaseError
from obstore.store import S3Store

from tests.cluster.jobs import parts_in
from tests.cluster.kind import run, until
from tests.project import MRKUBE

SERVER = Path(__file__).with_name("s3.yaml")
IMAGE = "chrislusf/seaweedfs:4.18"

CODE = """
import os, time
from obstore.store import S3Store

def by_initial(word, count):
    yield word[0], count

def total(initial, counts):
    if initial == "z" and "HOLD" in os.environ:
        bucket = S3Store("data", client_options={"allow_http": True})
        while not bucket.list("gate").collect():
            time.sleep(0.2)
    yield initial, sum(counts)

def by_total(initial, total):
    yield total, initial
"""
LATER_STEPS = [
    {"mapper": "job:by_initial", "reducer": "job:total", "partitions": 4},
    {"mapper": "job:by_total", "reducer": "identity", "partitioner": "range", "partitions": 2},
]


@pytest.fixture
def bucket(kind):
    def takes_writes():
        with suppress(BaseError, FileNotFoundError):
            return store.put("ready", b"makes the bucket too")
        return None

    run("docker", "pull", IMAGE)
    kind.load(IMAGE)
    kind.kubectl("apply", f"--filename={SERVER}")
    try:
        kind.kubectl("wait", "pod/s3", "--for=condition=Ready", "--timeout=90s")
        with kind.forward("s3", 8333) as address:
            store = S3Store(
                "data",
                endpoint=f"http://{address}",
                access_key_id="test",
                secret_access_key="testtest",
                client_options={"allow_http": True},
            )
            until("the server to take writes", takes_writes)
            yield store
    finally:
        kind.kubectl("delete", f"--filename={SERVER}")


def test_three_steps_with_the_coordinator_deleted_in_the_second(kind, bucket, job, books, tmp_path):
    job.spec["files"]["job.py"] = CODE
    job.spec["steps"] += LATER_STEPS
    (tmp_path / "job.json").write_text(json.dumps(job.manifest))
    run(MRKUBE, "run", "job.json", books, "--output=out", cwd=tmp_path)

    for book in books.iterdir():
        bucket.put(f"books/{book.name}", book)
    del job.spec["claimName"]
    job.spec["input"]["paths"] = ["s3://data/books"]
    job.spec["output"]["path"] = "s3://data/out"
    job.spec |= {
        "envFrom": [{"secretRef": {"name": "s3"}}],
        "env": [{"name": "HOLD", "value": "1"}],
    }
    job.apply()

    def held():
        status = job.status()
        return (status.get("step"), status.get("reduces"), status.get("workers")) == (
            "2/3",
            "3/4",
            2,
        )

    until("all but one reduce of the second step", held)
    [coordinator] = job.pods("coordinator")
    assert not any("persistentVolumeClaim" in volume for volume in coordinator["spec"]["volumes"])
    kind.kubectl("delete", "pod", coordinator["metadata"]["name"], "--force", "--grace-period=0")
    bucket.put("gate/open", b"now")

    condition = job.wait()
    assert condition["type"] == "Complete", condition["message"]
    until("the job's pods to go", lambda: not job.children())
    names = [entry["path"] for page in bucket.list("out") for entry in page]
    stored = {name.removeprefix("out/"): bytes(bucket.get(name).bytes()) for name in names}
    assert stored.pop("_SUCCESS")
    assert stored.pop("_report.html")
    assert stored == parts_in(tmp_path / "out")
    assert len(stored) == 2


NOTING = """
from obstore.store import S3Store

def words(path, line):
    S3Store("data", client_options={"allow_http": True}).put(f"ran/{path.rpartition('/')[2]}", b"")
    for word in line.split():
        yield word, 1
"""


def test_a_cache_in_the_bucket(kind, bucket, job):
    def keys(prefix):
        return sorted(entry["path"] for page in bucket.list(prefix) for entry in page)

    def run_again(factor):
        """Returns the days that were mapped, and the result."""
        job.delete()
        for key in keys("ran"):
            bucket.delete(key)
        job.spec["files"]["last.py"] = f"def scale(word, n):\n    yield word, n * {factor}\n"
        job.apply()
        condition = job.wait()
        assert condition["type"] == "Complete", condition["message"]
        return keys("ran"), bytes(bucket.get("out/mr-out-0").bytes())

    del job.spec["claimName"]
    job.spec |= {
        "input": {"paths": ["s3://data/logs"]},
        "files": {"job.py": NOTING},
        "steps": [{"mapper": "job:words", "reducer": "sum"}, {"mapper": "last:scale"}],
        "output": {"path": "s3://data/out", "overwrite": True},
        "cache": "s3://data/cache",
        "envFrom": [{"secretRef": {"name": "s3"}}],
    }
    # Its own pods check what its tasks have read.
    job.spec["steps"][1]["podTemplate"] = {
        "spec": {"containers": [{"name": "worker", "env": [{"name": "OWN", "value": "1"}]}]}
    }
    bucket.put("logs/mon", b"a b\n")
    bucket.put("logs/tue", b"a\n")
    assert run_again(1) == (["ran/mon", "ran/tue"], b"a\t2\nb\t1\n")
    bucket.put("logs/wed", b"b b\n")
    assert run_again(1) == (["ran/wed"], b"a\t2\nb\t3\n")
    assert run_again(10) == ([], b"a\t20\nb\t30\n")

    success = bucket.head("out/_SUCCESS")
    job.spec["output"]["overwrite"] = False
    assert run_again(10) == ([], b"a\t20\nb\t30\n")
    assert bucket.head("out/_SUCCESS") == success
