"""A slot's process, from its worker's side."""

import asyncio
import mmap
import os
import socket
import tempfile
import threading
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path

import psutil
from msgspec.structs import replace

from mrkube import tuning
from mrkube.kernel import Gauge
from mrkube.model.attempt import LiveProgress
from mrkube.processes import Child, spawn
from mrkube.task import mailbox
from mrkube.task.channel import Channel, Fetched, FetchEnded, GaveUp, Outcome, Start
from mrkube.task.stack_reports import DUMP_SIGNAL, StackReport, parse
from mrkube.worker import pod
from mrkube.worker.relay import Relay

ANSWER_SECONDS = 0.5
# Sets and dicts of strings must iterate alike in every attempt.
_ENV = {"PYTHONHASHSEED": "0", "PYTHONUNBUFFERED": "1"}


class SlotProcess:
    def __init__(self, scratch: Path, env: Mapping[str, str], threads: int) -> None:
        self.env = env
        self.threads = threads
        self.scratch = scratch
        self.job = ""  # once it has imported one job's code, it is of no use to another
        self._connection, theirs = socket.socketpair()
        self._questions, their_questions = socket.socketpair()
        self._questions.setblocking(False)
        self._channel = Channel(self._connection)
        self._sending = threading.Lock()
        self._receiver: str | None = None
        self._killed = False
        self._relays = Relay(1), Relay(2)
        with theirs, their_questions, tempfile.TemporaryFile(dir=scratch, buffering=0) as shared:
            shared.write(bytes(mailbox.SHARED_BYTES))
            self._shared = mmap.mmap(shared.fileno(), mailbox.SHARED_BYTES)
            self.gauge = Gauge(self._shared)
            fds = theirs.fileno(), their_questions.fileno(), shared.fileno()
            streams = self._relays[0].inlet, self._relays[1].inlet
            try:
                arguments = [str(fd) for fd in fds]
                env = {**tuning.thread_limits(threads), **env, **_ENV}
                launch = partial(spawn, streams=streams)
                self.child = Child("mrkube.task", arguments, scratch, env, fds, launch)
            finally:
                for inlet in streams:
                    os.close(inlet)
        self.usage = psutil.Process(self.child.pid)

    @property
    def is_alive(self) -> bool:
        return not self._killed and self.child.status is None

    def live_progress(self, attempt: str) -> LiveProgress | None:
        latest = mailbox.read(self._shared)
        return latest if latest and latest.attempt == attempt else None

    def run(self, start: Start) -> Outcome:
        self.begin(start)
        return self.outcome()

    def begin(self, start: Start) -> None:
        self.gauge.set_place(0, 0)
        attempt = start.assignment.attempt
        self._receiver = attempt.id
        for relay in self._relays if pod.NAME else ():  # All slots print to the pod's one log.
            relay.label = f"[{attempt}, attempt {attempt.id.split('-', 2)[-1]}] ".encode()
        self._channel.send(start)

    def deliver(self, attempt: str, source: str, data: bytes) -> None:
        """Drops data for another attempt: a thread may still deliver after its fetch has failed."""
        with self._sending:
            if attempt == self._receiver:
                self._channel.send(Fetched(source), data)

    def end_delivery(self, complete: bool) -> None:
        with self._sending:
            self._receiver = None
            self._channel.send(FetchEnded(complete))

    def outcome(self) -> Outcome:
        """Blocks until the attempt ends."""
        message, _ = self._channel.receive()
        assert isinstance(message, Outcome)
        output = self.take_output()
        if isinstance(message, GaveUp):
            return GaveUp(replace(message.failure, log_tail=output))
        return message

    async def stack_report(self, insist: bool) -> StackReport:
        """With `insist`, even code that holds the GIL gives its stack."""
        with suppress(OSError, psutil.Error):
            self._take_answer()  # A late answer to an earlier question is out of date.
            self._questions.send(b"?")
            await asyncio.sleep(ANSWER_SECONDS)
            if not (answer := self._take_answer()) and insist:
                self.usage.send_signal(DUMP_SIGNAL)
                await asyncio.sleep(ANSWER_SECONDS)
                answer = self._take_answer()
            return parse(answer) if answer else StackReport()
        return StackReport()

    def _take_answer(self) -> bytes:
        with suppress(BlockingIOError):
            return self._questions.recv(1 << 20)
        return b""

    def take_output(self) -> str:
        return "".join(relay.take_tail() for relay in self._relays)

    def kill(self) -> None:
        """Also wakes threads that wait on the channel, which a forked child may be holding open."""
        self._killed = True
        self.child.kill()
        with suppress(OSError):
            self._connection.shutdown(socket.SHUT_RDWR)

    def close(self) -> int:
        self.kill()
        status = self.child.close()
        self._connection.close()
        self._questions.close()
        return status
