"""Carries each of the model's messages as the protobuf message of the same name."""

from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any, TypeVar

import msgspec
from google.protobuf.descriptor import Descriptor, FieldDescriptor
from google.protobuf.message import Message
from msgspec.structs import replace

from mrkube.model.attempt import Source
from mrkube.model.messages import Receipt, TaskReply
from mrkube.rpc import schema

T = TypeVar("T", bound=msgspec.Struct)


def encode(message: msgspec.Struct) -> bytes:
    match message:
        # All reduces have the same sources, which grow with the workers, so they are encoded once.
        # Protobuf reads two messages in a row as one.
        case TaskReply(assignment) | Receipt(_, assignment) if assignment and assignment.sources:
            rest = replace(message, assignment=replace(assignment, sources=()))
            return encode(rest) + _encode_sources(type(message).__name__, assignment.sources)
    return _encode(type(message).__name__, message)


@lru_cache(maxsize=2)
def _encode_sources(name: str, sources: tuple[Source, ...]) -> bytes:
    return _encode(name, {"assignment": {"sources": sources}})


def _encode(name: str, fields: object) -> bytes:
    proto = schema.message_class(name)(**msgspec.to_builtins(fields, builtin_types=(bytes,)))
    return proto.SerializeToString()


def decoder(kind: type[T]) -> Callable[[bytes], T]:
    proto = schema.message_class(kind.__name__)
    return lambda data: msgspec.convert(_fields(proto.FromString(data)), kind)


def _fields(message: Message) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for name, may_be_absent, convert in _layout(message.DESCRIPTOR):
        if not may_be_absent or message.HasField(name):
            value = getattr(message, name)
            fields[name] = convert(value) if convert else value
        elif not convert:
            fields[name] = None
    return fields


@cache
def _layout(descriptor: Descriptor) -> list[tuple[str, bool, Callable[[Any], object] | None]]:
    """This is cached, since asking a descriptor about a field takes longer than reading it."""
    return [
        (field.name, field.has_presence, _converter(descriptor, field))
        for field in descriptor.fields
    ]


def _converter(message: Descriptor, field: FieldDescriptor) -> Callable[[Any], object] | None:
    is_repeated = (message.name, field.name) in schema.REPEATED
    if field.message_type is None:
        return list if is_repeated else None
    if not is_repeated:
        return _fields
    if field.message_type.GetOptions().map_entry:
        return dict
    return lambda items: [_fields(item) for item in items]
