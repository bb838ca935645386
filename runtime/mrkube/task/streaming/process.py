"""One run of a command. A single thread polls its three pipes, so that none can block another."""

import fcntl
import os
import selectors
import time
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from pathlib import Path

from mrkube.formats.lines import WholeLines
from mrkube.formats.records import MAX_RECORD
from mrkube.kernel import brief
from mrkube.model import JobError, Reason
from mrkube.processes import with_last_lines
from mrkube.task.streaming import shell
from mrkube.task.streaming.process_group import ProcessGroup
from mrkube.task.streaming.reporter import Log, Reporter

PIPE_BYTES = 256 << 10
# How long what a command has left in the background may take to end by itself.
LINGER_SECONDS = 1.0


class Program:
    def __init__(self, command: str, culprit: str, beat: Callable[[], None], log: Log) -> None:
        """`culprit` is such as "the mapper failed on a.txt"."""
        self._command = command
        self._culprit = culprit
        self._beat = beat
        self._reporter = Reporter(log)
        self._lines = WholeLines()
        self._selector = selectors.PollSelector()
        self._buffer = memoryview(bytearray(PIPE_BYTES))
        self._unwritten = memoryview(b"")
        self._printed = 0

    def run(
        self,
        feed: Iterable[bytes],
        take: Callable[[bytes], None],
        folder: Path,
        env: dict[str, str],
    ) -> None:
        """Gives `take` all that the program prints, in blocks of whole lines."""
        self._feed, self._take = iter(feed), take
        with ExitStack() as stack:
            try:
                group = ProcessGroup(shell.call(self._command), folder, env, stack)
            except OSError as error:
                raise self._failure(Reason.CRASHED, f"could not start: {error}") from None
            process = group.process
            assert process.stdin and process.stdout and process.stderr
            self._stdin = process.stdin
            self._watch(process.stdin.fileno(), selectors.EVENT_WRITE, self._write_input)
            self._watch(process.stdout.fileno(), selectors.EVENT_READ, self._read_output)
            self._watch(process.stderr.fileno(), selectors.EVENT_READ, self._read_errors)
            self._selector.register(group.exit, selectors.EVENT_READ, self._selector.unregister)
            while group.exit in self._selector.get_map():
                self._poll(None)
            self._poll(0)  # one read empties a pipe, so whatever comes after this is a child's
            if status := process.wait():
                raise self._failure(*shell.explain(self._command, status))
            self._linger(group, process.stdout.fileno())
        self._reporter.finish()
        take(self._lines.finish())
        # Input that the program left unread is still checked and counted, so that the result does
        # not depend on how much the pipe held.
        deque(self._feed, maxlen=0)

    def _linger(self, group: ProcessGroup, stdout: int) -> None:
        """Waits for background processes that hold the program's pipes.

        An idle one can be killed. To kill a busy one would lose its lines, so the attempt fails.
        """
        printed, deadline = self._printed, time.monotonic() + LINGER_SECONDS
        while self._selector.get_map() and (left := deadline - time.monotonic()) > 0:
            self._poll(left)
        if stdout in self._selector.get_map():
            is_busy = group.is_busy()
            self._poll(0)
            if stdout in self._selector.get_map() and (is_busy or self._printed > printed):
                problem = "ended while a process that it started was at work; end it with `wait`"
                raise self._failure(Reason.USER_ERROR, problem)

    def _watch(self, pipe: int, event: int, handler: Callable[[int], None]) -> None:
        os.set_blocking(pipe, False)
        if resize := getattr(fcntl, "F_SETPIPE_SZ", None):
            with suppress(OSError):  # a larger pipe only saves switches between the processes
                fcntl.fcntl(pipe, resize, PIPE_BYTES)
        self._selector.register(pipe, event, handler)

    def _poll(self, seconds: float | None) -> None:
        for key, _ in self._selector.select(seconds):
            self._beat()
            key.data(key.fd)

    def _write_input(self, pipe: int) -> None:
        if self._unwritten or self._refill():
            with suppress(BrokenPipeError):  # A program need not read all of its input.
                with suppress(BlockingIOError):
                    self._unwritten = self._unwritten[os.write(pipe, self._unwritten) :]
                return
        self._selector.unregister(pipe)
        self._stdin.close()

    def _refill(self) -> bool:
        self._unwritten = memoryview(next(filter(None, self._feed), b""))
        return bool(self._unwritten)

    def _read_output(self, pipe: int) -> None:
        data = self._read(pipe)
        self._printed += len(data)
        self._take(self._lines.add(data))
        if self._lines.unfinished > MAX_RECORD:
            problem = f"printed a line that is longer than the limit of {MAX_RECORD >> 20} MiB"
            raise self._failure(Reason.USER_ERROR, problem)

    def _read_errors(self, pipe: int) -> None:
        self._reporter.add(self._read(pipe))

    def _read(self, pipe: int) -> bytes:
        if not (size := os.readv(pipe, [self._buffer])):
            self._selector.unregister(pipe)
        return bytes(self._buffer[:size])

    def _failure(self, reason: Reason, problem: str) -> JobError:
        self._reporter.finish()
        message = f"{self._culprit}: {brief(self._command)} {problem}"
        return JobError(reason, with_last_lines(message, self._reporter.tail()))
