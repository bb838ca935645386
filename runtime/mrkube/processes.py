"""Child processes that cannot outlive their parent, however it ends."""

import glob
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Protocol

# Waits for the end of its input, which the system closes when the parent dies. A thread in the
# child could not do this: the child may be frozen, or its user's code may hold the GIL.
_GUARD = """
read leader; read _
[ -z "$leader" ] || { kill -s KILL -- "-$leader"; pkill -KILL -s "$leader"; }
rm -rf -- "$1"
"""
# This variable holds the real path of a streaming program's folder. The program's descendants
# inherit it, and so can be found even after they have left its session.
PROGRAM_VARIABLE = "MRKUBE_PROGRAM"
PROGRAM_FOLDER = ".program-"  # how the name of such a folder starts
_TAIL_LINES = 15


class Guard:
    """A private folder that is removed if this process dies. A watched session is then killed."""

    def __init__(self, scratch: Path | None = None) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="mrkube-", dir=scratch)).absolute()
        self._shell = subprocess.Popen(
            ["/bin/sh", "-c", _GUARD, "guard", self.folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def watch(self, leader: int) -> None:
        assert self._shell.stdin
        with suppress(BrokenPipeError):
            os.write(self._shell.stdin.fileno(), b"%d\n" % leader)

    def close(self) -> None:
        self._shell.kill()
        self._shell.communicate()
        shutil.rmtree(self.folder, ignore_errors=True)


class Process(Protocol):
    """What is needed of a `Popen`."""

    pid: int
    returncode: int | None

    def poll(self) -> int | None: ...
    def wait(self, timeout: float | None = None) -> int: ...
    def terminate(self) -> None: ...


# A launcher is given a module, its arguments, folder and variables, and the descriptors to keep.
Launch = Callable[[str, Sequence[str], Path, Mapping[str, str], Sequence[int]], Process]


def spawn(
    module: str,
    arguments: Sequence[str],
    folder: Path,
    env: Mapping[str, str],
    fds: Sequence[int],
    streams: tuple[int, int] = (1, 2),
) -> Process:
    return subprocess.Popen(
        [sys.executable, "-P", "-m", module, *arguments],
        cwd=folder,
        env=env,
        pass_fds=fds,
        stdin=subprocess.DEVNULL,
        stdout=streams[0],
        stderr=streams[1],
        start_new_session=True,
    )


class Child:
    """A Python module run in a session and a folder of its own, which end with it."""

    def __init__(
        self,
        module: str,
        arguments: Sequence[str],
        scratch: Path | None = None,
        env: Mapping[str, str] = {},
        fds: Sequence[int] = (),
        launch: Launch = spawn,
    ) -> None:
        self._guard = Guard(scratch)
        try:
            self._process = launch(
                module, arguments, self._guard.folder, _environment() | dict(env), fds
            )
        except BaseException:
            self._guard.close()
            raise
        self.pid = self._process.pid
        self._guard.watch(self.pid)

    @property
    def status(self) -> int | None:
        """None while it runs. Minus the signal's number if one killed it."""
        return self._process.poll()

    @property
    def is_stopped(self) -> bool:
        """As by SIGSTOP, but not by a debugger."""
        import psutil

        with suppress(psutil.Error):
            return self.status is None and psutil.Process(self.pid).status() == "stopped"
        return False

    def ask_to_stop(self) -> None:
        self._process.terminate()

    def wait(self, seconds: float) -> None:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(max(0, seconds))

    def kill(self) -> None:
        """Kills the child and all that it started, even in another process group or session."""
        import psutil

        sessions = {self.pid}
        if self._process.returncode is None:  # Once it is reaped, its pid may be another process's.
            with suppress(psutil.Error):
                for descendant in psutil.Process(self.pid).children(recursive=True):
                    sessions.add(_session_of(descendant.pid) or self.pid)
        # macOS refuses to signal a group that has only zombies.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.pid, signal.SIGKILL)
        # Reading every process's variables is slow, so it is done only if a program is running.
        programs = _programs_in(self._guard.folder)
        for pid in psutil.pids():
            if _session_of(pid) in sessions or (programs and program_of(pid) in programs):
                with suppress(ProcessLookupError, PermissionError):
                    os.kill(pid, signal.SIGKILL)

    def close(self) -> int:
        self.kill()
        return self.wait_and_clean_up()

    def wait_and_clean_up(self) -> int:
        self._guard.close()
        return self._process.wait()


def program_of(pid: int) -> str:
    import psutil

    with suppress(psutil.Error, OSError):
        return psutil.Process(pid).environ().get(PROGRAM_VARIABLE, "")
    return ""


def _programs_in(folder: Path) -> set[str]:
    """The folders of the programs that are running in a slot's folder, or in a worker's slots."""
    patterns = f"{PROGRAM_FOLDER}*", f"*/{PROGRAM_FOLDER}*"
    names = [name for pattern in patterns for name in glob.glob(pattern, root_dir=folder)]
    return {os.path.realpath(folder / name) for name in names}


def _session_of(pid: int) -> int | None:
    """None if the process is gone, or in our session, as a child is for a moment as it starts."""
    with suppress(OSError):
        return session if (session := os.getsid(pid)) != os.getsid(0) else None
    return None


def _environment() -> dict[str, str]:
    """This process's variables, with paths made absolute for a child in another folder."""
    env = dict(os.environ)
    for name in "PYTHONPATH", "TMPDIR":
        if env.get(name):
            env[name] = os.pathsep.join(map(os.path.abspath, env[name].split(os.pathsep)))
    return env


def describe_status(status: int) -> str:
    if status >= 0:
        return f"exited with status {status}"
    return f"was killed by signal {-status} ({signal.strsignal(-status)})"


def with_last_lines(message: str, errors: str) -> str:
    """`errors` is what a program wrote to its standard error."""
    said = "\n".join(errors.rstrip().splitlines()[-_TAIL_LINES:])
    return f"{message}\nThe end of its standard error:\n{said}" if said else message
