import os
import subprocess
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("tests.project", "tests.faults.gated", "tests.simulation")

from tests.project import Project  # noqa: E402

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def reference():
    """Inputs and answers from MIT's 6.824 and Berkeley's CS 162, which are not ours to ship."""
    if not os.environ.get("MRKUBE_REFERENCE"):
        pytest.skip("MRKUBE_REFERENCE does not name a folder of reference data")
    return Path(os.environ["MRKUBE_REFERENCE"]).resolve()


@pytest.fixture
def project(tmp_path):
    with Project(tmp_path) as project:
        yield project


@pytest.fixture
def small_disk(tmp_path):
    (disk := tmp_path / "disk").mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", disk]
    if subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("mounting a small disk takes root on Linux")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)
