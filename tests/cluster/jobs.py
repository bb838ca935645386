"""A word count in the cluster, and the ways in which tests hold it up and look at it."""

import json
import shutil
import sys
from pathlib import Path
from typing import Any, NamedTuple

from tests.cluster.kind import PROJECT, Kind, Object, run, until

CODE = {
    "mit.py": (PROJECT / "tests/apps/mit.py").read_text(),
    "gated.py": (PROJECT / "tests/cluster/gated.py").read_text(),
}

# It never ends by itself.
SIDECAR = {
    "name": "a-sidecar",
    "command": ["sleep", "infinity"],
    "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
}


class Map(NamedTuple):
    """One attempt at a map task."""

    book: str
    node: str
    pod: str


def wordcount(name: str, books: str, output: str) -> Object:
    return {
        "apiVersion": "mrkube.io/v1alpha1",
        "kind": "MapReduceJob",
        "metadata": {"name": name},
        "spec": {
            "claimName": "data",
            "input": {"paths": [f"{books}/*.txt"], "format": "file"},
            "files": dict(CODE),
            "steps": [{"mapper": "mit:wc_map", "reducer": "sum", "partitions": 10}],
            "output": {"path": output, "separator": " "},
        },
    }


def parts_in(output: Path) -> dict[str, bytes]:
    return {part.name: part.read_bytes() for part in output.glob("mr-out-*")}


def run_locally(books: Path, folder: Path) -> dict[str, bytes]:
    (folder / "job.json").write_text(json.dumps(wordcount("local", str(books), "out")))
    run(Path(sys.executable).with_name("mrkube"), "run", "job.json", cwd=folder)
    parts = parts_in(folder / "out")
    assert len(parts) == 10
    return parts


class Job:
    """It has a folder of its own on the claim. Change `spec` at will, then `apply`."""

    def __init__(self, kind: Kind, name: str, books: Path) -> None:
        self.kind, self.name = kind, name
        self.folder = kind.data / name
        self.output = self.folder / "out"
        shutil.rmtree(self.folder, ignore_errors=True)
        for folder in "books", "started", "open":
            (self.folder / folder).mkdir(parents=True)
        for book in books.iterdir():
            shutil.copyfile(book, self.folder / "books" / book.name)
        for folder in self.folder, self.folder / "started":
            folder.chmod(0o777)  # the pods may be another user

        self.manifest = wordcount(name, f"{name}/books", f"{name}/out")
        self.spec: Object = self.manifest["spec"]
        self.spec["resources"] = {"requests": {"cpu": "300m"}}  # so that one node can take all

    def apply(self, *flags: str) -> None:
        self.kind.kubectl("apply", "--filename=-", *flags, stdin=json.dumps(self.manifest))

    def add_sidecar(self) -> None:
        sidecar = SIDECAR | {"image": self.kind.operator_image()}
        self.spec["podTemplate"] = {"spec": {"containers": [sidecar]}}

    def delete(self) -> None:
        self.kind.delete_jobs(self.name)

    def status(self) -> Object:
        return dict(self.kind.get("mrj", self.name).get("status", {}))

    def wait(self, seconds: float = 60) -> Object:
        """The condition with which the job ends."""
        until("the job's end", lambda: self.status().get("completionTime"), seconds)
        [condition] = self.status()["conditions"]
        return dict(condition)

    def change(self, **fields: Any) -> None:
        patch = json.dumps({"spec": fields})
        self.kind.kubectl("patch", "mrj", self.name, "--type=merge", "--patch", patch)

    def events(self) -> list[tuple[str, str]]:
        uid = self.kind.get("mrj", self.name)["metadata"]["uid"]
        events = self.kind.get("events", f"--field-selector=involvedObject.uid={uid}")["items"]
        return [(event["reason"], event["message"]) for event in events]

    def result(self, seconds: float = 60) -> dict[str, bytes]:
        condition = self.wait(seconds)
        assert condition["type"] == "Complete", condition["message"]
        return parts_in(self.output)

    def report(self) -> Any:
        return json.loads((self.output / "_SUCCESS").read_text())

    def pods(self, role: str) -> list[Object]:
        selector = f"mrkube.io/job={self.name},mrkube.io/role={role}"
        return list(self.kind.get("pods", "--selector", selector)["items"])

    def children(self) -> list[str]:
        kinds = "pods,jobs,deployments,replicasets,services,secrets,networkpolicies"
        found = self.kind.kubectl("get", kinds, f"--selector=mrkube.io/job={self.name}", "-oname")
        return found.split()

    def hold(self) -> None:
        """Each map will wait for `release`."""
        self.spec["steps"][0]["mapper"] = "gated:mapper"
        self.spec["env"] = [
            {"name": "GATE", "value": f"/data/{self.name}"},
            {"name": "NODE", "valueFrom": {"fieldRef": {"fieldPath": "spec.nodeName"}}},
        ]

    def start_held(self) -> list[Map]:
        self.hold()
        self.apply()
        return self.wait_until_held()

    def wait_until_held(self) -> list[Map]:
        """Returns once two workers on two nodes are each held in a map."""
        until("maps on two nodes", lambda: len({started.node for started in self.maps()}) == 2)
        return self.maps()

    def start_halfway(self) -> list[Map]:
        """Lets each of two workers finish one map, and holds it in its next. Returns the former."""
        first = self.start_held()
        for started in first:
            self.release(started.book)
        until("two finished maps", lambda: self.status().get("maps") == "2/8")
        until("two more maps", lambda: len(self.maps()) == 4)
        return first

    def release(self, book: str = "all") -> None:
        (self.folder / "open" / book).touch()

    def maps(self) -> list[Map]:
        return [Map(*mark.name.split()[:3]) for mark in (self.folder / "started").iterdir()]

    def attempts_like(self, maps: list[Map]) -> int:
        """How often the tasks of these attempts have been started."""
        books = {started.book for started in maps}
        return sum(started.book in books for started in self.maps())
