"""What all parts of a manifest have in common."""

import ast
import inspect
from difflib import get_close_matches
from itertools import pairwise
from typing import Annotated, Any

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    PlainValidator,
    StringConstraints,
    WithJsonSchema,
    model_validator,
)
from pydantic.alias_generators import to_camel

from mrkube.model import quantity


def alias_of(name: str) -> str:
    """A field's name in a manifest. In Python, one that is a keyword ends in an underscore."""
    return to_camel(name.removesuffix("_"))


def _describe_fields(schema: dict[str, Any], section: type[Any]) -> None:
    """Reads docstrings here, since pydantic's own option would parse them at every start."""
    [definition] = ast.parse(inspect.getsource(section)).body
    for statements in pairwise(ast.iter_child_nodes(definition)):
        match statements:
            case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(description)):
                schema["properties"][alias_of(name)]["description"] = description


class Section(BaseModel):
    """Reads as the API server does: camelCase, no coercion, and null for "not given"."""

    model_config = ConfigDict(
        alias_generator=alias_of,
        defer_build=True,
        extra="forbid",
        frozen=True,
        json_schema_extra=_describe_fields,
        strict=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _known_fields(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        known = [alias_of(name) for name in cls.model_fields]
        for name in given:
            if name not in known and cls.model_config["extra"] == "forbid":
                close = get_close_matches(str(name), known, n=1)
                advice = f"did you mean {close[0]}?" if close else f"known: {', '.join(known)}"
                raise ValueError(f"unknown field {name!r}; {advice}")
        return {name: value for name, value in given.items() if value is not None}


def _positive_quantity(given: object) -> int | str:
    if isinstance(given, float):
        raise ValueError(f"{given} must be quoted, or written like 500m")
    if quantity.parse(str(given)) <= 0:
        raise ValueError("must be greater than 0")
    return given if isinstance(given, int) else str(given)


Quantity = Annotated[
    int | str,
    PlainValidator(_positive_quantity),
    WithJsonSchema(
        {
            "x-kubernetes-int-or-string": True,
            "pattern": quantity.PATTERN,
            "minimum": 1,
            "allOf": [{"pattern": "^[0.]*[1-9]"}],  # above zero
        }
    ),
]
Positive = Annotated[int, Field(ge=1, le=2**31 - 1)]
# The name of an input, a step or a side output matches this.
SOURCE_PATTERN = "^[A-Za-z][A-Za-z0-9_-]*$"
Name = Annotated[str, Field(max_length=63, pattern=SOURCE_PATTERN)]
Names = Annotated[list[Name], Field(max_length=16)]
# Before pydantic 2.12, a Field here would carry one field's default over to others.
Text = Annotated[str, StringConstraints(min_length=1, max_length=4096)]
