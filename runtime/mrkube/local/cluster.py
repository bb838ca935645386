"""A coordinator and workers on this machine, which talk over sockets in a private folder."""

import threading
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from functools import partial
from importlib import import_module
from itertools import count
from pathlib import Path
from typing import Self

from mrkube import tuning
from mrkube.local import machine
from mrkube.local.forking import Forked, can_fork
from mrkube.model.errors import Unreachable
from mrkube.page.address import Address
from mrkube.processes import Child, Guard, Launch, spawn
from mrkube.worker.budget import SMALLEST_WORKER_BYTES

DEFAULT_WORKERS = 2
DRAIN_SECONDS = 30
# A process that has been stopped for this long is replaced.
STOPPED_SECONDS = 10


class LocalCluster:
    def __init__(
        self,
        env: Mapping[str, str],
        workers: int | None,
        memory: int | None,
        may_fork: bool,
        cpus_per_task: int,
    ) -> None:
        """`memory` is each worker's. The workers share all of the machine's CPUs."""
        self._may_fork = may_fork
        self._env = env
        cpus, total = machine.cpus(), machine.memory()
        room_for = max(1, total // (memory or SMALLEST_WORKER_BYTES))
        workers = workers or min(DEFAULT_WORKERS, max(1, cpus // cpus_per_task), room_for)
        self._cpus = [max(1, (cpus + worker) // workers) for worker in range(workers)]
        self._memory = memory or total // workers
        self.page: Address | None = None
        self._socket_numbers = count()
        self._children: dict[Callable[[Launch], Child], Child] = {}

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            # Not in TMPDIR, whose name may be too long for a socket.
            guard = Guard(Path("/tmp"))
            stack.callback(guard.close)
            stack.callback(self._close_children)
            self._folder = guard.folder
            self.address = f"unix:{self._folder}/jobs"
            # The socket is ours, so that the page keeps its address when the coordinator restarts.
            with suppress(OSError):  # a sandbox may have no loopback, and the job needs none
                self.page = Address.take()
            if self.page:
                stack.enter_context(self.page.listener)
                (self._folder / "token").write_text(self.page.token)  # anyone can read arguments
            self._start_children()
            stack.callback((closing := threading.Event()).set)
            threading.Thread(target=self._kill_stopped, args=[closing], daemon=True).start()
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def expect_coordinator(self) -> None:
        """Raises until the coordinator listens, since dialling would take CPU from its start."""
        if not (self._folder / "jobs").exists():
            raise Unreachable

    def replace_dead(self) -> list[int]:
        """Restarts the processes that have ended, and returns their exit statuses."""
        statuses = []
        for start, child in self._children.items():
            if child.status is not None:
                statuses.append(child.close())
                self._children[start] = start(spawn)
        return statuses

    def drain(self) -> None:
        """Lets the workers hand their buckets over, so that the next run need not map again."""
        _, *workers = self._children.values()
        for worker in workers:
            worker.ask_to_stop()
        deadline = time.monotonic() + DRAIN_SECONDS
        for worker in workers:
            worker.wait(deadline - time.monotonic())

    def _kill_stopped(self, closing: threading.Event) -> None:
        """This runs in a thread, since a call to a stopped coordinator blocks until it dies."""
        seconds: dict[Child, int] = {}
        while not closing.wait(1):
            children = [*self._children.values()]
            seconds = {child: seconds.get(child, 0) + 1 for child in children if child.is_stopped}
            for child in (child for child in seconds if seconds[child] >= STOPPED_SECONDS):
                child.kill()

    def _start_children(self) -> None:
        forks = self._may_fork and can_fork()
        launch: Launch = Forked if forks else spawn
        self._children[self._start_coordinator] = self._start_coordinator(launch)
        if forks:  # The coordinator is busy with its own imports meanwhile.
            with tuning.importing():
                import_module("mrkube.worker.server")
        for cpus in self._cpus:
            start = partial(self._start_worker, cpus)
            self._children[start] = start(launch)

    def _start_coordinator(self, launch: Launch) -> Child:
        arguments, fds = [self.address, str(self._folder / "queue")], []
        if self.page:
            fds = [self.page.listener.fileno()]
            arguments += str(fds[0]), str(self._folder / "token")
        return Child("mrkube.coordinator", arguments, env=self._env, fds=fds, launch=launch)

    def _start_worker(self, cpus: int, launch: Launch) -> Child:
        address = f"unix:{self._folder}/buckets-{next(self._socket_numbers)}"
        arguments = [self.address, address, str(cpus), str(self._memory), str(self._folder)]
        return Child("mrkube.worker", arguments, env=self._env, launch=launch)

    def _close_children(self) -> None:
        for child in self._children.values():  # They all die at once, and are then waited for.
            child.kill()
        for child in self._children.values():
            child.wait_and_clean_up()
