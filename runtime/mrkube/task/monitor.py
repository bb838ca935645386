"""Measures a slot's attempts while they run, and tells its worker of those that take long."""

import os
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from types import FrameType
from typing import NamedTuple

import msgspec

from mrkube.kernel import (
    Activity,
    Gauge,
    current_activity,
    seconds_by_activity,
    start_sampler,
    timed,
)
from mrkube.model.attempt import Assignment, LiveProgress, Skipped, Tally
from mrkube.model.job import Job
from mrkube.model.measures import MAX_LINES, Measures
from mrkube.task.dependencies.places import Owner, owner_of

# Each sample of the stack takes the GIL from the user's code for a moment.
LOOK_SECONDS = 0.1
PROFILING_LOOK_SECONDS = 0.005
TELL_SECONDS = 0.5
SHOWN_SKIPS = 10

_FUNCTIONS = Activity.MAPPER, Activity.COMBINER, Activity.PARTITIONER, Activity.REDUCER


class AttemptProgress(NamedTuple):
    """Another thread reads these while the attempt runs."""

    share: Callable[[], float] = lambda: 0
    skipped: Sequence[Skipped] = ()


class Monitor:
    def __init__(self, job: Job, folder: str, tell: Callable[[LiveProgress], None]) -> None:
        """`folder` has the job's files."""
        self.progress = AttemptProgress()
        self.sources = job.files
        self._job = job
        self._folder = os.path.join(folder, "")
        self._tell = tell
        self._assignment: Assignment | None = None
        self._began = 0.0
        self._before = seconds_by_activity()
        self._step = ""
        self._credited = seconds_by_activity()  # the time that lines have been credited with
        self._lines: Counter[tuple[str, int]] = Counter()

    @contextmanager
    def watching(self, assignment: Assignment) -> Iterator[None]:
        self.progress, self._lines = AttemptProgress(), Counter()
        self._before, self._began = seconds_by_activity(), time.monotonic()
        if self._step != assignment.attempt.step:
            self._step, self._credited = assignment.attempt.step, self._before.copy()
        self._assignment = assignment
        try:
            with timed(Activity.LOADING):
                yield
        finally:
            self._assignment = None
            # The `share` function would keep a reduce's runs in memory.
            self.progress = AttemptProgress(skipped=self.progress.skipped)

    def start(self, gauge: Gauge) -> threading.Event:
        """Starts sampling the calling thread, until the returned event is set."""
        stop = threading.Event()
        arguments = threading.get_ident(), stop
        thread = threading.Thread(target=self._look, args=arguments, name="mrkube", daemon=True)
        with suppress(RuntimeError):  # Where no thread may start, there is less to tell.
            thread.start()
        gauge.samplers = start_sampler(), thread.native_id or 0
        return stop

    def measures(self, assignment: Assignment) -> Measures:
        """The measures of the latest attempt, so far."""
        busy, totals = time.monotonic() - self._began, seconds_by_activity()
        if totals == self._before:  # Most of many small tasks end before the next sample.
            return Measures(busy=busy)
        step = self._job.node(assignment.attempt.node).step
        code = step.streaming or step
        names = {
            Activity.MAPPER: code.mapper if step.streaming else assignment.mapper,
            Activity.BUFFERING: "for maxBadRecords",
            Activity.COMBINER: code.combiner,
            Activity.PARTITIONER: step.partitioner,
            Activity.REDUCER: code.reducer,
        }
        seconds = {
            f"{activity.name.lower()} {names.get(activity) or ''}".rstrip()[:200]: now - before
            for activity, before, now in zip(Activity, self._before, totals, strict=True)
            if activity and now > before
        }
        lines: dict[str, float] = {
            self._label(*line): time for line, time in self._lines.copy().most_common(MAX_LINES)
        }
        return Measures(seconds, busy, lines)

    def _look(self, thread: int, stop: threading.Event) -> None:
        """Credits each sampled line with the time in its function since that was last sampled.

        Time in the kernel goes to no line.
        """
        told = 0.0
        while not stop.wait(PROFILING_LOOK_SECONDS if self._job.profiles else LOOK_SECONDS):
            activity, now = current_activity(), time.monotonic()
            if activity in _FUNCTIONS and (line := _own_line(sys._current_frames().get(thread))):
                seconds = seconds_by_activity()[activity]
                self._lines.update({line: seconds - self._credited[activity]})
                self._credited[activity] = seconds
            if (assignment := self._assignment) and now >= max(told, self._began) + TELL_SECONDS:
                told, (share, skipped) = now, self.progress
                tally = Tally(
                    skipped=tuple(skipped[:SHOWN_SKIPS]), measures=self.measures(assignment)
                )
                self._tell(
                    LiveProgress(assignment.attempt.id, share(), msgspec.msgpack.encode(tally))
                )

    def _label(self, file: str, number: int) -> str:
        name = file.removeprefix(self._folder)
        source = self.sources.get(name, "").split("\n")[number - 1 : number]
        label = f"{name}:{number}  {''.join(source).strip():.100}".rstrip()
        return label.encode(errors="backslashreplace").decode()


def _own_line(frame: FrameType | None) -> tuple[str, int] | None:
    """The innermost line of the user's own code or, without any, the outermost in a package."""
    installed = None
    while frame and frame.f_globals.get("__name__") != "mrkube.task.runner":
        owner = owner_of(file := frame.f_code.co_filename)
        if owner is Owner.USER and not file.startswith("<"):
            return file, frame.f_lineno or 0
        if owner is Owner.PACKAGE:
            installed = file, frame.f_lineno or 0
        frame = frame.f_back
    return installed
