"""MapReduceJob as the API server knows it. `python -m mrkube.spec.crd` prints the definition."""

import json
from typing import Any, Literal

import yaml
from pydantic import BaseModel, Field

from mrkube.model.job import KIND
from mrkube.spec.base import Section
from mrkube.spec.job import GROUP, PLURAL, VERSION, JobSpec, MapReduceJob, Metadata

Schema = dict[str, Any]


class Condition(Section):
    type: Literal["Complete", "Failed"]
    """How the job ended."""

    status: Literal["True", "False", "Unknown"]
    """Whether the condition holds."""

    reason: str
    """The cause, in one CamelCase word."""

    message: str
    """The cause and its remedy. For an error in user code, the record and the traceback."""

    last_transition_time: str
    """When the condition came to hold."""


class Status(Section):
    """What the operator last saw of the job."""

    phase: Literal["Pending", "Running", "Succeeded", "Failed"] | None = None
    """Pending until the coordinator has planned the job. Succeeded and Failed are final."""

    step: str | None = None
    """The current step and the number of steps, as 1/2."""

    maps: str | None = None
    """The step's finished map tasks and all of them, as 3/8."""

    reduces: str | None = None
    """The step's finished reduce tasks and all of them, as 0/10."""

    workers: int | None = None
    """The workers that the coordinator hears from."""

    image: str | None = None
    """The pods' image. A job keeps it even if the operator is upgraded."""

    start_time: str | None = None
    """When the operator first saw the job."""

    completion_time: str | None = None
    """When the job succeeded or failed."""

    observed_generation: int | None = None
    """The generation of the spec that this status describes."""

    conditions: list[Condition] = Field(default_factory=list)
    """Complete or Failed, once the job has ended."""

    @property
    def ended(self) -> bool:
        return self.phase in ("Succeeded", "Failed")


_COLUMNS = [
    {"name": "Phase", "type": "string", "jsonPath": ".status.phase"},
    {"name": "Step", "type": "string", "jsonPath": ".status.step"},
    {"name": "Maps", "type": "string", "jsonPath": ".status.maps"},
    {"name": "Reduces", "type": "string", "jsonPath": ".status.reduces"},
    {"name": "Workers", "type": "integer", "jsonPath": ".status.workers"},
    {"name": "Reason", "type": "string", "jsonPath": ".status.conditions[0].reason", "priority": 1},
    {"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"},
]

_IMMUTABLE = {
    "rule": "self == oldSelf",
    "message": "a job cannot be changed; delete it and apply it again",
}


def definition() -> Schema:
    name = _schema(Metadata)["properties"]["name"]
    resource = {
        "description": MapReduceJob.__doc__,
        "type": "object",
        "required": ["spec"],
        "properties": {
            "metadata": {"type": "object", "properties": {"name": name}},
            "spec": {
                "description": "What the job computes, and the pods that it runs in.",
                **_schema(JobSpec),
                "x-kubernetes-validations": [_IMMUTABLE],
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
                    "subresources": {"status": {}},
                    "additionalPrinterColumns": _COLUMNS,
                    "schema": {"openAPIV3Schema": resource},
                }
            ],
        },
    }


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
        schema = models[reference.rpartition("/")[2]] | schema
    schema.pop("title", None)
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
    elif values is True:
        schema["x-kubernetes-preserve-unknown-fields"] = True
    elif values:
        schema["additionalProperties"] = _structural(values, models)
    return schema


def render() -> str:
    header = "# Generated from mrkube.spec by `make generate`. Do not edit.\n"
    return header + yaml.safe_dump(definition(), sort_keys=False, width=100)


if __name__ == "__main__":
    print(render(), end="")
