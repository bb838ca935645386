"""What the commands that follow a job print, when their source repeats itself or breaks off."""

import pytest

from mrkube.cli import progress
from mrkube.cli.kube_status import job_status
from mrkube.cli.pod_log import positioned
from mrkube.model.errors import Unreachable


def line(second, text):
    return f"2027-01-01T00:00:0{second}.000000000Z {text}\n".encode()


def test_a_line_keeps_its_position_when_the_log_is_read_again_from_later_on():
    log = [line(1, "a"), line(3, "b"), line(3, "b"), line(2, "late"), line(4, "c")]
    whole = list(positioned(log))
    assert [text for _, text in whole] == ["a\n", "b\n", "b\n", "late\n", "c\n"]
    assert whole == sorted(dict(whole).items())
    assert list(positioned(log[1:])) == whole[1:]


def test_an_error_of_the_kubelet_is_not_taken_for_a_line():
    with pytest.raises(Unreachable, match="too many open files"):
        list(positioned([line(1, "a"), b"failed to create fsnotify watcher: too many open files"]))


def test_a_trouble_is_told_once_however_its_figures_change(capsys):
    job = {"metadata": {"uid": "uid", "name": "count"}, "spec": {"output": {"path": "out"}}}
    with progress.display() as show:
        for message in "request 4F1A failed", "request 77B0 failed", "no such host":
            show(job_status(job | {"status": {"reason": "StorageUnavailable", "message": message}}))
    assert capsys.readouterr().err.splitlines() == [
        "count: StorageUnavailable: request 4F1A failed",
        "count: StorageUnavailable: no such host",
    ]
