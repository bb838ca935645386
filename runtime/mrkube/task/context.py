"""What the code that runs an attempt has at hand."""

import json
from pathlib import Path

from mrkube import counting
from mrkube.formats.columns import Columns
from mrkube.formats.reading import Reader
from mrkube.kernel import Gauge
from mrkube.model.attempt import Assignment, Skipped, Tally, add_up, built_in_counter
from mrkube.model.job import Job
from mrkube.task.functions import Functions


class Context:
    def __init__(
        self, job: Job, functions: Functions, assignment: Assignment, gauge: Gauge, scratch: Path
    ) -> None:
        self.job = job
        self.functions = functions
        self.assignment = assignment
        self.attempt = assignment.attempt
        self.step = job.steps[self.attempt.step]
        self.gauge = gauge
        self.scratch = scratch
        self.reader = Reader(assignment.pieces, scratch, gauge.beat)
        earlier = add_up([Tally(assignment.counters)]).counters
        self.counts = counting.begin(earlier, gauge.beat)
        self.skipped: list[Skipped] = []
        self.columns = Columns()

    def count(self, **amounts: int) -> None:
        """Sets built-in counters."""
        step, kind = self.attempt.step, self.attempt.kind
        self.counts.update({built_in_counter(step, kind, name): n for name, n in amounts.items()})

    def tally(self, number_keys: bool = False, string_keys: bool = False) -> Tally:
        schemas = (json.dumps(self.columns.shapes).encode(),) if self.columns.shapes else ()
        return Tally(dict(self.counts), tuple(self.skipped), number_keys, string_keys, schemas)
