"""`_SUCCESS`: the report of a finished job."""

import re
from datetime import datetime
from typing import Literal

from msgspec import Struct

from mrkube.model.attempt import Counters, Skipped
from mrkube.model.job import ROW_FORMATS, SUFFIXES, Output, step_label

SUCCESS = "_SUCCESS"
PAGE = "_report.html"
FAILED_PAGE = "_report-failed.html"  # of a job that left an earlier result in place
# How a page that mrkube wrote begins, in every version.
PAGE_MARK = b"<!doctype html>\n<!-- A status page that mrkube wrote, and may replace. -->\n"
# By `output.partNames`.
PART_PREFIXES = {"mrkube": "mr-out-", "hadoop": "part-"}
# A name that matches cannot lead out of the output folder, or to a file that only the user could
# have written.
PART_NAME = re.compile(rf"(\w+=[\w%.~-]*/)*({'|'.join(PART_PREFIXES.values())})[\w.]+", re.ASCII)


def part_name(output: Output, index: int, count: int) -> str:
    """The index is padded if the parts' order matters, so that their names sort in that order."""
    width = len(str(count - 1)) if output.in_order or output.partition_by else 0
    if output.part_names == "hadoop":
        width = max(width, 5)
    suffix = f".{output.format}" if output.format in ROW_FORMATS else ""
    if output.compression and output.format != "parquet":
        suffix += SUFFIXES[output.compression]
    return f"{PART_PREFIXES[output.part_names]}{index:0{width}}{suffix}"


class InputReport(Struct, frozen=True):
    path: str
    size: int


class PartReport(Struct, frozen=True, rename="camel"):
    name: str
    size: int
    pairs: int
    sha256: str
    none_keys: int = 0
    none_values: int = 0


class Reuse(Struct, frozen=True, rename="camel"):
    """What a step takes from the cache."""

    redone_because: str | None = None  # Without a reason, it takes its whole result.
    maps: int = 0

    def describe(self, step: str) -> str:
        if not self.redone_because:
            return f"{step_label(step)} is reused from the cache"
        maps = (
            f"reuses {self.maps:,} of its maps from the cache, and the rest " if self.maps else ""
        )
        return f"{step_label(step)} {maps}runs, since {self.redone_because}"


class Timing(Struct, frozen=True, rename="camel"):
    """Where a step's time went, in all of its rounds."""

    wall_seconds: dict[str, float] = {}  # by kind of task
    slot_seconds: dict[str, float] = {}  # by activity, in the attempts that count
    lines: dict[str, float] = {}  # the slots' seconds in the user's own code
    advice: tuple[str, ...] = ()


class StepReport(Struct, frozen=True, rename="camel"):
    maps: int
    reduces: int
    workers: tuple[str, ...]  # the workers that wrote its parts
    bytes_from_peers: int
    name: str = ""
    rounds: int = 1  # `maps`, `reduces`, `workers` and `bytes_from_peers` are the last round's.
    cached: Reuse | None = None
    timing: Timing = Timing()


class Timings(Struct, frozen=True):
    started: str
    finished: str
    seconds: float

    def __post_init__(self) -> None:
        self.finished_at()  # A damaged time is refused when the report is decoded.

    def finished_at(self) -> float:
        """In seconds since 1970."""
        return datetime.fromisoformat(self.finished).timestamp()


class Resumption(Struct, frozen=True, rename="camel"):
    """What a run took over from an unfinished one."""

    steps: int = 0  # finished steps
    rounds: int = 0  # finished rounds of the loop that follows those steps
    maps: int = 0  # finished maps of the first unfinished step
    parts: int = 0
    redone_because: str | None = None

    def __str__(self) -> str:
        counts = (
            (self.steps, "step"),
            (self.rounds, "round"),
            (self.maps, "map"),
            (self.parts, "part"),
        )
        kept = ", ".join(f"{n} {noun}{'s' * (n > 1)}" for n, noun in counts if n)
        if self.redone_because and not kept:
            return f"starting afresh: {self.redone_because}"
        again = f"; the rest is done again, since {self.redone_because}"
        return f"resuming the unfinished run, which had finished {kept or 'nothing'}" + (
            again if self.redone_because else ""
        )


class Report(Struct, frozen=True, rename="camel"):
    version: Literal[1, 2]  # In 2, parts end in their format's name, and may be in folders.
    mrkube_version: str
    job_id: str
    name: str
    format: str
    separator: str
    inputs: tuple[InputReport, ...]
    steps: tuple[StepReport, ...]
    parts: tuple[PartReport, ...]
    counters: Counters
    skipped: tuple[Skipped, ...]
    warnings: tuple[str, ...]
    timings: Timings
    resumed: Resumption | None = None
    partition_by: dict[str, str] = {}  # the name of each field's type
