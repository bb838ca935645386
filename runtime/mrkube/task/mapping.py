"""Feeds a split's records to the mapper."""

from collections.abc import Callable, Iterable, Iterator
from enum import Enum, auto
from functools import partial
from typing import Any, NamedTuple

from msgspec.structs import replace

from mrkube.formats import places
from mrkube.formats.records import BadRecord, Batch, Block
from mrkube.kernel import Activity, RecordSink, Sink, TaggingSink, timed
from mrkube.model import JobError, Reason
from mrkube.model.attempt import Place, Skipped
from mrkube.model.errors import too_many_bad_records
from mrkube.model.job import ARROW, Input, Piece
from mrkube.task.batching import (
    as_columns,
    in_lists,
    in_tables,
    number_of,
    parts_to_retry,
)
from mrkube.task.blame import summary
from mrkube.task.context import Context
from mrkube.task.functions import Function
from mrkube.task.partitioned import folder_mapper
from mrkube.task.record_blame import RecordBlame
from mrkube.task.record_buffer import is_records_fault, record_buffer
from mrkube.task.suspects import Suspects, is_data_error

Thin = Callable[[Block], Iterable[Block]]
_Blame = Callable[[BaseException], JobError]

# The records after a bad one are sliced off again, so a long slice would cost quadratic time.
_RECORDS_PER_TRY = 256


def map_split(context: Context, sink: Sink, thin: Thin = lambda block: [block]) -> None:
    if context.step.join:
        sink = TaggingSink(context.gauge, sink, context.assignment.edge)
    sink.side_output = context.side_output
    records, suspects = 0, Suspects(context.assignment)
    with timed(Activity.READING), record_buffer(context, sink) as buffer:
        for file, input, index in context.files():
            records += _FileMapper(context, sink, buffer, suspects, file, input, index).run(thin)
    suspects.confirm_before_skipping()
    context.count_input(records)


def _with_columns(mapper: Function, as_arrow: bool, path: str, pairs: list[Any]) -> Any:
    return mapper(*as_columns(pairs, as_arrow))


class _Cause(Enum):
    RECORD = auto()  # It cannot be read, or has crashed the mapper twice.
    # The mapper raised these, and on another worker it might not.
    DATA_ERROR = auto()
    OTHER_ERROR = auto()


class _Problem(NamedTuple):
    number: int
    summary: str
    cause: _Cause = _Cause.RECORD


class _FileMapper:
    def __init__(
        self,
        context: Context,
        sink: Sink,
        buffer: RecordSink,
        suspects: Suspects,
        piece: Piece,
        input: Input,
        index: int,
    ) -> None:
        self._context = context
        self._sink = sink
        self._buffer = buffer
        self._suspects = suspects
        self._index = index
        self._piece = piece
        self._is_input = piece.input is not None
        self._input = input
        self._allowance = context.job.limits.max_bad_records if self._is_input else 0
        self._crashed = {
            place.record
            for place in context.assignment.skip
            if Place.of_file(place.piece, place.member) == index
        }
        self._count = 0
        output = context.job.partitioned(context.node)
        self._mapper = folder_mapper(context, output) if output else context.functions.mapper
        self._activity = Activity.MAPPER if context.functions.mapper else Activity.READING
        self._is_batched = input.is_batched
        if input.batch_format == ARROW and not self._mapper:
            self._mapper = lambda path, table: table
        elif not self._is_input and self._mapper and context.step.is_batched:
            self._is_batched = True
            self._mapper = partial(_with_columns, self._mapper, context.step.batch_format == ARROW)
        elif context.job.only_writes(context.node) and not output:
            self._input = replace(input, batch_format=ARROW)  # Tables go on with their types.

    @property
    def _blame(self) -> RecordBlame:
        return RecordBlame(self._context, self._piece, self._input, self._index, self._feed)

    def run(self, thin: Thin) -> int:
        """Returns the number of records read."""
        if self._is_batched:
            for batch in self._batches():
                with timed(Activity.BUFFERING if self._allowance else Activity.READING):
                    self._map_batch(batch)
            return self._count
        for block in self._read():
            if isinstance(block, Batch):
                self._sink.extend([block.records])
                continue
            for some in thin(block):
                map_block = self._map_or_skip if self._allowance else self._map
                map_block(some, partial(self._blame.of_block, block=some))
        return self._count

    def _read(self) -> Iterator[Any]:
        """Blocks, or Arrow's batches if the input has asked for those."""
        for records in self._context.reader.read(self._piece, self._input):
            if isinstance(records, BadRecord):
                self._count += 1
                self._skip(_Problem(records.number, records.problem))
            else:
                self._count += len(records.records)
                yield records

    def _batches(self) -> Iterator[Batch]:
        input = self._input
        if not self._is_input:
            return in_lists(self._read(), self._context.step.batch_size)
        if input.batch_format == ARROW:
            return in_tables(self._read(), input.batch_size)
        # A batch has one path, and a stream is closed once the reader has moved on.
        return in_lists(self._read(), 1 if places.is_file_a_record(input) else input.batch_size)

    def _map_batch(self, batch: Batch) -> None:
        """If a batch fails, its parts are tried in turn, so that only bad records are skipped."""
        block = Block(number_of(batch), [batch.records])
        blame = partial(self._blame.of_batch, batch=batch)
        if not self._allowance:
            self._map(block, blame)
        elif len(batch.numbers) > 1:
            parts = parts_to_retry(batch)
            for part in parts() if self._try(block, blame) else ():
                self._map_batch(part)
        elif problem := self._try(block, blame):
            self._skip(problem)

    def _map(self, block: Block, blame: _Blame) -> None:
        try:
            self._feed(block, self._sink)
        except BaseException as error:
            raise blame(error) from None

    def _map_or_skip(self, block: Block, blame: _Blame) -> None:
        done = 0
        while records := block.records[done : done + _RECORDS_PER_TRY]:
            if problem := self._try(Block(block.first + done, records), blame):
                self._skip(problem)
            done = problem.number + 1 - block.first if problem else done + len(records)

    def _try(self, block: Block, blame: _Blame) -> _Problem | None:
        """Maps records up to the first bad one, of which it leaves no trace."""
        numbers = range(block.first, block.first + len(block.records))
        crashed = min((number for number in self._crashed if number in numbers), default=None)
        problem = None
        if crashed is not None:
            block = Block(block.first, block.records[: crashed - block.first])
            problem = _Problem(crashed, "the mapper's process crashed")
        self._buffer.save_counts()
        try:
            self._feed(block, self._buffer)
        except BaseException as error:
            problem = self._undo(error, blame)
        self._suspects.note_successes((problem.number if problem else numbers.stop) - block.first)
        return problem

    def _undo(self, error: BaseException, blame: _Blame) -> _Problem:
        """Raises the job's error instead, unless the record may be skipped."""
        gauge = self._context.gauge
        if self._buffer.is_passing_on or not (is_records_fault(error) and gauge.place):
            raise blame(error) from None
        _, number = gauge.place
        gauge.set_place(0, 0)
        self._buffer.undo()
        cause = _Cause.DATA_ERROR if is_data_error(error) else _Cause.OTHER_ERROR
        return _Problem(number, summary(error), cause)

    def _feed(self, block: Block, sink: Sink) -> None:
        mapper = self._mapper
        with timed(self._activity):
            if self._is_input or self._is_batched:
                sink.map_records(mapper, self._piece.path, block.records, self._index, block.first)
            else:
                sink.map_pairs(mapper, block.records, self._index, block.first)

    def _skip(self, problem: _Problem) -> None:
        position = places.position(self._piece, self._input, problem.number)
        text = problem.summary.encode(errors="replace").decode()
        record = Skipped(self._piece.path, position, text)
        if not self._allowance:
            raise JobError(Reason.BAD_RECORD, f"cannot read {record}")
        self._context.skipped.append(record)
        if problem.cause is not _Cause.RECORD:
            place = Place.from_gauge(self._index, problem.number)
            self._suspects.note_failure(place, record, problem.cause is _Cause.DATA_ERROR)
        if len(self._context.skipped) > self._allowance:
            self._suspects.confirm_before_stopping()
            raise too_many_bad_records(self._allowance, str(record))
