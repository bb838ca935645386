"""What the code that runs an attempt has at hand."""

import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from mrkube import counting
from mrkube.formats.reading import Reader, input_of
from mrkube.kernel import Gauge, Sink
from mrkube.model.attempt import (
    Assignment,
    Counters,
    Place,
    Skipped,
    Tally,
    add_up,
    built_in_counter,
)
from mrkube.model.job import SPARE_FILES, Input, Job, Piece, size_of
from mrkube.task.functions import Functions


class Context:
    def __init__(self, job: Job, assignment: Assignment, gauge: Gauge, scratch: Path) -> None:
        self.job = job
        self.functions = Functions()
        self.assignment = assignment
        self.attempt = assignment.attempt
        self.node = job.node(self.attempt.node)
        self.step = self.node.step
        self.gauge = gauge
        self.scratch = scratch
        self.reader = Reader(assignment.pieces, scratch, gauge.beat, _warn, job.record_limit)
        # The share of the attempt's work that is done. This function must not refer to the context,
        # or the cycle would keep the context's memory alive.
        self.share: Callable[[], float] = partial(self.reader.share_at, gauge)
        self.counts = counting.begin(_earlier(job, assignment), gauge.note_counter_update)
        self.skipped: list[Skipped] = []
        self.warnings: dict[str, str] = {}  # by topic
        # If the step has side outputs, this function gives the sink of each by its name.
        self.side_output: Callable[[str], Sink] | None = None

    def files(self) -> Iterator[tuple[Piece, Input, int]]:
        """The split's files, with members in place of archives, and each one's gauge number."""
        for index, piece in enumerate(self.assignment.pieces):
            input = input_of(self.job, piece)
            for member, file in enumerate(self.reader.files(piece, input)):
                if self.reader.has_enough:
                    return
                yield file, input, Place.of_file(index, member)
        files, limit = len(self.assignment.pieces), self.job.record_limit
        if limit and files == limit + SPARE_FILES and not self.reader.has_enough:
            self.warnings["limit"] = f"the trial looked for records in only {files:,} files"

    def count_input(self, records: int) -> None:
        size = size_of(self.assignment.pieces)
        self.count(input_records=records, input_bytes=size, **self.reader.counts)

    def count(self, **amounts: int) -> None:
        """Sets built-in counters."""
        step, kind = self.attempt.step, self.attempt.kind
        self.counts.update({built_in_counter(step, kind, name): n for name, n in amounts.items()})

    def tally(self, number_keys: bool = False, string_keys: bool = False) -> Tally:
        counters, read = dict(self.counts), tuple(sorted(counting.steps_read))
        return Tally(
            counters,
            tuple(self.skipped),
            number_keys,
            string_keys,
            counters_read=read,
            selected=dict(self.reader.selected),
        )


def _earlier(job: Job, assignment: Assignment) -> counting.Earlier:
    def whole(counters: Counters) -> Counters:
        return add_up([Tally(counters)]).counters  # They have crossed the wire as doubles.

    by_step = {step.name: Counters() for step in job.steps}
    by_step |= {latest.step: whole(latest.counters) for latest in assignment.step_counters}
    return counting.Earlier(
        whole(assignment.counters), by_step, max(0, assignment.attempt.round - 1)
    )


def _warn(warning: str) -> None:
    print(f"warning: {warning}", file=sys.stderr)
