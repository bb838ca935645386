"""MapReduceJob as the API server knows it. `python -m mrkube.spec.crd` prints the definition."""

import json
from typing import Any

import yaml
from pydantic import BaseModel

from mrkube.model.resource import GROUP, KIND, PLURAL, VERSION
from mrkube.spec.job import JobSpec, MapReduceJob, Metadata
from mrkube.spec.rules import RULES
from mrkube.spec.status import Status

Schema = dict[str, Any]


_COLUMNS = [
    {"name": "Phase", "type": "string", "jsonPath": ".status.phase"},
    {"name": "Step", "type": "string", "jsonPath": ".status.step"},
    {"name": "Maps", "type": "string", "jsonPath": ".status.maps"},
    {"name": "Reduces", "type": "string", "jsonPath": ".status.reduces"},
    {"name": "Progress", "type": "string", "jsonPath": ".status.progress"},
    {"name": "Workers", "type": "integer", "jsonPath": ".status.workers"},
    {"name": "Reason", "type": "string", "jsonPath": ".status.reason"},
    {"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"},
    {"name": "Message", "type": "string", "jsonPath": ".status.message", "priority": 1},
]
_LINE_LENGTH = 1000
_SCALE = {
    "specReplicasPath": ".spec.workers",
    "statusReplicasPath": ".status.workers",
    "labelSelectorPath": ".status.selector",
}


def definition() -> Schema:
    name = _schema(Metadata)["properties"]["name"]
    spec = _schema(JobSpec)
    # The one default that is stored: the scale subresource cannot be read without it.
    spec["properties"]["workers"]["default"] = JobSpec.model_fields["workers"].default
    fields = spec["properties"]
    _refer(fields["moreInputs"]["items"], "input")
    _refer(fields["moreOutputs"]["items"], "output")
    _refer(fields["coordinatorPodTemplate"], "podTemplate")
    for field in "resources", "podTemplate":
        own = fields["steps"]["items"]["properties"][field]
        _refer(own, "the job")
        # The API server cannot afford these rules for each of 100 steps, so the operator has them.
        for schema in own, *own["properties"].values():
            schema.pop("x-kubernetes-validations", None)
    resource = {
        "description": MapReduceJob.__doc__,
        "type": "object",
        "required": ["spec"],
        "properties": {
            "metadata": {"type": "object", "properties": {"name": name}},
            "spec": {
                "description": "What the job computes, and the pods that it runs in.",
                **spec,
            },
            "status": _schema(Status),
        },
    }
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{PLURAL}.{GROUP}"},
        "spec": {
            "group": GROUP,
            "scope": "Namespaced",
            "names": {
                "kind": KIND,
                "plural": PLURAL,
                "singular": KIND.lower(),
                "shortNames": ["mrj"],
            },
            "versions": [
                {
                    "name": VERSION,
                    "served": True,
                    "storage": True,
                    "subresources": {"status": {}, "scale": _SCALE},
                    "additionalPrinterColumns": _COLUMNS,
                    "schema": {"openAPIV3Schema": resource},
                }
            ],
        },
    }


def _refer(copy: Schema, original: str) -> None:
    """Describing the same fields twice would bloat the CRD."""
    for field in copy.get("properties", {}).values():
        field["description"] = f"As for {original}."
        _refer(field, original)


def _schema(model: type[BaseModel]) -> Schema:
    schema = model.model_json_schema()
    return _structural(schema, schema.pop("$defs", {}))


def _structural(given: Schema, models: dict[str, Schema]) -> Schema:
    """Rewrites pydantic's JSON Schema in the subset that Kubernetes accepts."""
    schema = dict(given)
    if choices := schema.pop("anyOf", None):
        # The API server drops a null, so an optional field needs only its other type.
        [only] = [choice for choice in choices if choice != {"type": "null"}]
        schema = only | schema
    if reference := schema.pop("$ref", None):
        model = models[reference.rpartition("/")[2]]
        schema = model | schema | {"title": model["title"]}
    title = schema.pop("title", None)
    if "const" in schema:
        schema["enum"] = [schema.pop("const")]

    # Defaults are described and not stored, so the model alone fills them in, here as locally.
    default = schema.pop("default", None)
    if "description" in schema:
        schema["description"] = " ".join(schema["description"].split())
        if isinstance(default, str | int):
            schema["description"] += f" Default: {json.dumps(default)}."

    if "items" in schema:
        schema["items"] = _structural(schema["items"], models)
    values = schema.pop("additionalProperties", False)
    if "properties" in schema:
        fields = schema["properties"].items()
        schema["properties"] = {name: _structural(field, models) for name, field in fields}
        if title in RULES:
            schema["x-kubernetes-validations"] = RULES[title]
    elif values is True:
        schema["x-kubernetes-preserve-unknown-fields"] = True
    elif values:
        schema["additionalProperties"] = _structural(values, models)
    return schema


class _Dumper(yaml.SafeDumper):
    def represent_mapping(self, tag: str, mapping: Any, flow_style: Any = None) -> yaml.MappingNode:
        """One line is enough for a plain or small field, a rule, or a copy of another field.

        So deep down, more lines would be mostly indentation.
        """
        text = json.dumps(mapping)
        is_copy = text.count('"As for ') >= text.count('"description"') - 1 > 0
        is_plain = "properties" not in text or is_copy or len(text) < _LINE_LENGTH
        is_schema = isinstance(mapping.get("type"), str) or "x-kubernetes-int-or-string" in mapping
        is_flat = (is_schema and is_plain) or "rule" in mapping
        return super().represent_mapping(tag, mapping, is_flat or flow_style)

    def represent_scalar(self, tag: str, value: Any, style: Any = None) -> yaml.ScalarNode:
        """In single quotes, each of a rule's own would be doubled."""
        has_quotes = "'" in value and not {'"', "\\"} & set(value)
        return super().represent_scalar(tag, value, '"' if has_quotes else style)


def render() -> str:
    header = "# Generated from mrkube.spec by `make generate`. Do not edit.\n"
    unshared = json.loads(json.dumps(definition()))  # or YAML would have aliases
    return header + yaml.dump(
        unshared, Dumper=_Dumper, sort_keys=False, width=10_000, default_flow_style=None
    )


if __name__ == "__main__":
    print(render(), end="")
