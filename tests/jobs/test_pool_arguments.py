"""A misspelt argument is an error even where no one process can import all of a job's code."""

import sys

import pytest

from mrkube import manifest
from mrkube.model import JobError
from mrkube.model.attempt import Attempt, Kind
from mrkube.plan.plan import prepare
from mrkube.task.functions import FunctionLoader

EMBED = "import needs_a_gpu\n@needs_a_gpu.fast\ndef embed(key, value, *, model='small'): ..."


@pytest.fixture
def load(project, monkeypatch):
    def load(args, code=EMBED):
        project.write("first.py", "def clean(path, line, *, least=1): ...")
        project.write("second/__init__.py", "import needs_a_gpu")
        project.write("second/inner/models.py", code)
        gpu = {"mapper": "second.inner.models:embed", "resources": {"limits": {"a.b/gpu": 1}}}
        project.job("", {"mapper": "first:clean"}, gpu, args=args)
        given = manifest.read_yaml(project.folder / "test.yaml")
        job, _ = prepare("id", manifest.submission(given, str(project.folder)), in_pods=True)
        node = job.nodes[0]
        attempt = Attempt("a", "id", "stage", node.name, "step1", Kind.PREFLIGHT, 0)
        FunctionLoader(job, project.folder, lambda name: None).load(attempt)
        return {name for name in sys.modules if name in ("first", "second")}

    monkeypatch.chdir(project.folder)
    monkeypatch.syspath_prepend(project.folder)
    yield load
    sys.modules.pop("first", None)


def test_each_pools_arguments_are_accepted_without_importing_the_others_code(load):
    assert load({"least": 2, "model": "large"}) == {"first"}


def test_an_argument_of_no_pool_is_refused(load):
    with pytest.raises(JobError, match="nothing uses the argument modle"):
        load({"modle": "large"})


def test_a_function_from_another_module_may_take_any(load):
    assert load({"device": 0}, "from needs_a_gpu import embed") == {"first"}
