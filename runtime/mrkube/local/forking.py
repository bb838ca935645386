"""Starts a module in a copy of this process, which need not import again what this one has."""

import os
import runpy
import signal
import sys
import tempfile
import threading
import time
import traceback
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from subprocess import TimeoutExpired

_POLL_SECONDS = 0.001
# Where /proc/self/stat tells the addresses of the command line, counting from after the name.
_ARGUMENT_FIELDS = slice(45, 47)


def can_fork() -> bool:
    """Another thread might hold a lock for ever in the copy, and macOS cannot fork safely."""
    return sys.platform == "linux" and len(os.listdir("/proc/self/task")) == 1


class Forked:
    """Like the `Popen` of `python -m module`, in a session of its own."""

    def __init__(
        self,
        module: str,
        arguments: Sequence[str],
        folder: Path,
        env: Mapping[str, str],
        fds: Sequence[int],
    ) -> None:
        self.returncode: int | None = None
        self._reaping = threading.Lock()
        self.pid = os.fork()
        if self.pid:
            return
        # The copy must never return, or it would clean up after its parent.
        try:
            _detach(folder, env, fds)
            _show_as(module)
            sys.argv[1:] = arguments
            runpy.run_module(module, run_name="__main__")
            os._exit(0)
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(1)

    def poll(self) -> int | None:
        with self._reaping:
            if self.returncode is None:
                try:
                    pid, status = os.waitpid(self.pid, os.WNOHANG)
                except ChildProcessError:  # Where SIGCHLD is ignored, no status is kept.
                    pid, status = self.pid, 0
                if pid:
                    self.returncode = os.waitstatus_to_exitcode(status)
        return self.returncode

    def wait(self, timeout: float | None = None) -> int:
        began = time.monotonic()
        while (status := self.poll()) is None:
            if timeout is not None and time.monotonic() - began >= timeout:
                raise TimeoutExpired(str(self.pid), timeout)
            time.sleep(_POLL_SECONDS)
        return status

    def terminate(self) -> None:
        if self.poll() is None:
            os.kill(self.pid, signal.SIGTERM)


def _detach(folder: Path, env: Mapping[str, str], fds: Sequence[int]) -> None:
    os.setsid()
    os.chdir(folder)
    os.environ.update(env)
    tempfile.tempdir = None
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    sys.stdout, sys.stderr = sys.__stdout__, sys.__stderr__  # Progress bars redirect them.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    # A guard learns of its parent's death only if nobody else holds its pipe.
    for kept, following in pairwise([2, *sorted(fds), os.sysconf("SC_OPEN_MAX")]):
        os.closerange(kept + 1, following)


def _show_as(title: str) -> None:
    """Otherwise `ps` would show every copy as the command that the user typed."""
    with suppress(OSError, ValueError), open("/proc/self/mem", "r+b", buffering=0) as memory:
        fields = Path("/proc/self/stat").read_bytes().rpartition(b")")[2].split()
        start, end = map(int, fields[_ARGUMENT_FIELDS])
        memory.seek(start)
        memory.write(title.encode()[: end - start - 1].ljust(end - start, b"\0"))
