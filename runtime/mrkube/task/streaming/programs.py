"""A step's commands in the roles of mapper, combiner and reducer."""

from collections.abc import Callable, Iterable
from functools import partial

from mrkube.kernel import (
    Activity,
    CorruptData,
    Groups,
    PairError,
    Sink,
    next_lines,
    timed,
    write_lines,
)
from mrkube.model.job import Piece, Streaming
from mrkube.task.advice import Advice
from mrkube.task.blame import blame
from mrkube.task.context import Context
from mrkube.task.roles import Roles
from mrkube.task.streaming import environment, keys
from mrkube.task.streaming.feeding import Feed
from mrkube.task.streaming.process import Program
from mrkube.task.streaming.reporter import Log
from mrkube.task.working_folder import WorkingFolder


def program_roles(
    context: Context, streaming: Streaming, home: WorkingFolder, advice: Advice
) -> Roles:
    programs = _Programs(context, streaming, home, advice)
    partition = partial(programs.mapped.partition, context.assignment.partitions)
    return Roles(
        map=programs.map,
        partition=partition if streaming.partition_by else None,
        combine=programs.combine if streaming.combiner else None,
        reduce=programs.reduce,
    )


class _Programs:
    def __init__(
        self, context: Context, streaming: Streaming, home: WorkingFolder, advice: Advice
    ) -> None:
        self._home = home
        self._advice = advice
        self._context = context
        self._streaming = streaming
        self._log = Log()
        self.mapped = keys.of_mapper(streaming)

    def map(self, sink: Sink) -> None:
        """A process for each piece or member, since its environment names one file."""
        context = self._context
        take = partial(self.mapped.shuffle_lines if self._streaming.reducer else write_lines, sink)
        records = 0
        for piece, input, _ in context.files():
            # Without a mapper, blocks are taken as they come, and a stream's are not whole lines.
            command = self._streaming.mapper or ("cat" if input.format == "stream" else None)
            with Feed(context, piece, input) as feed:
                self._run("mapper", command, feed, take, piece)
            records += feed.records
        context.count_input(records)

    def combine(self, groups: Groups, sink: Sink) -> None:
        take = partial(keys.of_combiner(self._streaming).shuffle_lines, sink)
        self._run("combiner", self._streaming.combiner, _lines(groups), take)

    def reduce(self, groups: Groups, sink: Sink) -> None:
        self._run("reducer", self._streaming.reducer, _lines(groups), partial(write_lines, sink))

    def _run(
        self,
        role: str,
        command: str | None,
        feed: Iterable[bytes],
        take: Callable[[bytes], None],
        piece: Piece | None = None,
    ) -> None:
        context = self._context
        culprit = f"the {role} failed on {piece.path}" if piece else f"the {role} failed"
        try:
            if command is None:
                for block in feed:
                    take(block)
                return
            program = Program(command, culprit, context.gauge.beat, self._log)
            with timed(Activity[role.upper()]), environment.program_folder(self._home) as folder:
                program.run(feed, take, folder, environment.of_attempt(context, piece))
                self._advice.note_left_in(folder)
        except (PairError, CorruptData) as error:
            raise blame(error, culprit) from None


def _lines(groups: Groups) -> Iterable[bytes]:
    return iter(partial(next_lines, groups), b"")
