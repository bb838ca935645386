"""A program's standard error, which holds counters, its status, and its log."""

import os
import re
from collections import Counter
from contextlib import suppress

from mrkube import counting

MAX_LOG = 4 << 20  # of an attempt
_MAX_LINE = 64 << 10
_TAIL_BYTES = 2000

_COUNTER = re.compile(
    rb"^reporter:counter:[ \t]*([^,\n]*),([^,\n]*),([-+]?\d{1,19})[ \t\r]*\n", re.MULTILINE
)
_STATUS = re.compile(rb"^reporter:status:[ \t]*", re.MULTILINE)


class Log:
    """Passes an attempt's lines on to our own standard error, until they become a flood."""

    def __init__(self) -> None:
        self._room = MAX_LOG

    def write(self, lines: bytes) -> None:
        if self._room <= 0:
            return
        self._room -= len(lines)
        if self._room <= 0:
            lines += b"\nmrkube: after %d MiB, this task's log is left out\n" % (MAX_LOG >> 20)
        with suppress(OSError):  # whether anyone listens is no concern of the job's
            while lines:
                lines = lines[os.write(2, lines) :]


class Reporter:
    def __init__(self, log: Log) -> None:
        self._log = log
        self._unfinished = self._tail = b""

    def add(self, data: bytes) -> None:
        data = self._unfinished + data
        end = data.rfind(b"\n") + 1
        if len(data) - end > _MAX_LINE:
            end = len(data)
        self._unfinished = data[end:]
        self._take(data[:end])

    def finish(self) -> None:
        if self._unfinished:
            self.add(b"\n")

    def tail(self) -> str:
        return self._tail.decode(errors="replace")

    def _take(self, lines: bytes) -> None:
        if b"reporter:" in lines:
            # A program may count each record, with the same few lines over and over.
            for (group, name, amount), times in Counter(_COUNTER.findall(lines)).items():
                try:
                    counting.count(_counter_name(group, name), int(amount) * times)
                except ValueError as error:
                    self._log.write(f"mrkube: a count is left out: {error}\n".encode())
            lines = _STATUS.sub(b"status: ", _COUNTER.sub(b"", lines))
        self._tail = (self._tail + lines)[-_TAIL_BYTES:]
        self._log.write(lines)


def _counter_name(group: bytes, name: bytes) -> str:
    text = (b"%s.%s" % (group, name)).decode(errors="replace")[: counting.MAX_NAME]
    return text if text.isprintable() else "".join(c if c.isprintable() else " " for c in text)
