"""The models' validators again in CEL, so that `kubectl apply` refuses what `mrkube run` would.

The tests hold both to one table of cases. What CEL cannot know, such as Python's codecs, or
cannot afford on a list of any length, is left to the operator.
"""

from collections.abc import Iterator, Sequence

from pydantic.alias_generators import to_camel

from mrkube.model.job import BYTES, CODECS, FOLDS, HASH, IDENTITY, LIST, RANGE, ROW_FORMATS
from mrkube.model.quantity import MIN_MEMORY
from mrkube.model.resource import GROUP
from mrkube.spec.base import Section
from mrkube.spec.graph import NAME_TWICE, NO_INPUT_FOR_COMMANDS, UNKNOWN_SOURCE
from mrkube.spec.job import MUTABLE, NEEDS_FROM, NO_SKIPPING_FOR_COMMANDS, JobSpec
from mrkube.spec.pods import RESOURCE_NAME, EnvVar, PodMetadata, Resources
from mrkube.spec.streaming import SHUFFLE_FIELDS, Streaming
from mrkube.spec.work import (
    BUILT_IN,
    FOR_FUNCTIONS,
    FORMATS_WITH,
    FUNCTION,
    JOIN_NEEDS,
    NEEDS_MAPPER,
    NEEDS_ROWS,
    NO_COMBINER_FOR_JOIN,
    NO_HEADER_WITH_COLUMNS,
    NOT_FOR_COMMANDS,
    Input,
    Output,
    Step,
)

Rule = dict[str, str]


def _rule(field: str, holds: str, message: str) -> Rule:
    return {"fieldPath": f".{field}", "rule": holds, "message": message}


def _value(field: str, default: object) -> str:
    """The API server stores no defaults, so each rule fills them in."""
    return f"self.?{field}.orValue({_literal(default)})"


def _literal(value: object) -> str:
    """Python's repr of these is CEL, but for a bool's capital."""
    return repr(value).replace("False", "false")


def _unused(model: type[Section], name: str) -> str:
    field, default = to_camel(name), model.model_fields[name].default
    absent = f"!has(self.{field})"
    return absent if default is None else f"{absent} || self.{field} == {_literal(default)}"


def _only_if(holds: str, model: type[Section], names: Sequence[str], problem: str) -> Rule:
    """One rule for all of these fields, which keeps the definition small."""
    holds += " || " + " && ".join(f"({_unused(model, name)})" for name in names)
    *others, last = map(to_camel, names)
    if not others:
        return _rule(last, holds, problem)
    return {"rule": holds, "message": f"{', '.join(others)} or {last} {problem}"}


def _quantity(field: str, name: str) -> str:
    given = f"self.{field}[{name!r}]"
    return f"(type({given}) == int ? quantity('0').add(int({given})) : quantity({given}))"


def _job() -> Iterator[Rule]:
    for name, declared in JobSpec.model_fields.items():
        if name not in MUTABLE:
            field = to_camel(name)
            message = "cannot be changed; delete the job and apply it again"
            # The API server puts no bound on the cost of the shorter self.?a == oldSelf.?a.
            new, old = f"self.{field}", f"oldSelf.{field}"
            same = f"{new} == {old}"
            if not declared.is_required():
                same = f"has({new}) ? has({old}) && {same} : !has({old})"
            yield _rule(field, same, message)
    outside = r"r'(^|/)\.{0,2}(/|$)|\x00'"
    for field in "files", "binaryFiles", "sideInputs":
        holds = f"!has(self.{field}) || self.{field}.all(name, !name.matches({outside}))"
        yield _rule(field, holds, "each must be a relative name, such as job.py or lib/util.py")
    yield _rule(
        "binaryFiles",
        "!has(self.files) || !has(self.binaryFiles)"
        " || self.binaryFiles.all(name, !(name in self.files))",
        "a name is in files too; remove one",
    )
    # Which step reads a named input is left to the operator.
    no_commands = (
        "size(self.steps) == 0 || !has(self.steps[0].streaming) || has(self.input.name)"
        " || has(self.moreInputs) && self.moreInputs.exists(more, has(more.name))"
    )
    suits = (
        "!has({0}.batchSize) && (!has({0}.batchFormat) || {0}.batchFormat == 'list')"
        " && (!has({0}.format) || {0}.format != 'file')"
    ).format
    yield _rule(
        "steps",
        f"{no_commands} || {suits('self.input')}"
        f" && (!has(self.moreInputs) || self.moreInputs.all(more, {suits('more')}))",
        NO_INPUT_FOR_COMMANDS,
    )
    holds = f"{no_commands} || self.?tasks.?maxBadRecords.orValue(0) == 0"
    yield _rule("tasks", holds, f"maxBadRecords {NO_SKIPPING_FOR_COMMANDS}")
    may_be_url = r"matches(r'^\w+://|\$\{')"
    yield _rule(
        "claimName",
        f"has(self.claimName) || self.output.path.{may_be_url} && self.input.paths[0].{may_be_url}",
        "is required unless every path is a URL",
    )


def _graph() -> Iterator[Rule]:
    """CEL cannot tell a step's position, and so neither its default name nor what is earlier."""

    def names(item: str, name: str) -> str:
        return f"has({item}.name) && {item}.name == {name}"

    def lists(item: str, field: str, name: str) -> str:
        return f"has({item}.{field}) && {name} in {item}.{field}"

    def is_among(items: str, name: str) -> str:
        """The API server reckons that this costs less than `exists` would."""
        return f"{name} in {items}.map(i, i.?name.orValue(''))"

    def is_input(name: str) -> str:
        more = f"has(self.moreInputs) && {is_among('self.moreInputs', name)}"
        return f"({names('self.input', name)} || {more})"

    yield _rule(
        "steps",
        "self.steps.all(s, !has(s.name)"
        f" || self.steps.exists_one(t, {names('t', 's.name')}) && !{is_input('s.name')}"
        f" && !self.steps.exists(t, {lists('t', 'sideOutputs', 's.name')}))",
        f"a name {NAME_TWICE}",
    )
    yield _rule(
        "steps",
        "self.steps.all(s, !has(s.from) || s.from.all(name, name.matches('^step[0-9]+$')"
        f" || {is_input('name')} || {is_among('self.steps', 'name')}"
        f" || self.steps.exists(t, {lists('t', 'sideOutputs', 'name')})))",
        f"a source {UNKNOWN_SOURCE}",
    )
    yield _rule(
        "steps",
        "self.steps.all(s, !has(s.sideOutputs) || s.sideOutputs.all(name,"
        " has(self.output.from) && self.output.from == name"
        " || has(self.moreOutputs) && self.moreOutputs.exists(o, has(o.from) && o.from == name)"
        f" || self.steps.exists(t, {lists('t', 'from', 'name')}"
        f" || {lists('t', 'broadcast', 'name')})))",
        "nothing takes the side output of a step; name it in moreOutputs, or in a step's from",
    )
    holds = "!has(self.moreOutputs) || self.moreOutputs.all(more, has(more.from))"
    yield _rule("moreOutputs", holds, NEEDS_FROM)


def _input() -> Iterator[Rule]:
    format = _value("format", "lines")
    for formats in dict.fromkeys(FORMATS_WITH.values()):
        names = [name for name in FORMATS_WITH if FORMATS_WITH[name] == formats]
        problem = f"has no effect on this format, only on {', '.join(formats)}"
        yield _only_if(f"{format} in {list(formats)}", Input, names, problem)
    yield _rule(
        "encoding",
        f"{_value('encoding', '')} != {BYTES!r} || !({format} in ['csv', 'jsonl'])",
        "this format needs a text encoding, such as latin-1",
    )
    yield _rule(
        "compression",
        f"!({_value('compression', '')} in {list(CODECS)}) || !({format} in ['parquet', 'path'])",
        "a codec has no effect on this format",
    )
    holds = "!has(self.header) || !has(self.columns) || size(self.columns) == 0"
    yield _rule("header", holds, NO_HEADER_WITH_COLUMNS)
    for field in "quote", "escape":
        holds = f"!has(self.delimiter) || !has(self.{field}) || self.{field} != self.delimiter"
        yield _rule(field, holds, "the delimiter cannot be the quote or the escape too")


def _step() -> Iterator[Rule]:
    function = FUNCTION.replace(r"\w", r"\pL\pN_")  # RE2's \w is ASCII alone
    for field, built_in in BUILT_IN.items():
        pattern = "|".join([*built_in, function])
        yield _rule(
            field,
            f"!has(self.{field}) || self.{field}.matches(r'^({pattern})$')",
            " or ".join([f"must be module:function (as job:{field})", *built_in]),
        )
    shuffles = "has(self.reducer) || has(self.streaming) && has(self.streaming.reducer)"
    names = ["combiner", "partitions", "partitioner", "sort_values", "descending"]
    problem = "needs a reducer; identity, or cat for streaming, keeps the pairs as they are"
    yield _only_if(shuffles, Step, names, problem)
    for name in "combiner", "sort_values":
        holds = f"!({_value('reducer', '')} in {list(FOLDS)}) || {_unused(Step, name)}"
        yield _rule(to_camel(name), holds, "this reducer combines by itself; remove the field")
    no_join = f"!{_value('join', False)}"
    sources = "has(self.from) && size(self.from) > 1"
    holds = f"{no_join} || {sources} && has(self.reducer) && self.reducer.contains(':')"
    yield _rule("join", holds, JOIN_NEEDS)
    yield _rule("join", f"{no_join} || !has(self.combiner)", NO_COMBINER_FOR_JOIN)
    is_batched = f"has(self.batchSize) || {_value('batchFormat', LIST)} != {LIST!r}"
    holds = f"!({is_batched}) || {_value('mapper', IDENTITY)} != {IDENTITY!r} || has(self.mappers)"
    yield _rule("mapper", holds, f"a step with batches {NEEDS_MAPPER}")
    for field in map(to_camel, FOR_FUNCTIONS):
        holds = f"!has(self.streaming) || !has(self.{field}) || size(self.{field}) == 0"
        yield _rule(field, holds, NOT_FOR_COMMANDS)
    partitioner = _value("partitioner", HASH)
    yield _rule(
        "streaming",
        f"!has(self.streaming) || {_value('mapper', IDENTITY)} == {IDENTITY!r}"
        f" && !has(self.combiner) && !has(self.reducer) && {partitioner} in {[HASH, RANGE]}",
        "a streaming step has no functions; give them a step of their own",
    )
    yield _rule(
        "partitioner",
        f"!has(self.streaming) || !has(self.streaming.partitionBy) || {partitioner} != {RANGE!r}",
        "range goes by the whole key; remove it, or partitionBy",
    )


def _streaming() -> Iterator[Rule]:
    problem = "needs a reducer; cat keeps the lines"
    yield _only_if("has(self.reducer)", Streaming, SHUFFLE_FIELDS, problem)
    holds = f"has(self.partitionBy) || has(self.sortBy) || {_unused(Streaming, 'field_separator')}"
    yield _rule("fieldSeparator", holds, "has no effect without partitionBy or sortBy")


def _output() -> Iterator[Rule]:
    separator = _value("separator", "\t")
    holds = rf"{separator} == '\t' || {_value('format', 'text')} == 'text'"
    yield _rule("separator", holds, "has no effect on this format, only on text")
    holds = r"!has(self.separator) || !self.separator.matches(r'[\r\n]')"
    yield _rule("separator", holds, "cannot contain a line break")
    format = _value("format", "text")
    holds = f"!has(self.schema) || {format} == 'parquet'"
    yield _rule("schema", holds, "has no effect on this format")
    holds = (
        f"!has(self.partitionBy) || size(self.partitionBy) == 0 || {format} in {list(ROW_FORMATS)}"
    )
    yield _rule("partitionBy", holds, NEEDS_ROWS)


def _resources() -> Iterator[Rule]:
    for name in "cpu", "memory", "ephemeral-storage":
        request, limit = _quantity("requests", name), _quantity("limits", name)
        yield _rule(
            "requests",
            f"!self.?requests[?{name!r}].hasValue() || !self.?limits[?{name!r}].hasValue()"
            f" || !{request}.isGreaterThan({limit})",
            f"the {name} request is above its limit",
        )
    for field, overruled in ("limits", ""), ("requests", "self.?limits.?memory.hasValue() || "):
        yield _rule(
            field,
            f"{overruled}!self.?{field}.?memory.hasValue()"
            f" || !{_quantity(field, 'memory')}.isLessThan(quantity({MIN_MEMORY!r}))",
            f"a worker needs at least {MIN_MEMORY} of memory",
        )
        yield _rule(
            field,
            f"!has(self.{field}) || self.{field}.all(name, name.matches(r'{RESOURCE_NAME}'))",
            "has an unknown resource; try cpu, memory or example.com/gpu",
        )


def _variable() -> Iterator[Rule]:
    holds = "!has(self.valueFrom) || !has(self.value) || self.value == ''"
    yield _rule("value", holds, "has both value and valueFrom; remove one")


def _pod_metadata() -> Iterator[Rule]:
    holds = f"!has(self.labels) || self.labels.all(name, !name.startsWith('{GROUP}/'))"
    yield _rule("labels", holds, f"those under {GROUP}/ are the operator's")


# By the model's name, which is its title in a JSON Schema.
RULES = {
    JobSpec.__name__: [*_job(), *_graph()],
    Input.__name__: list(_input()),
    Step.__name__: list(_step()),
    Streaming.__name__: list(_streaming()),
    Output.__name__: list(_output()),
    Resources.__name__: list(_resources()),
    EnvVar.__name__: list(_variable()),
    PodMetadata.__name__: list(_pod_metadata()),
}
