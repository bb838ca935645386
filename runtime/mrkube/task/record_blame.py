"""Finds the record on which a mapper has failed, and shows it as it was read."""

import re
from collections.abc import Callable
from contextlib import suppress
from copy import deepcopy
from typing import Any

from mrkube.formats import places
from mrkube.formats.reading import Reader, reread
from mrkube.formats.records import Batch, Block
from mrkube.kernel import CallbackSink, Sink, brief
from mrkube.model import JobError
from mrkube.model.attempt import Place
from mrkube.model.job import ARROW, Input, Piece
from mrkube.task.batching import halves_of, number_of
from mrkube.task.blame import blame, end_if_forked, in_full, summary
from mrkube.task.context import Context
from mrkube.task.record_buffer import is_records_fault


class RecordBlame:
    def __init__(
        self,
        context: Context,
        piece: Piece,
        input: Input,
        index: int,
        feed: Callable[[Block, Sink], None],
    ) -> None:
        """`index` is the file's number in the gauge, and `feed` calls the mapper."""
        self._context = context
        self._piece = piece
        self._input = input
        self._index = index
        self._feed = feed

    def of_batch(self, error: BaseException, batch: Batch) -> JobError:
        """Maps halves of the batch again, to find one record that fails in the same way."""
        if isinstance(batch.records, list) and self._is_mappers(error):
            batch = self._as_read(batch)
        if self._is_mappers(error) and is_records_fault(error):
            while half := next((h for h in halves_of(batch) if self._fails_alike(h, error)), None):
                batch = half
            self._context.gauge.set_place(self._index, number_of(batch))
        return self._of_record(error, batch.records)

    def of_block(self, error: BaseException, block: Block) -> JobError:
        _, number = self._context.gauge.place or (0, 0)
        record = block.records[number - block.first] if number else None
        if isinstance(record, dict | list | tuple) and self._is_mappers(error):
            (record,) = self._as_read(Batch([number], [record])).records
        return self._of_record(error, record)

    def _of_record(self, error: BaseException, record: Any) -> JobError:
        """The record is the one at the gauge's place, if that has any."""
        _, number = self._context.gauge.place or (0, 0)
        culprit, whole = places.where(self._piece, self._input, number), ""
        if number:
            is_table = self._piece.input is not None and self._input.batch_format == ARROW
            record = _first_rows(record) if is_table else record
            culprit += f" ({brief(record)})"
            whole = in_full(record) if number > 0 else ""
        if output := self._context.job.only_writes(self._context.node):
            return blame(error, f"the output {output.path} cannot hold {culprit}", whole)
        return blame(error, f"the mapper failed on {culprit}", whole)

    def _is_mappers(self, error: BaseException) -> bool:
        """Whether the error arose in the user's mapper, and its message will show a record."""
        end_if_forked(error)
        if isinstance(error, JobError | MemoryError | KeyboardInterrupt):
            return False
        return bool(self._context.gauge.place and self._context.functions.mapper)

    def _as_read(self, batch: Batch) -> Batch:
        """Reads the records again, since the mapper may have changed them before it failed."""
        if places.is_file_a_record(self._input):
            return batch
        context, place = self._context, Place.from_gauge(self._index, 0)
        piece, records = context.assignment.pieces[place.piece], []
        with suppress(JobError):  # The mapper's error matters more than one in reading again.
            reader = Reader([piece], context.scratch, context.gauge.beat)
            records = reread(piece, self._input, place.member, batch.numbers, reader)
        return Batch(batch.numbers, records) if len(records) == len(batch.numbers) else batch

    def _fails_alike(self, batch: Batch, error: BaseException) -> bool:
        sink = CallbackSink(self._context.gauge, lambda key, value: None)
        sink.side_output = (lambda name: sink) if self._context.side_output else None
        try:
            records = deepcopy(batch.records) if isinstance(batch.records, list) else batch.records
            self._feed(Block(number_of(batch), [records]), sink)
        except Exception as again:  # The message may hold the record's index in the batch.
            return re.sub(r"\d+", "", summary(again)) == re.sub(r"\d+", "", summary(error))
        return False


def _first_rows(table: Any) -> object:
    from mrkube.formats.parquet_values import values_of

    with suppress(Exception):  # Python may be unable to hold them.
        return values_of(table[:3].to_struct_array())
    return table.schema.names
