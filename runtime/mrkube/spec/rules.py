"""The models' validators again in CEL, so that `kubectl apply` refuses what `mrkube run` would.

The tests hold both to one table of cases. What CEL cannot know, such as Python's codecs, or
cannot afford on a list of any length, is left to the operator.
"""

from collections.abc import Iterator

from pydantic.alias_generators import to_camel

from mrkube.model.job import BYTES, FOLDS, HASH, MIN_MEMORY
from mrkube.spec.job import GROUP, MUTABLE, JobSpec
from mrkube.spec.pods import RESOURCE_NAME, EnvVar, PodMetadata, Resources
from mrkube.spec.work import BUILT_IN, FORMATS_WITH, FUNCTION, Input, Output, Step

Rule = dict[str, str]


def _rule(field: str, holds: str, message: str) -> Rule:
    return {"fieldPath": f".{field}", "rule": holds, "message": message}


def _value(field: str, default: object) -> str:
    """Defaults are not stored. Python's repr of these is CEL, but for a bool's capital."""
    return f"self.?{field}.orValue({repr(default).replace('False', 'false')})"


def _quantity(field: str, name: str) -> str:
    given = f"self.{field}[{name!r}]"
    return f"(type({given}) == int ? quantity('0').add(int({given})) : quantity({given}))"


def _job() -> Iterator[Rule]:
    for name in JobSpec.model_fields:
        if name not in MUTABLE:
            field = to_camel(name)
            message = "cannot be changed; delete the job and apply it again"
            # The API server puts no bound on the cost of the shorter self.?a == oldSelf.?a.
            new, old = f"self.{field}", f"oldSelf.{field}"
            yield _rule(field, f"has({new}) ? has({old}) && {new} == {old} : !has({old})", message)
    yield _rule(
        "files",
        r"!has(self.files) || self.files.all(name, !name.matches(r'(^|/)\.{0,2}(/|$)|\x00'))",
        "each must be a relative name, such as job.py or lib/util.py",
    )
    may_be_url = r"matches(r'^(s3|gs|az)://|\$\{')"
    yield _rule(
        "claimName",
        f"has(self.claimName) || self.output.path.{may_be_url} && self.input.paths[0].{may_be_url}",
        "is required unless every path is an s3://, gs:// or az:// URL",
    )


def _input() -> Iterator[Rule]:
    format = _value("format", "lines")
    for name, formats in FORMATS_WITH.items():
        field, default = to_camel(name), Input.model_fields[name].default
        unused = f"!has(self.{field})"
        if default is not None:
            unused += f" || self.{field} == {default!r}"
        message = f"has no effect on this format, only on {', '.join(formats)}"
        yield _rule(field, f"{unused} || {format} in {list(formats)}", message)
    yield _rule(
        "encoding",
        f"{_value('encoding', '')} != {BYTES!r} || !({format} in ['csv', 'jsonl'])",
        "this format needs a text encoding, such as latin-1",
    )


def _step() -> Iterator[Rule]:
    function = FUNCTION.replace(r"\w", r"\pL\pN_")  # RE2's \w is ASCII alone
    for field, built_in in BUILT_IN.items():
        pattern = "|".join([*built_in, function])
        yield _rule(
            field,
            f"!has(self.{field}) || self.{field}.matches(r'^({pattern})$')",
            " or ".join([f"must be module:function (as job:{field})", *built_in]),
        )
    unused = {
        "combiner": "!has(self.combiner)",
        "partitions": "!has(self.partitions)",
        "partitioner": f"{_value('partitioner', HASH)} == {HASH!r}",
        "sortValues": f"!{_value('sortValues', False)}",
        "descending": f"!{_value('descending', False)}",
    }
    for field in unused:
        message = "needs a reducer; identity keeps the pairs as they are"
        yield _rule(field, f"has(self.reducer) || {unused[field]}", message)
    for field in "combiner", "sortValues":
        holds = f"!({_value('reducer', '')} in {list(FOLDS)}) || {unused[field]}"
        yield _rule(field, holds, "this reducer combines by itself; remove the field")


def _output() -> Iterator[Rule]:
    separator = _value("separator", "\t")
    holds = rf"{separator} == '\t' || {_value('format', 'text')} == 'text'"
    yield _rule("separator", holds, "has no effect on this format, only on text")
    holds = r"!has(self.separator) || !self.separator.matches(r'[\r\n]')"
    yield _rule("separator", holds, "cannot contain a line break")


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
    JobSpec.__name__: list(_job()),
    Input.__name__: list(_input()),
    Step.__name__: list(_step()),
    Output.__name__: list(_output()),
    Resources.__name__: list(_resources()),
    EnvVar.__name__: list(_variable()),
    PodMetadata.__name__: list(_pod_metadata()),
}
