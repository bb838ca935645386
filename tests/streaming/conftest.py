import json
import os
import sys

import pytest

from mrkube.local.sequential import run_sequentially


@pytest.fixture
def run(project, monkeypatch):
    """Runs a job in this process, which is many times as cheap. Returns its parts, joined."""
    monkeypatch.chdir(project.folder)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setenv("PROBES", str(project.probes))

    def run(*steps, output=None, **spec):
        job = project.job("", *steps, output={"overwrite": True, **(output or {})}, **spec)
        try:
            run_sequentially(json.loads(job.read_text()), lambda status: None).raise_if_failed()
        finally:
            sys.modules.pop("job", None)
        return b"".join((project.out / p["name"]).read_bytes() for p in project.report()["parts"])

    variables = dict(os.environ)
    yield run
    os.environ.clear()
    os.environ.update(variables)
