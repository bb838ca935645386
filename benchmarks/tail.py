"""What a long tail costs in pod-seconds, on kind: `python -m benchmarks.tail`.

Six workers get five tasks of 20 s and one of 120 s. A worker's time runs from the start of its
first task until its pod is gone, so that start-up is left out.
"""

import json
import time

from benchmarks.cluster import clear, job, own_cluster

SECONDS = 120, 20, 20, 20, 20, 20
CODE = """
import os, time
def mapper(path, line):
    began = time.time()
    time.sleep(int(line))
    yield os.environ["MRKUBE_POD"], began
"""
TAIL = job(
    "tail",
    input={"paths": ["tail"]},
    files={"job.py": CODE},
    steps=[{"mapper": "job:mapper", "reducer": "min"}],
    workers=len(SECONDS),
    resources={"requests": {"cpu": "100m"}},
)


def measure(kind):
    (kind.data / "tail").mkdir()
    for number, seconds in enumerate(SECONDS):
        (kind.data / f"tail/{number}").write_text(f"{seconds}\n")
    kind.apply(TAIL)
    last_seen, output = {}, kind.data / "out/tail"
    while (pods := kind.get("pods", "--selector=mrkube.io/role=worker")["items"]) or not last_seen:
        last_seen |= dict.fromkeys((pod["metadata"]["name"] for pod in pods), time.time())
        time.sleep(0.5)
    began = dict(line.split() for line in (output / "mr-out-0").read_text().splitlines())
    assert json.loads((output / "_SUCCESS").read_text())["steps"][0]["maps"] == len(SECONDS)
    assert began.keys() == last_seen.keys(), "a pod had no task"
    clear(kind)
    return sum(last_seen[pod] - float(began[pod]) for pod in began)


def main():
    with own_cluster() as kind:
        seconds = measure(kind)
    print("| Tasks' seconds | Worker pods' seconds | Ratio |\n|--:|--:|--:|")
    print(f"| {sum(SECONDS)} | {seconds:.0f} | {seconds / sum(SECONDS):.2f} |")


if __name__ == "__main__":
    main()
