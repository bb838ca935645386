"""Tells a slot's worker what the slot is doing, when an attempt seems to make no progress."""

import faulthandler
import re
import signal
import socket
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import dropwhile

import msgspec

from mrkube.kernel import Groups, brief
from mrkube.storage import retrying
from mrkube.task.blame import is_ours
from mrkube.task.dependencies.places import Owner, owner_of

# A thread answers the worker, since a signal could cut a write to a pipe short. This signal is sent
# only if the thread cannot answer, because the code holds the GIL, and so is in no such write. A
# process that has no handler ignores it.
DUMP_SIGNAL = signal.SIGURG
_MAX_FRAMES = 12


class StackReport(msgspec.Struct):
    stack: str = ""  # of the user's code, innermost last
    key: str = ""  # that a reducer has in hand
    waiting: str | None = None  # for storage


_reducing: list[Groups] = []


@contextmanager
def reducing(groups: Groups) -> Iterator[None]:
    _reducing.append(groups)
    try:
        yield
    finally:
        _reducing.clear()


def answer_on(connection: socket.socket) -> None:
    faulthandler.register(DUMP_SIGNAL, connection.fileno(), all_threads=False)
    with suppress(RuntimeError):  # Where no thread may start, the signal has to do.
        threading.Thread(target=_answer, args=[connection], name="mrkube", daemon=True).start()


def parse(answer: bytes) -> StackReport:
    """A line of JSON from the thread, or what `faulthandler` has written for the signal."""
    with suppress(msgspec.DecodeError):
        return msgspec.json.decode(answer.splitlines()[-1], type=StackReport)
    lines = re.findall(r'File "(.*)", line (\d+) in (.*)', answer.decode(errors="replace"))
    frames = [traceback.FrameSummary(f, int(n), name, line="") for f, n, name in reversed(lines)]
    return StackReport(_format(frames))


def _answer(connection: socket.socket) -> None:
    with suppress(OSError):
        while connection.recv(4096):
            frame = sys._current_frames()[threading.main_thread().ident or 0]
            stack = _format(traceback.extract_stack(frame))
            key = "".join(brief(groups.key) for groups in _reducing[:1])
            found = StackReport(stack, key, retrying.DEFAULT.trouble)
            connection.sendall(msgspec.json.encode(found) + b"\n")


def _format(frames: list[traceback.FrameSummary]) -> str:
    others = (frame for frame in frames if not is_ours(frame.filename))
    # Leading frames of the standard library were called by mrkube, and not by the user's code.
    theirs = list(dropwhile(lambda frame: owner_of(frame.filename) is Owner.PYTHON, others))
    if len(theirs) > _MAX_FRAMES:
        del theirs[_MAX_FRAMES // 2 : -_MAX_FRAMES // 2]
    text = "".join(line[:400] for line in traceback.format_list(theirs)).rstrip()
    # A slot's folder has a random name, and its files are known by their own.
    text = re.sub(r'File "[^"]*/mrkube-\w+/', 'File "', text)
    return text.encode(errors="backslashreplace").decode()
