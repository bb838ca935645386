"""A job has the workers that its tasks can use, and a step's own pods only during that step."""

import json

import pytest

from tests.cluster.kind import until

GPU = "example.com/gpu"
ON_GPUS = """
import os, time
assert os.environ["CUDA_VISIBLE_DEVICES"], "a pod without a GPU has imported this"

def mapper(word, count):
    gate, gpu = os.environ["GATE"], os.environ["CUDA_VISIBLE_DEVICES"]
    open(f"{gate}/started/gpu{gpu} {os.environ['NODE']} -", "a").close()
    while not os.path.exists(f"{gate}/open/gpus"):
        time.sleep(0.05)
    yield word, count
"""
FILLS_SCRATCH = """
import os, time
def mapper(path, contents):
    with open("/scratch/litter", "wb") as file:
        file.write(bytes(20 << 20))
    time.sleep(600)
    yield
"""


def names(pods):
    return {pod["metadata"]["name"] for pod in pods}


@pytest.fixture
def gpu_node(kind):
    def change(**operation):
        patch = json.dumps([{"path": f"/status/capacity/{GPU.replace('/', '~1')}", **operation}])
        kind.kubectl("patch", "node", node, "--subresource=status", "--type=json", "--patch", patch)

    node = f"{kind.name}-worker2"
    change(op="add", value="2")
    yield node
    change(op="remove")


def test_idle_workers_are_released_and_come_back_for_the_reduces(job, expected):
    for number in range(3, 8):
        (job.folder / f"books/{number}.txt").rename(job.folder / f"books/{number}.part")
    with (job.folder / "books/0.txt").open("a") as book:
        book.writelines(f" {part.read_text()}" for part in job.folder.glob("books/*.part"))
    job.spec["workers"] = 6
    job.spec["files"]["held.py"] = (
        "import gated, os\n"
        "def reducer(word, counts):\n"
        "    gated.wait(os.environ['GATE'], 'reduces')\n"
        "    yield word, sum(counts)\n"
    )
    job.spec["steps"][0] |= {"reducer": "held:reducer"}
    job.hold()
    job.apply()
    last, *others = until("three maps", lambda: len(maps := job.maps()) == 3 and maps)
    assert len(job.pods("worker")) == 3
    for started in others:
        job.release(started.book)
    until("one worker", lambda: names(job.pods("worker")) == {last.pod})

    job.change(workers=3)
    job.release(last.book)
    until("workers for the reduces", lambda: job.status()["workers"] == 3)
    job.release("reduces")
    assert job.result() == expected
    assert len(job.maps()) == 3


def test_only_the_step_that_asks_for_gpus_holds_them(job, gpu_node, expected):
    def holders():
        limits = (pod["spec"]["containers"][0]["resources"]["limits"] for pod in job.pods("worker"))
        return [GPU in each for each in limits]

    job.hold()
    job.spec["files"]["gpus.py"] = ON_GPUS
    job.spec["files"]["last.py"] = (
        "import gated, os\n"
        "def mapper(word, count):\n"
        "    gated.wait(os.environ['GATE'], 'last')\n"
        "    yield word, count\n"
    )
    resources = {"requests": {"cpu": "100m"}, "limits": {GPU: 2}}
    job.spec["steps"] += [
        {"name": "embed", "mapper": "gpus:mapper", "workers": 1, "resources": resources},
        {"mapper": "last:mapper", "reducer": "sum", "partitions": 10},
    ]
    job.apply()
    job.wait_until_held()
    assert holders() == [False, False]
    for number in range(8):
        job.release(f"{number}.txt")

    def on_gpus():
        return {(each.book, each.node) for each in job.maps() if each.book.startswith("gpu")}

    until("a task on each GPU", lambda: on_gpus() == {("gpu0", gpu_node), ("gpu1", gpu_node)})
    until("the other workers to go", lambda: holders() == [True])
    job.release("gpus")
    until("the GPUs to be given back", lambda: holders() == [False, False])
    job.release("last")
    assert job.result() == expected


def test_an_eviction_is_called_one(job):
    job.spec["files"]["fills.py"] = FILLS_SCRATCH
    job.spec["steps"][0]["mapper"] = "fills:mapper"
    volumes = [{"name": "scratch", "emptyDir": {"sizeLimit": "10Mi"}}]
    job.spec |= {"workers": 1, "podTemplate": {"spec": {"volumes": volumes}}}
    job.apply()
    said = until("the Event", lambda: dict(job.events()).get("Evicted"))
    until("the reason", lambda: job.status().get("reason") == "Evicted")
    assert 'Usage of EmptyDir volume "scratch" exceeds the limit' in said
