"""A step whose functions are shell commands."""

import re
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator
from pydantic.alias_generators import to_camel

from mrkube.spec.base import Positive, Section

_FIELD = "[1-9][0-9]{0,8}"
_RANGE = rf"-k *{_FIELD}(\.{_FIELD})?[nr]*(,{_FIELD}(\.[0-9]{{1,9}})?[nr]*)?"
_OPTIONS = rf"^ *(({_RANGE}|-[nr]+)( +|$))+$"

# These fields have no effect without a shuffle.
SHUFFLE_FIELDS = (
    "combiner",
    "separator",
    "key_fields",
    "field_separator",
    "partition_by",
    "sort_by",
)


def _matching(pattern: str, advice: str) -> tuple[object, object]:
    """Unlike pydantic's own `pattern`, this refuses in words."""

    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(advice)
        return text

    return AfterValidator(check), Field(json_schema_extra={"pattern": pattern})


Command = Annotated[
    str,
    Field(max_length=30_000),
    *_matching(r"^\s*[^\s\x00][^\x00]*$", "must be a shell command, with no NUL character"),
]
Separator = Annotated[
    str, Field(max_length=64), *_matching(r"^[^\n]+$", "must be text with no line break")
]
KeyOptions = Annotated[
    str,
    Field(max_length=256),
    *_matching(_OPTIONS, "must be options as for sort, such as -k1,1 -k2.3,2nr; only n and r work"),
]


class Streaming(Section):
    mapper: Command | None = None
    """A bash command that reads lines and prints lines. Without one, lines pass as they are."""

    combiner: Command | None = None
    """Like the reducer, but runs on the map side, and prints lines such as it reads."""

    reducer: Command | None = None
    """A bash command that reads lines of key, tab and value, sorted by key. cat keeps them as they
    are. Without one there is no shuffle."""

    separator: Separator = "\t"
    """What ends the key in a line that the mapper prints."""

    key_fields: Positive = 1
    """The key ends at this many separators. A line with fewer is all key."""

    field_separator: Separator = "\t"
    """What stands between the key's fields, for partitionBy and sortBy."""

    partition_by: KeyOptions | None = None
    """The fields of the key that choose its partition, as in -k1,2. Unset, all of it does."""

    sort_by: KeyOptions | None = None
    """The order of keys, as for sort: -k2,2nr -k1,1. Unset, they are compared as bytes."""

    @model_validator(mode="after")
    def _fields_have_effect(self) -> Self:
        for name in SHUFFLE_FIELDS:
            if not self.reducer and getattr(self, name) != Streaming.model_fields[name].default:
                raise ValueError(f"{to_camel(name)} needs a reducer; cat keeps the lines")
        if self.field_separator != "\t" and not (self.partition_by or self.sort_by):
            raise ValueError("fieldSeparator has no effect without partitionBy or sortBy")
        return self
