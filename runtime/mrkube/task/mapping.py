"""Feeds a split's records to the mapper."""

from mrkube.formats import reading
from mrkube.formats.records import BadRecord, Block
from mrkube.kernel import Sink, brief
from mrkube.model import JobError, Reason
from mrkube.model.attempt import Place, Skipped
from mrkube.model.errors import too_many_bad_records
from mrkube.task.blame import blame, summary
from mrkube.task.context import Context
from mrkube.task.trial import Trial, is_records_fault


def map_split(context: Context, sink: Sink) -> None:
    pieces = context.assignment.pieces
    records = sum(_PieceMapper(context, sink, index).run() for index in range(len(pieces)))
    context.count(input_records=records, input_bytes=sum(p.end - p.start for p in pieces))


class _PieceMapper:
    def __init__(self, context: Context, sink: Sink, index: int) -> None:
        self._context = context
        self._sink = sink
        self._index = index
        self._piece = context.assignment.pieces[index]
        self._is_input = context.attempt.step == 0
        self._input = reading.input_of(context.job, context.attempt.step, self._piece)
        self._allowance = context.job.limits.max_bad_records if self._is_input else 0

    def run(self) -> int:
        """Returns the number of records read."""
        count = 0
        for block in reading.read(self._piece, self._input):
            self._context.gauge.beat()
            if isinstance(block, BadRecord):
                self._skip(block.number, block.problem)
                count += 1
                continue
            try:
                self._map_with_care(block) if self._allowance else self._map(block, self._sink)
            except BaseException as error:
                raise blame(error, f"the mapper failed on {self._culprit(block)}") from None
            count += len(block.records)
        return count

    def _map(self, block: Block, sink: Sink) -> None:
        mapper = self._context.functions.mapper
        if self._is_input:
            sink.map_records(mapper, self._piece.path, block.records, self._index, block.first)
        else:
            sink.map_pairs(mapper, block.records, self._index, block.first)

    def _map_with_care(self, block: Block) -> None:
        with Trial(self._context) as trial:
            for number, record in enumerate(block.records, block.first):
                if Place(self._index, number) in self._context.assignment.skip:
                    self._skip(number, "the mapper's process crashed")
                    continue
                try:
                    self._map(Block(number, [record]), trial.begin())
                except BaseException as error:
                    if not is_records_fault(error):
                        raise
                    trial.undo()
                    self._skip(number, summary(error))
                else:
                    self._context.gauge.point_at(self._index, number)
                    trial.pass_on(self._sink)
                self._context.gauge.point_at(0, 0)

    def _skip(self, number: int, problem: str) -> None:
        position = reading.position(self._piece, self._input, number)
        record = Skipped(self._piece.path, position, problem.encode(errors="replace").decode())
        if not self._allowance:
            raise JobError(Reason.BAD_RECORD, f"cannot read {record}")
        self._context.skipped.append(record)
        if len(self._context.skipped) > self._allowance:
            raise too_many_bad_records(self._allowance, str(record))

    def _culprit(self, block: Block) -> str:
        _, number = self._context.gauge.place or (0, 0)
        where = reading.where(self._piece, self._input, number)
        return f"{where} ({brief(block.records[number - block.first])})" if number else where
