import pytest

from mrkube.model import JobError
from mrkube_operator.admission import admit
from tests.operator.refusals import manifest, output, pod


@pytest.mark.parametrize("path", ["/tmp/out", "/database"])
def test_an_output_outside_the_claim_needs_a_volume(path):
    with pytest.raises(JobError, match=f"{path} is on no volume"):
        admit(manifest(**output(path)))
    assert admit(manifest(**output(path), **pod(volumes=[{"name": "own"}]))).output.path == path


def test_an_output_on_the_claim_may_be_absolute():
    assert admit(manifest(**output("/data/out"))).output.path == "/data/out"
