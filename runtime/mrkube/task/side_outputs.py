"""The parts that an attempt writes beside its result. They count only if that result does."""

from collections.abc import Callable
from contextlib import ExitStack

from mrkube.kernel import CallbackSink, PairError, Sink, brief, watch_keys
from mrkube.model.attempt import (
    Counters,
    Kind,
    SidePart,
    Tally,
    built_in_counter,
    side_output_topic,
)
from mrkube.model.job import step_label
from mrkube.task.channel import Done
from mrkube.task.context import Context
from mrkube.task.parts import PartWriter, format_of


def with_side_outputs(context: Context, perform: Callable[[], Done]) -> Done:
    names, attempt = context.step.side_outputs, context.attempt
    writers: dict[str, PartWriter] = {}
    sinks: dict[str, Sink] = {}

    def sink_of(name: str) -> Sink:
        """A part is made only for a side output that gets a pair."""
        if name not in sinks:
            if name not in names:
                known = ", ".join(names)
                raise PairError(f"{brief(name)} is not one of the step's sideOutputs: {known}")
            if attempt.kind is Kind.SAMPLE:
                sinks[name] = CallbackSink(context.gauge, lambda key, value: None)
            else:
                writers[name] = PartWriter(context, format_of(context, name), name)
                sinks[name] = stack.enter_context(writers[name].open())
        return sinks[name]

    used_as_keys = watch_keys(names)
    with ExitStack() as stack:
        context.side_output = sink_of
        done = perform()
    counters: Counters = {
        built_in_counter(attempt.step, attempt.kind, f"side_pairs.{name}"): sink.pairs
        for name, sink in sinks.items()
    }
    parts = (
        SidePart(
            name,
            writer.name,
            writer.size,
            writer.sha256,
            writer.format.notes,
            context.assignment.part,
        )
        for name, writer in writers.items()
    )
    warnings = {
        side_output_topic(name): (
            f"{step_label(attempt.step)} yielded a pair with the key {name!r}, which went to its"
            f" own result; to reach the side output, yield {name!r}, key, value"
        )
        for name in sorted(used_as_keys)
    }
    return done.adding(Tally(counters, side_parts=tuple(parts), warnings=warnings))
