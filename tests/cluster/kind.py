"""The tests' kind cluster, driven as a user drives one: through kubectl."""

import json
import re
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any, TypeVar

T = TypeVar("T")
Object = dict[str, Any]

PROJECT = Path(__file__).parents[2]
OPERATOR = ("--namespace=mrkube-system", "deployment/mrkube-operator")
METRICS = "/api/v1/namespaces/mrkube-system/services/mrkube-operator:metrics/proxy/metrics"
ON_CONTROL_PLANE = {
    "nodeSelector": {"node-role.kubernetes.io/control-plane": ""},
    "tolerations": [{"key": "node-role.kubernetes.io/control-plane", "operator": "Exists"}],
}


class CommandFailed(Exception):
    """Its text is what the command printed."""


def run(*command: str | Path, stdin: str = "", cwd: Path | None = None) -> str:
    done = subprocess.run(command, input=stdin, cwd=cwd, capture_output=True, text=True)
    if done.returncode:
        raise CommandFailed(f"{' '.join(map(str, command))}\n{done.stdout}{done.stderr}")
    return done.stdout


def until(what: str, look: Callable[[], T | None], seconds: float = 60) -> T:
    """The first true thing that `look` returns."""
    deadline = time.monotonic() + seconds
    while not (found := look()):
        assert time.monotonic() < deadline, f"waited {seconds} s for {what}"
        time.sleep(0.25)
    return found


@dataclass(frozen=True)
class Kind:
    name: str
    folder: Path

    @property
    def data(self) -> Path:
        """The root of the claim "data"."""
        return self.folder / "data"

    def up(self) -> None:
        run(PROJECT / "deploy/kind-up.sh", self.name, self.folder)
        # Tests drain and kill the other nodes.
        placement = {"nodeSelector": {"node-role.kubernetes.io/control-plane": ""}}
        patch = json.dumps({"spec": {"template": {"spec": placement}}})
        self.kubectl("patch", "--namespace=kube-system", "deployment/coredns", "--patch", patch)
        self.kubectl("rollout", "status", "--namespace=kube-system", "deployment/coredns")

    def delete(self) -> None:
        run("kind", "delete", "cluster", "--name", self.name, self._kubeconfig)

    def kubectl(self, *args: str, stdin: str = "") -> str:
        return run("kubectl", self._kubeconfig, *args, stdin=stdin)

    def apply(self, *objects: Object, flags: tuple[str, ...] = ()) -> str:
        documents = "\n".join(map(json.dumps, objects))
        return self.kubectl("apply", "--filename=-", *flags, stdin=documents)

    def delete_jobs(self, *names: str) -> None:
        # A job has no finalizer, so it is gone at once, and kubectl's wait would only take time.
        self.kubectl("delete", "mrj", *names, "--ignore-not-found", "--wait=false")

    def helm(self, *args: str | Path, stdin: str = "") -> str:
        return run("helm", self._kubeconfig, "--namespace=mrkube-system", *args, stdin=stdin)

    @contextmanager
    def operator_restored(self) -> Iterator[None]:
        """Afterwards, the operator and its CRD are installed as they were before."""
        values = self.helm("get", "values", "mrkube", "--output=json")
        try:
            yield
        finally:
            self.helm("uninstall", "mrkube", "--ignore-not-found")
            self.helm("install", "mrkube", PROJECT / "charts/mrkube", "--values=-", stdin=values)
            self.await_new_operator()

    def tag(self, image: str, *names: str) -> None:
        """Gives an image that the nodes have more names, which is quicker than loading it again."""
        in_full = [f"docker.io/library/{name}" for name in (image, *names)]
        for node in run("kind", "get", "nodes", f"--name={self.name}").split():
            run("docker", "exec", node, "ctr", "-n", "k8s.io", "images", "tag", "--force", *in_full)

    @contextmanager
    def quota(self, name: str, **hard: int | str) -> Iterator[None]:
        """A limit on the pods whose priorityClassName is `name`."""
        self.kubectl("create", "priorityclass", name, "--value=0")
        scope = {"scopeName": "PriorityClass", "operator": "In", "values": [name]}
        spec = {"hard": hard, "scopeSelector": {"matchExpressions": [scope]}}
        self.apply(
            {"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": name}, "spec": spec}
        )
        try:
            until("the quota to count", lambda: self.get("quota", name)["status"])
            yield
        finally:
            self.kubectl("delete", f"quota/{name}", f"priorityclass/{name}")

    def set_quota(self, name: str, pods: int) -> None:
        self.kubectl(
            "patch", f"quota/{name}", "--patch", json.dumps({"spec": {"hard": {"pods": pods}}})
        )
        until(
            "the new quota", lambda: self.get("quota", name)["status"]["hard"]["pods"] == str(pods)
        )

    def upgrade(self, **changes: Any) -> None:
        values = json.loads(self.helm("get", "values", "mrkube", "--output=json")) | changes
        self.helm(
            "upgrade", "mrkube", PROJECT / "charts/mrkube", "--values=-", stdin=json.dumps(values)
        )

    def operator_pods(self) -> list[Object]:
        return list(self.get("pods", OPERATOR[0])["items"])

    def await_new_operator(self) -> None:
        self.kubectl("rollout", "status", *OPERATOR, "--timeout=90s")
        until("the old operator to go", lambda: len(self.operator_pods()) == 1)

    def load(self, image: str) -> None:
        """Only onto the control plane: each node takes its time."""
        run(
            "kind",
            "load",
            "docker-image",
            f"--name={self.name}",
            f"--nodes={self.name}-control-plane",
            image,
        )

    def operator_image(self) -> str:
        return str(self.get(*OPERATOR)["spec"]["template"]["spec"]["containers"][0]["image"])

    def get(self, *args: str) -> Object:
        found: Object = json.loads(self.kubectl("get", *args, "--output=json"))
        return found

    @contextmanager
    def watching(self, name: str, template: str) -> Iterator[Callable[[], list[str]]]:
        """Gives a way to read the lines so far: one for each version of the object."""
        output = f'--output=jsonpath={template}{{"\\n"}}'
        command = ["kubectl", self._kubeconfig, "get", name, "--watch", output]
        with NamedTemporaryFile() as file, subprocess.Popen(command, stdout=file) as watch:
            try:
                yield lambda: Path(file.name).read_text().splitlines()
            finally:
                watch.terminate()

    @contextmanager
    def forward(self, pod: str, port: int) -> Iterator[str]:
        """A loopback address that leads to the pod's port."""
        command = ["kubectl", self._kubeconfig, "port-forward", pod, f":{port}"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as tunnel:
            try:
                assert tunnel.stdout
                address = re.search(r"127\.0\.0\.1:\d+", tunnel.stdout.readline())
                assert address
                yield address[0]
            finally:
                tunnel.terminate()

    @property
    def _kubeconfig(self) -> str:
        return f"--kubeconfig={self.folder / 'kubeconfig'}"
