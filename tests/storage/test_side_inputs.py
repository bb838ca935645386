"""Side inputs and included code from an object store."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from mrkube.model import JobError, Reason
from mrkube.model.job import SideInput
from mrkube.storage import trees
from mrkube.task.side_inputs import provide
from tests.storage.servers import on

pytestmark = on("minio", "azurite")


def planned(location, is_code=False):
    stamp = trees.stamp_of(trees.files_in(location, is_code))
    return SideInput("model", location, location, stamp, is_code)


def contents(copy):
    return {path.removeprefix(copy.path): Path(path).read_bytes() for path in copy.stamps}


def test_slots_that_ask_together_fetch_each_byte_once(store, tmp_path):
    files = {"/_v/.weights": bytes(range(256)) * 80_000, "/config": b"{}", "/empty": b""}
    for name, content in files.items():
        store.put(f"model{name}", content)
    store.put("model-of-another/config")
    side_input, fetched = planned(f"{store.url}/model"), Counter()

    def count(request):
        reply = request.send_to(store.server)
        if request.method == "GET" and "/model/" in request.path:
            fetched[request.path] += len(reply.body)
        return reply

    store.behind(count)
    with ThreadPoolExecutor(4) as slots:
        copies = list(slots.map(lambda _: provide(side_input, tmp_path, lambda: None), range(4)))
    assert [contents(copy) for copy in copies] == [files] * 4
    assert fetched.total() == sum(map(len, files.values()))


def test_code_comes_without_its_clutter_and_one_object_as_a_file(store, tmp_path):
    for name in "__init__.py", ".env", "__pycache__/a.pyc":
        store.put(f"model/{name}")
    for below, expected in ("", "/__init__.py"), ("/__init__.py", ""):
        copy = provide(planned(f"{store.url}/model{below}", True), tmp_path, lambda: None)
        assert contents(copy) == {expected: b"x"}


@pytest.mark.parametrize("name", ["model/config", "model/another"])
def test_a_change_since_the_plan_is_not_missed(store, tmp_path, name):
    store.put("model/config", b"1")
    side_input = planned(f"{store.url}/model")
    store.put(name, b"2")
    with pytest.raises(JobError) as failure:
        provide(side_input, tmp_path, lambda: None)
    assert failure.value.reason is Reason.INPUT_CHANGED
