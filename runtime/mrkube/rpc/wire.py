"""Carries each of the model's messages as the protobuf message of the same name."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, TypeVar

import msgspec
from google.protobuf.message import Message
from msgspec.structs import replace

from mrkube.model.attempt import Source
from mrkube.model.messages import Receipt, TaskReply
from mrkube.rpc import mrkube_pb2

T = TypeVar("T", bound=msgspec.Struct)


def encode(message: msgspec.Struct) -> bytes:
    match message:
        # All reduces have the same sources, which grow with the maps, so they are encoded once.
        # Protobuf reads two messages in a row as one.
        case TaskReply(assignment) | Receipt(_, assignment) if assignment and assignment.sources:
            rest = replace(message, assignment=replace(assignment, sources=()))
            return encode(rest) + _encode_sources(type(message).__name__, assignment.sources)
    return _encode(type(message).__name__, message)


@lru_cache(maxsize=2)
def _encode_sources(name: str, sources: tuple[Source, ...]) -> bytes:
    return _encode(name, {"assignment": {"sources": sources}})


def _encode(name: str, fields: object) -> bytes:
    twin: Message = getattr(mrkube_pb2, name)(**msgspec.to_builtins(fields, builtin_types=(bytes,)))
    return twin.SerializeToString()


def decoder(kind: type[T]) -> Callable[[bytes], T]:
    twin: type[Message] = getattr(mrkube_pb2, kind.__name__)
    return lambda data: msgspec.convert(_fields(twin.FromString(data)), kind)


def _fields(message: Message) -> dict[str, Any]:
    fields = {}
    for field in message.DESCRIPTOR.fields:
        if field.has_presence and not message.HasField(field.name):
            continue
        value = getattr(message, field.name)
        if field.message_type is None:
            fields[field.name] = list(value) if field.is_repeated else value
        elif not field.is_repeated:
            fields[field.name] = _fields(value)
        elif field.message_type.GetOptions().map_entry:
            fields[field.name] = dict(value)
        else:
            fields[field.name] = [_fields(item) for item in value]
    return fields
