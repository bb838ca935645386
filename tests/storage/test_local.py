import errno
import os
import threading

import pytest

from mrkube import storage


def test_a_write_that_is_lost_midway_fails_the_file(tmp_path, monkeypatch):
    def fsync(descriptor):
        """As Linux does, it tells only the first who asks."""
        if threading.current_thread() is not threading.main_thread():
            raise OSError(errno.EIO, "lost")

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(OSError, match="lost"), storage.folder_at(str(tmp_path)).writer("a") as file:
        file.write(bytes(8 << 20))
    assert os.listdir(tmp_path) == []
