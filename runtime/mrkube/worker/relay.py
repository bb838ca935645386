"""Passes on what a slot prints, and remembers the end of it for when an attempt fails."""

import os
import selectors
import threading
from contextlib import suppress

TAIL_BYTES = 4096
_READ_BYTES = 1 << 16
# After this long, a line that still lacks its end is passed on as it is.
_LINE_SECONDS = 1
# A long write to a pipe may be cut in two, and another slot's must not come in between.
_WRITING = {1: threading.Lock(), 2: threading.Lock()}


class Relay:
    def __init__(self, target: int) -> None:
        """What is written to `inlet`, which is the caller's to close, comes out of `target`."""
        self._outlet, self.inlet = os.pipe()
        os.set_blocking(self._outlet, False)
        self._target = target
        self.label = b""  # With a label, only whole lines are passed on, and each begins with it.
        self._unended = b""
        self._tail = b""
        self._lock = threading.Lock()
        self._open = True
        threading.Thread(target=self._run, daemon=True).start()

    def take_tail(self) -> str:
        """The end of all that was written since the last call. By then it has been passed on."""
        with self._lock:
            self._pass_on(ends_line=True)
            tail, self._tail = self._tail, b""
        return tail.decode(errors="replace")

    def _run(self) -> None:
        with selectors.PollSelector() as selector:
            selector.register(self._outlet, selectors.EVENT_READ)
            while self._open:
                is_quiet = not selector.select(_LINE_SECONDS if self._unended else None)
                with self._lock:
                    self._pass_on(ends_line=is_quiet)
        os.close(self._outlet)

    def _pass_on(self, ends_line: bool) -> None:
        """One read empties the pipe."""
        data = b""
        with suppress(BlockingIOError):
            data = os.read(self._outlet, _READ_BYTES) if self._open else b""
            self._open = bool(data)
        self._tail = (self._tail + data)[-TAIL_BYTES:]
        if self.label:
            data = self._labelled(data, ends_line or not self._open)
        # Whether anyone listens is no concern of the job's.
        with _WRITING[self._target], suppress(OSError):
            while data:
                data = data[os.write(self._target, data) :]

    def _labelled(self, data: bytes, ends_line: bool) -> bytes:
        *lines, self._unended = (self._unended + data).split(b"\n")
        if self._unended and (ends_line or len(self._unended) >= _READ_BYTES):
            lines.append(self._unended)
            self._unended = b""
        return b"".join(b"%s%s\n" % (self.label, line) for line in lines)
