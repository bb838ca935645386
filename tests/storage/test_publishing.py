"""Publishing in a store whose copies are slow or fail, and whose requests arrive late."""

import hashlib
import json
import re
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import parse_qs

import pytest

from mrkube.model import JobError
from mrkube.storage import bucket
from tests.commit.test_output import Coordinator
from tests.storage.proxy import Reply
from tests.storage.servers import on

REFUSAL = Reply(400, body=b"<Error><Code>InvalidRequest</Code><Message>No</Message></Error>")


def result(store):
    """The parts, having checked that `_SUCCESS` vouches for exactly these."""
    parts = {name: store.get(f"out/{name}") for name in store.names("out") if "mr-out-" in name}
    vouched = {p["name"]: p["sha256"] for p in json.loads(store.get("out/_SUCCESS"))["parts"]}
    assert vouched == {name: hashlib.sha256(data).hexdigest() for name, data in parts.items()}
    return [data.decode() for data in parts.values()]


def copies_a_part(request):
    return request.is_copy and "mr-out" in request.path


@on("minio", "azurite", "moto")
def test_a_result_is_replaced_and_nothing_else_is_left(store):
    Coordinator(store.out, "old", parts=3).finish()
    Coordinator(store.out, "new").finish()
    assert result(store) == ["new 0", "new 1"]
    assert store.names("out") == ["_SUCCESS", "mr-out-0", "mr-out-1"]


@on("minio")
def test_copies_overlap_and_outlast_the_clients_time_out(store):
    together, copies = threading.Barrier(4, timeout=30), []

    def slow(request):
        if copies_a_part(request):
            copies.append(request)
            together.wait()
            time.sleep(1.5)
        return request.send_to(store.server)

    store.behind(slow)
    store.use({"AWS_TIMEOUT": "1s", "AWS_READ_TIMEOUT": "1s"})
    Coordinator(store.out, "job", parts=4).finish()
    assert (len(result(store)), len(copies)) == (4, 4)


@on("minio", "azurite")
@pytest.mark.parametrize("reply", [Reply(200, {"etag": '"1"'}, b"<CopyObjectResult/>"), REFUSAL])
def test_a_part_that_the_store_does_not_copy_is_uploaded(store, reply):
    """The old part has the same size, so a copy that did nothing is not easy to tell."""
    Coordinator(store.out, "old").finish()
    store.behind(lambda request: reply if copies_a_part(request) else request.send_to(store.server))
    Coordinator(store.out, "new").finish()
    assert result(store) == ["new 0", "new 1"]


@on("azurite")
@pytest.mark.parametrize("outcome", ["success", "failed"])
def test_the_source_of_a_pending_copy_stays_until_the_copy_ends(store, outcome):
    pending, polls = [], []

    def copy_later(request):
        if copies_a_part(request):
            pending.append(request)
            store.put("out/mr-out-0", b"?????")
            return Reply(202, {"x-ms-copy-status": "pending"})
        reply = request.send_to(store.server)
        if pending and request.method == "HEAD" and "mr-out" in request.path:
            polls.append(request)
            reply.headers["x-ms-copy-status"] = "pending" if len(polls) < 3 else outcome
            if len(polls) == 3 and outcome == "success":
                pending.pop().send_to(store.server)
        return reply

    store.behind(copy_later)
    Coordinator(store.out, "job", parts=1).finish()
    assert result(store) == ["job 0"]


@on("minio")
@pytest.mark.parametrize("is_lost", [False, True])
def test_the_run_after_a_failed_publication_succeeds(store, is_lost):
    def refuse(request):
        fails = request.method in ("PUT", "POST") and "mr-out-1" in request.path
        return REFUSAL if fails else request.send_to(store.server)

    Coordinator(store.out, "old", parts=3).finish()
    store.behind(refuse)
    with pytest.raises(OSError, match="InvalidRequest"):
        Coordinator(store.out, "first", code="same").finish()
    if is_lost:
        (part,) = (name for name in store.names("out") if re.search(r"/step1-\w+/", name))
        store.server.delete(f"{store.prefix}/out/{part}")
    store.use(store.server.env())
    Coordinator(store.out, "second", code="same").finish()
    assert result(store) == (["second 0", "second 1"] if is_lost else ["first 0", "first 1"])


def check_a_late_request(store, method, name, token=None):
    """Lets a whole newer job run while one request of an older job is on its way."""
    held, arrived, released = [], threading.Event(), threading.Event()

    def proxy(request):
        is_late = request.method == method and request.path.endswith(f"out/{name}")
        if not is_late or arrived.is_set() or re.search(r"\?uploads|blockid=", request.target):
            return request.send_to(store.server)
        arrived.set()
        released.wait()
        held.append(request.send_to(store.server))
        return held[0]

    def sleeper():
        coordinator = Coordinator(store.out, "sleeper", parts=1)
        coordinator.output.save_page(b"the sleeper's", succeeded=True)
        coordinator.finish()

    Coordinator(store.out, "old").finish()
    store.behind(proxy)
    if token:
        store.monkeypatch.delenv("AZURE_STORAGE_ACCOUNT_KEY")
        store.use({"AZURE_STORAGE_SAS_TOKEN": token})
    with ThreadPoolExecutor() as threads:
        sleeping = threads.submit(sleeper)
        try:
            assert arrived.wait(30)
            # Its parts are the old ones to the byte, so S3's tags do not tell them apart.
            Coordinator(store.out, "newer").finish(text="old")
            store.put("out/_report.html", b"newer")
        finally:
            released.set()
        assert isinstance(sleeping.exception(), JobError | OSError)
    assert held[0].status in (400, 403, 404, 412)
    assert result(store) == ["old 0", "old 1"]
    assert store.get("out/_report.html") == b"newer"


@on("minio", "azurite")
@pytest.mark.parametrize(
    "late",
    ["DELETE _SUCCESS", "DELETE mr-out-1", "PUT mr-out-0", "PUT _SUCCESS", "PUT _report.html"],
)
def test_a_late_request_cannot_touch_a_newer_result(store, late):
    check_a_late_request(store, *late.split())


@on("azurite")
def test_nor_can_one_with_a_token_that_lasts(store):
    check_a_late_request(store, "DELETE", "_SUCCESS", store.server.sas_token())


@on("minio", "azurite")
def test_nor_can_the_end_of_an_upload(store, monkeypatch):
    monkeypatch.setattr(bucket.Bucket, "can_copy", lambda self, size: size > 100)
    check_a_late_request(store, "POST" if store.server.scheme == "s3" else "PUT", "mr-out-0")


@on("minio")
def test_a_signature_lasts_longer_where_it_expires_on_the_way(store):
    lifetimes = []

    def slow(request):
        if request.method == "DELETE" and request.path.endswith("out/_SUCCESS"):
            lifetimes.append(parse_qs(request.target)["X-Amz-Expires"][0])
            time.sleep(2.1 * (len(lifetimes) == 1))
        return request.send_to(store.server)

    Coordinator(store.out, "old").finish()
    store.behind(slow)
    Coordinator(store.out, "new").finish()
    assert (result(store), lifetimes) == (["new 0", "new 1"], ["2", "4"])


@on("minio")
def test_a_policy_against_signed_urls_fails_no_job(store):
    store.behind(lambda r: Reply(403) if "X-Amz-Signature" in r.target else r.send_to(store.server))
    Coordinator(store.out, "old", parts=3).finish()
    Coordinator(store.out, "new").finish()
    assert result(store) == ["new 0", "new 1"]
    assert store.names("out") == ["_SUCCESS", "mr-out-0", "mr-out-1"]
