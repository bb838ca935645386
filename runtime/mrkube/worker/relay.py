"""Passes on what a slot prints, and remembers the end of it for when an attempt fails."""

import os
import selectors
import threading
from contextlib import suppress

TAIL_BYTES = 4096
_READ_BYTES = 1 << 16


class Relay:
    def __init__(self, target: int) -> None:
        """What is written to `inlet`, which is the caller's to close, comes out of `target`."""
        self._outlet, self.inlet = os.pipe()
        os.set_blocking(self._outlet, False)
        self._target = target
        self._tail = b""
        self._lock = threading.Lock()
        self._open = True
        threading.Thread(target=self._run, daemon=True).start()

    def take_tail(self) -> str:
        """The end of all that was written since the last call. By then it has been passed on."""
        with self._lock:
            self._pass_on()
            tail, self._tail = self._tail, b""
        return tail.decode(errors="replace")

    def _run(self) -> None:
        with selectors.PollSelector() as selector:
            selector.register(self._outlet, selectors.EVENT_READ)
            while self._open:
                selector.select()
                with self._lock:
                    self._pass_on()
        os.close(self._outlet)

    def _pass_on(self) -> None:
        """One read empties the pipe."""
        with suppress(BlockingIOError):
            data = os.read(self._outlet, _READ_BYTES) if self._open else b""
            self._open = bool(data)
            self._tail = (self._tail + data)[-TAIL_BYTES:]
            with suppress(OSError):  # whether anyone listens is no concern of the job's
                while data:
                    data = data[os.write(self._target, data) :]
