"""How a job's inputs, steps and outputs refer to each other."""

from collections import Counter
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from keyword import iskeyword

from mrkube.model.job import ARROW, UNNAMED, step_label
from mrkube.spec.work import Input, Output, Step

NO_INPUT_FOR_COMMANDS = (
    "a streaming step cannot have batches or the format file; stream gives it a whole file"
)
NAME_TWICE = "is the name of two inputs, steps or side outputs"
UNKNOWN_SOURCE = "is no named input, earlier step or earlier step's side output"


class Graph:
    """It fills in the names and sources that a manifest leaves out."""

    def __init__(self, inputs: Sequence[Input], steps: Sequence[Step]) -> None:
        self.names = [step.name or f"step{number}" for number, step in enumerate(steps, 1)]
        befores = [UNNAMED, *self.names]
        self.sources = [step.from_ or [name] for step, name in zip(steps, befores, strict=False)]
        self._inputs = inputs
        self._steps = steps

    def source_of(self, output: Output) -> str:
        return output.from_ or self.names[-1]

    def inputs_of(self, step: int) -> list[Input]:
        return [input for input in self._inputs if (input.name or UNNAMED) in self.sources[step]]

    def loop_start(self, step: int) -> int:
        """For a step that has `repeat`."""
        repeat = self._steps[step].repeat
        return self.names.index(repeat.start_at) if repeat and repeat.start_at else step

    def check_steps(self, args: Iterable[str]) -> None:
        """Raises `ValueError` for the first fault."""
        inputs = [input.name for input in self._inputs if input.name]
        for name, times in Counter([*inputs, *self._results()]).items():
            if times > 1:
                raise ValueError(f"{name} {NAME_TWICE}")
        earlier: list[str] = []
        for at, (name, step) in enumerate(zip(self.names, self._steps, strict=True)):
            try:
                self._check_sources(at, [*inputs, *earlier])
                self._check_broadcasts(step, earlier, set(args))
                self._check_loop(at)
            except ValueError as error:
                raise ValueError(f"in {step_label(name)}, {error}") from None
            earlier += name, *step.side_outputs
        read = {source for sources in self.sources for source in sources}
        for input in self._inputs:
            if (input.name or UNNAMED) not in read:
                which = input.name or f"{input.paths[0]}, which has no name"
                raise ValueError(f"no step reads the input {which}; name it in a step's from")

    def check_outputs(self, outputs: Sequence[Output]) -> None:
        for output in outputs:
            if (source := self.source_of(output)) not in self._results():
                advice = _advice(source, self._results())
                raise ValueError(f"an output's from, {source}, is no step or side output; {advice}")
        taken = {*map(self.source_of, outputs)}
        for sources, step in zip(self.sources, self._steps, strict=True):
            taken.update(sources, step.broadcast)
        for name in (name for step in self._steps for name in step.side_outputs):
            if name not in taken:
                raise ValueError(
                    f"nothing takes the side output {name}; name it in moreOutputs, or in a later"
                    " step's from"
                )

    def _results(self) -> list[str]:
        return [*self.names, *(name for step in self._steps for name in step.side_outputs)]

    def _check_sources(self, at: int, known: list[str]) -> None:
        step, sources = self._steps[at], self.sources[at]
        if sources == [UNNAMED] and not self.inputs_of(at):
            raise ValueError("from is required, since every input has a name")
        for source in step.from_ or ():
            if source not in known:
                raise ValueError(
                    f"the source {source} {UNKNOWN_SOURCE}; {self._hint(source, known)}"
                )
            if sources.count(source) > 1:
                raise ValueError(f"from has {source} twice")
        for source in step.mappers:
            if not source or source not in sources:
                raise ValueError(f"mappers has {source!r}, which is not one of its sources")
        for input in self.inputs_of(at) if step.streaming else ():
            if input.batch_size or input.batch_format == ARROW or input.format == "file":
                raise ValueError(NO_INPUT_FOR_COMMANDS)
        starts_loop = any(s.repeat and self.loop_start(n) == at for n, s in enumerate(self._steps))
        if step.is_batched and not (starts_loop or set(sources) & set(self._results())):
            raise ValueError(
                "batchSize and batchFormat are for pairs from earlier steps; set those of the input"
            )

    def _check_broadcasts(self, step: Step, earlier: list[str], args: set[str]) -> None:
        for name in step.broadcast:
            if name not in earlier:
                hint = self._hint(name, earlier)
                if any(input.name == name for input in self._inputs):
                    hint = "give the input a step that makes pairs of it, and broadcast that"
                raise ValueError(f"the broadcast {name} is no earlier step or side output; {hint}")
            if not name.isidentifier() or iskeyword(name):
                raise ValueError(
                    f"the broadcast {name} cannot be the name of a Python parameter; rename it"
                )
            if name in args:
                raise ValueError(f"{name} is both a broadcast and one of args; rename one")

    def _check_loop(self, at: int) -> None:
        if not (repeat := self._steps[at].repeat):
            return
        if repeat.start_at and repeat.start_at not in (so_far := self.names[: at + 1]):
            hint = self._hint(repeat.start_at, so_far)
            raise ValueError(f"repeat.startAt, {repeat.start_at}, is no earlier step; {hint}")
        if any(step.repeat for step in self._steps[self.loop_start(at) : at]):
            raise ValueError("the loop has another loop inside it, which is not supported")

    def _hint(self, name: str, known: list[str]) -> str:
        if name in self._results() and name not in known:
            return "it is not done yet, since steps run in the order of the list"
        return _advice(name, known)


def _advice(name: str, known: list[str]) -> str:
    if close := get_close_matches(name, known, n=1):
        return f"did you mean {close[0]}?"
    return f"known: {', '.join(known) or 'none'}"
