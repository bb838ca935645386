"""Prints each line of a pod's log once, however often the stream breaks."""

import re
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from mrkube.cli import progress
from mrkube.cli.outages import Outage
from mrkube.model import JobError
from mrkube.model.errors import Unreachable

if TYPE_CHECKING:
    from mrkube.cli.kube import Container, KubeJobs

_STAMPED = re.compile(r"(\d{4}-\d\d-\d\dT\S+) (.*)", re.DOTALL)


class Cursor(NamedTuple):
    """A line's place in a log. Timestamps alone would not do: they repeat, and even step back."""

    newest: str = ""  # the greatest timestamp so far
    offset: int = 0  # the lines since the first that had it


def positioned(lines: Iterable[bytes]) -> Iterator[tuple[Cursor, str]]:
    newest, offset = Cursor()
    for line in lines:
        if not (match := _STAMPED.fullmatch(said := line.decode(errors="replace"))):
            raise Unreachable(said.strip())  # The kubelet puts its own errors into the stream.
        stamp, text = match.groups()
        newest, offset = (stamp, 0) if stamp > newest else (newest, offset + 1)
        yield Cursor(newest, offset), text


class PodLog:
    def __init__(self, jobs: "KubeJobs", container: "Container") -> None:
        self._jobs = jobs
        self._container = container  # as it was when its log was last opened
        self._printed = Cursor()
        self._outage = Outage(f"the log of {container.pod}")
        self._reader: threading.Thread | None = None
        self._error: Exception | None = None
        self._is_cut_short = False

    def print(self) -> None:
        """Prints what there is now."""
        self._print(self._open(self._container), is_final=True)

    def keep_following(self, container: "Container") -> None:
        """Opens a stream unless one is open. Raises the last stream's error, if it is final."""
        if self._reader and self._reader.is_alive():
            return
        if error := self._error:
            self._error = None
            self._outage.tolerate(error)
        # A stream also ends without a fault when the API server loses the node.
        may_have_more = self._is_cut_short or container.is_running or container != self._container
        if may_have_more or error or not self._reader:
            self._reader = threading.Thread(target=self._follow, args=[container], daemon=True)
            self._reader.start()

    def finish(self) -> None:
        """Waits for the stream's end, which comes with its pod's."""
        self.join(None)
        if self._error and not isinstance(self._error, JobError | Unreachable):
            raise self._error
        if self._error or self._is_cut_short:
            progress.note(f"the log of {self._container.pod} broke off; its end may be missing")

    def join(self, seconds: float | None) -> None:
        if self._reader:
            self._reader.join(seconds)

    def _follow(self, container: "Container") -> None:
        try:
            if container.id != self._container.id:
                with suppress(Unreachable):  # The kubelet need not have kept it.
                    self._print(self._open(container, previous=True), is_final=True)
            lines = self._open(container, follow=True)
            self._outage.end()
            self._container, self._is_cut_short = container, True
            # A stream that breaks, or is quiet for long, is no outage until it cannot be reopened.
            with suppress(Unreachable):
                self._print(lines, is_final=not container.is_running)
                self._is_cut_short = False
        except Exception as error:
            self._error = error

    def _open(self, container: "Container", **options: bool) -> Iterator[bytes]:
        return self._jobs.log(container, since=self._printed.newest, **options)

    def _print(self, lines: Iterable[bytes], is_final: bool) -> None:
        """Unless this stream is the final one, a line that lacks its end is left for the next."""
        for position, text in positioned(lines):
            if position > self._printed and (is_final or text.endswith("\n")):
                self._printed = position
                shown = progress.printable(text.removesuffix("\n"))
                sys.stdout.write(f"[{self._container.pod}] {shown}\n")
                sys.stdout.flush()
