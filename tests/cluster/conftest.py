"""One kind cluster for all of these tests.

MRKUBE_REQUIRE_CLUSTER=1     fail, rather than skip, where no cluster can be made
MRKUBE_KEEP_CLUSTER=FOLDER   keep the cluster, with its state in FOLDER, and use it next time
"""

import os
import random
import re
import shutil
import string
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest
import yaml

from tests.cluster.jobs import Job, run_locally
from tests.cluster.kind import OPERATOR, CommandFailed, Kind, run
from tests.project import Command, Project


def _obstacle() -> str | None:
    for program in "docker", "kind", "kubectl", "helm":
        if not shutil.which(program):
            return f"{program} is not on PATH"
    try:
        run("docker", "info")
    except CommandFailed:
        return "no Docker engine answers"
    return None


@pytest.fixture(scope="package")
def kind(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Kind]:
    if obstacle := _obstacle():
        give_up = pytest.fail if os.environ.get("MRKUBE_REQUIRE_CLUSTER") == "1" else pytest.skip
        give_up(f"the cluster tests cannot run: {obstacle}")
    if kept := os.environ.get("MRKUBE_KEEP_CLUSTER"):
        cluster = Kind("mrkube-test", Path(kept).resolve())
    else:
        cluster = Kind(f"mrkube-test-{os.getpid()}", tmp_path_factory.mktemp("kind"))
    try:
        cluster.up()
        yield cluster
    finally:
        if not kept:
            cluster.delete()


@pytest.fixture(scope="package")
def books(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """Eight made-up books, so that only the tests against the reference need its files."""
    folder, chance = tmp_path_factory.mktemp("books"), random.Random(0)
    words = ["".join(chance.choices(string.ascii_letters + "éß", k=6)) for _ in range(5000)]
    for number in range(8):
        text = " ".join(chance.choices(words, k=20_000))
        (folder / f"{number}.txt").write_text(text, encoding="utf-8")
    return folder


@pytest.fixture(scope="package")
def expected(books: Path, tmp_path_factory: pytest.TempPathFactory) -> dict[str, bytes]:
    """The parts that `mrkube run` makes of those books."""
    return run_locally(books, tmp_path_factory.mktemp("local"))


@pytest.fixture
def new_job(kind: Kind, books: Path) -> Iterator[Callable[..., Job]]:
    jobs: list[Job] = []

    def new(name: str, books: Path = books) -> Job:
        jobs.append(Job(kind, name, books))
        return jobs[-1]

    yield new
    # pytest shows this if the test failed.
    print(kind.kubectl("get", "mrj,pods", "--output=wide"))
    print(kind.kubectl("logs", OPERATOR[0], "--selector=app.kubernetes.io/name", "--tail=20"))
    for job in jobs:
        job.delete()


@pytest.fixture
def job(new_job: Callable[..., Job], request: pytest.FixtureRequest) -> Job:
    """A job that is named after the test."""
    return new_job(re.sub("[^a-z0-9]+", "-", request.node.name.lower())[5:][-60:].strip("-"))


@pytest.fixture
def mrkube(kind: Kind, project: Project) -> Callable[..., Command]:
    """Starts the command, with the cluster's kubeconfig."""
    return lambda *words: project.start(*words, KUBECONFIG=str(kind.folder / "kubeconfig"))


@pytest.fixture
def account(kind: Kind, tmp_path: Path) -> Iterator[Callable[..., Path]]:
    """Makes a service account's kubeconfig. Its rights are flags of `kubectl create role`.

    Without any, it has the `edit` role.
    """
    names = []

    def account(name: str, *rights: str) -> Path:
        names.append(name)
        kind.kubectl("create", "serviceaccount", name)
        if rights:
            kind.kubectl("create", "role", name, *rights)
        role = f"--role={name}" if rights else "--clusterrole=edit"
        binding = role, f"--serviceaccount=default:{name}"
        kind.kubectl("create", "rolebinding", name, *binding)
        config = yaml.safe_load((kind.folder / "kubeconfig").read_text())
        config["users"][0]["user"] = {"token": kind.kubectl("create", "token", name).strip()}
        (tmp_path / name).write_text(yaml.safe_dump(config))
        return tmp_path / name

    yield account
    for name in names:
        kind.kubectl(
            "delete", "serviceaccount,role,rolebinding", name, "--wait=false", "--ignore-not-found"
        )
