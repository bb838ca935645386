"""Feeds a split's records to the mapper."""

from collections.abc import Callable, Iterable, Iterator
from enum import Enum, auto
from functools import partial
from typing import Any, NamedTuple

from msgspec.structs import replace

from mrkube.formats import places
from mrkube.formats.records import BadRecord, Batch, Block
from mrkube.kernel import Activity, Sink, TaggingSink, timed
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
from mrkube.task.record_buffer import RecordBuffer, is_records_fault
from mrkube.task.suspects import Suspects, is_data_error

Thin = Callable[[Block], Iterable[Block]]


def map_split(context: Context, sink: Sink, thin: Thin = lambda block: [block]) -> None:
    if context.step.join:
        sink = TaggingSink(context.gauge, sink, context.assignment.edge)
    sink.side_output = context.side_output
    records, suspects = 0, Suspects(context.assignment)
    with timed(Activity.READING), RecordBuffer(context) as buffer:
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
    summary: str
    cause: _Cause = _Cause.RECORD


class _FileMapper:
    def __init__(
        self,
        context: Context,
        sink: Sink,
        buffer: RecordBuffer,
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
                if self._allowance:
                    with timed(Activity.BUFFERING):
                        for number, record in enumerate(some.records, some.first):
                            self._map_or_skip(number, record)
                else:
                    self._map(some)
        return self._count

    def _read(self) -> Iterator[Any]:
        """Blocks, or Arrow's batches if the input has asked for those."""
        for records in self._context.reader.read(self._piece, self._input):
            if isinstance(records, BadRecord):
                self._count += 1
                self._skip(records.number, _Problem(records.problem))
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
        if not self._allowance:
            try:
                self._feed(Block(number_of(batch), [batch.records]), self._sink)
            except BaseException as error:
                raise self._blame.of_batch(error, batch) from None
        elif len(batch.numbers) == 1:
            self._map_or_skip(number_of(batch), batch.records)
        else:
            parts = parts_to_retry(batch)
            for part in parts() if self._try(number_of(batch), batch.records) else ():
                self._map_batch(part)

    def _map(self, block: Block) -> None:
        try:
            self._feed(block, self._sink)
        except BaseException as error:
            raise self._blame.of_block(error, block) from None

    def _map_or_skip(self, number: int, record: Any) -> None:
        if problem := self._try(number, record):
            self._skip(number, problem)

    def _try(self, number: int, record: Any) -> _Problem | None:
        """Maps the record, or leaves no trace of it and tells what went wrong."""
        if number in self._crashed:
            return _Problem("the mapper's process crashed")
        block, gauge = Block(number, [record]), self._context.gauge
        try:
            self._feed(block, self._buffer.begin())
            gauge.set_place(self._index, number)
            self._buffer.pass_on(self._sink)
        except BaseException as error:
            if self._buffer.is_passed or not is_records_fault(error):
                if self._is_batched:
                    raise self._blame.of_record(error, record) from None
                raise self._blame.of_block(error, block) from None
            self._buffer.undo()
            cause = _Cause.DATA_ERROR if is_data_error(error) else _Cause.OTHER_ERROR
            return _Problem(summary(error), cause)
        finally:
            gauge.set_place(0, 0)
        self._suspects.note_success()
        return None

    def _feed(self, block: Block, sink: Sink) -> None:
        mapper = self._mapper
        with timed(self._activity):
            if self._is_input or self._is_batched:
                sink.map_records(mapper, self._piece.path, block.records, self._index, block.first)
            else:
                sink.map_pairs(mapper, block.records, self._index, block.first)

    def _skip(self, number: int, problem: _Problem) -> None:
        position = places.position(self._piece, self._input, number)
        text = problem.summary.encode(errors="replace").decode()
        record = Skipped(self._piece.path, position, text)
        if not self._allowance:
            raise JobError(Reason.BAD_RECORD, f"cannot read {record}")
        self._context.skipped.append(record)
        if problem.cause is not _Cause.RECORD:
            place = Place.from_gauge(self._index, number)
            self._suspects.note_failure(place, record, problem.cause is _Cause.DATA_ERROR)
        if len(self._context.skipped) > self._allowance:
            self._suspects.confirm_before_stopping()
            raise too_many_bad_records(self._allowance, str(record))
