"""Installs a job's requirements, once for all of a worker's slots, and for that job alone."""

import fcntl
import os
import shutil
import site
import subprocess
import sys
from pathlib import Path

from mrkube.model import JobError, Reason
from mrkube.model.job import Job

_LINES_TO_SHOW = 15


def folder_for(job_id: str, scratch: Path) -> Path:
    return scratch / f"requirements-{job_id}"


def provide(job: Job, scratch: Path) -> None:
    """Makes the requirements importable here and in the programs that user code starts."""
    folder = folder_for(job.id, scratch)
    packages = folder / "packages"
    folder.mkdir(exist_ok=True)
    with (folder / "requirements.txt").open("a") as listing:
        fcntl.flock(listing, fcntl.LOCK_EX)
        if not (folder / "installed").exists():
            shutil.rmtree(packages, ignore_errors=True)  # what a killed slot had begun
            listing.truncate(0)
            print(*job.requirements, sep="\n", file=listing, flush=True)
            _install(Path(listing.name), packages, job.root)
            (folder / "installed").touch()
    if str(packages) not in sys.path:
        sys.path.insert(0, str(packages))
        site.addsitedir(str(packages))
        for name, first in ("PYTHONPATH", packages), ("PATH", packages / "bin"):
            os.environ[name] = os.pathsep.join(filter(None, [str(first), os.environ.get(name)]))


def _install(listing: Path, packages: Path, root: str) -> None:
    options = ["--quiet", "--no-input", "--disable-pip-version-check", "--no-user"]
    pip = subprocess.run(
        [sys.executable, "-P", "-m", "pip", "install", *options, "-t", packages, "-r", listing],
        cwd=root if os.path.isdir(root) else listing.parent,
        # Beside the packages, since a pod's other folders may be small or read-only.
        env={**os.environ, "TMPDIR": str(listing.parent), "PIP_REQUIRE_VIRTUALENV": "0"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    )
    if pip.returncode:
        said = "\n".join(pip.stdout.splitlines()[-_LINES_TO_SHOW:])[-3000:]
        raise JobError(Reason.INSTALL_FAILED, f"pip could not install the requirements:\n{said}")
