"""A job's fields as a page of the manual. `python -m mrkube.spec.reference` prints it."""

import json
import re
from collections.abc import Iterator
from typing import Any

from pydantic.alias_generators import to_camel

from mrkube.spec.job import MUTABLE, JobSpec

Schema = dict[str, Any]

_INTRODUCTION = """\
<!-- Generated from mrkube.spec by `make generate`. Do not edit. -->

# Fields

A manifest has `apiVersion: mrkube.io/v1alpha1`, `kind: MapReduceJob`, a `metadata.name` and the
`spec` below. `kubectl explain mrj.spec` says the same. An unknown field is an error, and so is one
that would have no effect. A quantity is written as in Kubernetes: `64Mi`, `500m`.

Once a job exists in a cluster, only these can change:
{mutable}.
"""
_TYPES = {"string": "text", "boolean": "boolean"}
_ANY_INTEGER = 2**31 - 1


def render() -> str:
    spec = JobSpec.model_json_schema()
    models = spec.pop("$defs") | {"JobSpec": spec}
    homes: dict[str, str] = {}
    for model, path in _sections("JobSpec", "", models):
        if model not in homes or path.count(".") < homes[model].count("."):
            homes[model] = path or "spec"
    mutable = ", ".join(f"`{to_camel(name)}`" for name in JobSpec.model_fields if name in MUTABLE)
    lines = [_INTRODUCTION.format(mutable=mutable)]
    for model, path in homes.items():
        lines += f"## {path}\n", "| Field | Type | Default | Meaning |", "|---|---|---|---|"
        for name, field in models[model]["properties"].items():
            default = "required" if name in models[model].get("required", ()) else _default(field)
            cells = f"`{name}`", _type(field, homes), default, _prose(field["description"])
            lines.append(f"| {' | '.join(cells)} |")
        lines.append("")
    return "\n".join(lines)


def _sections(model: str, path: str, models: dict[str, Schema]) -> Iterator[tuple[str, str]]:
    """Each model with each path at which it occurs, outermost first."""
    yield model, path
    for name, field in models[model]["properties"].items():
        field = _without_null(field)
        if inner := _model_of(field.get("items", field)):
            step = f"{name}[]" if "items" in field else name
            yield from _sections(inner, f"{path}.{step}".lstrip("."), models)


def _without_null(field: Schema) -> Schema:
    first: Schema = field.get("anyOf", [field])[0]
    return first


def _model_of(field: Schema) -> str:
    return str(field.get("$ref", "")).rpartition("/")[2]


def _type(field: Schema, homes: dict[str, str]) -> str:
    field = _without_null(field)
    if model := _model_of(field):
        path = homes[model]
        return f"[{path.removesuffix('[]')}](#{re.sub('[^a-z]', '', path.lower())})"
    if "enum" in field:
        return ", ".join(f"`{choice}`" for choice in field["enum"])
    if "x-kubernetes-int-or-string" in field:
        return "quantity"
    if "items" in field:
        return f"list of {_type(field['items'], homes)}"
    if values := field.get("additionalProperties"):
        return "mapping" if values is True else f"name to {_type(values, homes)}"
    if "maximum" in field:
        most = "or more" if field["maximum"] == _ANY_INTEGER else f"to {field['maximum']:,}"
        return f"integer, {field['minimum']} {most}"
    return _TYPES[field["type"]]


def _default(field: Schema) -> str:
    default = field.get("default")
    if isinstance(default, str) and default.isprintable():
        return f"`{default}`"
    return f"`{json.dumps(default)}`" if isinstance(default, str | int) else ""


def _prose(docstring: str) -> str:
    """Markdown would take some of its characters for markup."""
    return re.sub(r"[$*<_|]", r"\\\g<0>", " ".join(docstring.split()))


if __name__ == "__main__":
    print(render(), end="")
