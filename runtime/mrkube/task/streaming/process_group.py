"""A program and all that it starts, none of which outlives it."""

import os
import select
import signal
import subprocess
import threading
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from mrkube.processes import PROGRAM_VARIABLE, program_of

if TYPE_CHECKING:
    import psutil

# This shell leads the process group, and kills it when its input ends, as when this process dies.
_GUARD = ["/bin/sh", "-c", "read _; kill -s KILL 0"]


class ProcessGroup:
    def __init__(
        self, call: list[str], folder: Path, env: dict[str, str], stack: ExitStack
    ) -> None:
        """`folder` is for this group alone. Closing the stack kills them all."""
        pipe = subprocess.PIPE
        self._folder = os.path.realpath(folder)
        guard = stack.enter_context(subprocess.Popen(_GUARD, stdin=pipe, process_group=0))
        self._group = guard.pid
        # All members inherit this pipe's other end, so it shows cheaply whether any is left.
        self._liveness_pipe, theirs = os.pipe()
        stack.callback(os.close, self._liveness_pipe)
        try:
            self.process = subprocess.Popen(
                call,
                bufsize=0,
                stdin=pipe,
                stdout=pipe,
                stderr=pipe,
                cwd=folder,
                env=env | {PROGRAM_VARIABLE: self._folder},
                pass_fds=[theirs],
                process_group=self._group,
            )
        finally:
            os.close(theirs)
        stack.enter_context(self.process)
        stack.callback(self._kill)
        # `exit` becomes readable once the program has exited. Polling would use CPU time, which the
        # watchdog would take for a sign of life.
        self.exit, notice = os.pipe()
        stack.callback(os.close, self.exit)
        threading.Thread(target=self._await_exit, args=[notice], daemon=True).start()

    def is_busy(self) -> bool:
        import psutil

        members = self._members()
        if psutil.MACOS:  # where psutil says of every process that it runs
            pids = ",".join(str(member.pid) for member in members)
            ps = subprocess.run(["/bin/ps", "-o", "state=", "-p", pids], capture_output=True)
            return any(state.startswith((b"R", b"U")) for state in ps.stdout.split())
        for member in members:
            with suppress(psutil.Error):
                if member.status() in (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP):
                    return True
        return False

    def _await_exit(self, notice: int) -> None:
        self.process.wait()
        os.close(notice)

    def _kill(self) -> None:
        assert self.process.stdout and self.process.stderr
        poll = select.poll()
        ends = self._liveness_pipe, self.process.stdout.fileno(), self.process.stderr.fileno()
        for pipe in ends:
            poll.register(pipe, select.POLLIN)
        all_gone = sum(bool(events & select.POLLHUP) for _, events in poll.poll(0)) == len(ends)
        # macOS refuses to signal a group that has only zombies.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._group, signal.SIGKILL)
        for member in [] if all_gone else self._members():
            with suppress(ProcessLookupError, PermissionError):
                os.kill(member.pid, signal.SIGKILL)

    def _members(self) -> "list[psutil.Process]":
        """The program's processes, even those that have made a group or a session of their own."""
        import psutil

        members = []
        for pid in psutil.pids():
            with suppress(psutil.Error, OSError):
                if os.getpgid(pid) == self._group or program_of(pid) == self._folder:
                    members.append(psutil.Process(pid))
        return members
