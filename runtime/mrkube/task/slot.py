"""A slot: the process in which a worker runs user code, one attempt after another.

It can hold the GIL, hang, fork or crash, and its worker still beats and serves its buckets.
"""

import mmap
import os
import socket
import sys
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from mrkube import tuning
from mrkube.kernel import Gauge
from mrkube.model import JobError, Reason
from mrkube.task import mailbox, stack_reports
from mrkube.task.channel import Channel, Fetched, FetchEnded, HungUp, Start
from mrkube.task.runner import Runner

_REUSED_BYTES = 31 << 20


def serve(channel: Channel, memory: mmap.mmap) -> None:
    folder, gauge = Path.cwd(), Gauge(memory)
    runner = None
    while True:
        start, _ = channel.receive()
        assert isinstance(start, Start)
        if start.assignment.job:
            # With less memory, the blocks that glibc keeps would crowd out the user's code.
            if start.memory >= 2 * _REUSED_BYTES:
                tuning.reuse_freed_blocks(_REUSED_BYTES)
            runner = runner or Runner(
                start.assignment.job, folder, gauge, partial(mailbox.post, memory)
            )
        assert runner
        fetched = _fetched(channel) if start.remote_sources else iter(())
        outcome = runner.run(start, fetched)
        with suppress(JobError):
            deque(fetched, maxlen=0)  # what a failed reduce left unread
        with suppress(OSError, ValueError):
            sys.stdout.flush()
        channel.send(outcome)


def _fetched(channel: Channel) -> Iterator[tuple[str, bytes]]:
    message, data = channel.receive()
    while isinstance(message, Fetched):
        yield message.source, data
        message, data = channel.receive()
    if message != FetchEnded(complete=True):
        raise JobError(Reason.FETCH_FAILED, "the worker could not fetch all buckets")


def main() -> None:
    *sockets, memory = map(int, sys.argv[1:])
    connection, questions = (socket.socket(fileno=descriptor) for descriptor in sockets)
    for each in connection, questions:
        each.set_inheritable(False)
    os.register_at_fork(after_in_child=connection.close)
    stack_reports.answer_on(questions)
    shared = mmap.mmap(memory, mailbox.SHARED_BYTES)
    os.close(memory)
    del sys.argv[1:]
    with suppress(HungUp):
        serve(Channel(connection), shared)
