import pytest

from mrkube.coordinator.queue import SavedQueue
from mrkube.model.messages import Submission


@pytest.mark.parametrize(
    "damage", [(b"{", b""), (b"/a", b"\xff"), (b'"version":1', b'"version":2')]
)
def test_a_job_that_cannot_be_read_holds_up_no_other(tmp_path, caplog, damage):
    queue = SavedQueue(tmp_path)
    for job in "a", "b":
        queue.add(job, Submission("{}", f"/{job}"))
    saved = (tmp_path / "a.job").read_bytes().replace(*damage)
    (tmp_path / "a.job").write_bytes(saved)
    assert [job[:2] for job in queue.unfinished()] == [("b", Submission("{}", "/b"))]
    assert "a.job is damaged" in caplog.text
    assert (tmp_path / "a.job").read_bytes() == saved
