import pytest

from mrkube.model import JobError
from mrkube_operator.admission import check_output
from tests.operator.refusals import output, pod
from tests.operator.test_children import blueprint

CLAIM = {"persistentVolumeClaim": {"claimName": "own"}}


def mounted(path, roles=("worker", "coordinator"), source=CLAIM):
    mounts = [{"name": "own", "mountPath": path}]
    containers = [{"name": role, "volumeMounts": mounts} for role in roles]
    return pod(volumes=[{"name": "own"} | source], containers=containers)


@pytest.mark.parametrize(
    ("path", "fields"),
    [
        ("/tmp/out", {}),
        ("//tmp/out", {}),
        ("../tmp/out", {}),
        ("/data/../scratch", {}),
        ("/${folder}/out", {"args": {"folder": "tmp"}}),
        ("/tmp/out", mounted("/models")),
        ("/tmp/out", mounted("/tmp/out", roles=["worker"])),
        ("/own/out", mounted("/own", source={"emptyDir": {}})),
    ],
)
def test_an_output_that_each_pod_would_have_to_itself_is_refused(path, fields):
    with pytest.raises(JobError, match="is on no volume that the pods share"):
        check_output(blueprint(**output(path), **fields))


@pytest.mark.parametrize(
    ("path", "fields"),
    [
        ("/data/out", {}),
        ("//data/out", {}),
        ("tmp/out", {}),
        ("/tmp/../data/out", {}),
        ("/tmp-injected/out", {}),
        ("s3://tmp/out", {}),
        ("/tmp/out", mounted("/tmp")),
        ("/tmp/own/out", mounted("/tmp/own/")),
        ("/scratch/out", pod(volumes=[{"name": "scratch"} | CLAIM])),
        ("out", pod(volumes="malformed", containers=[{"name": "worker", "volumeMounts": [1]}])),
    ],
)
def test_any_other_is_admitted(path, fields):
    check_output(blueprint(**output(path), **fields))
