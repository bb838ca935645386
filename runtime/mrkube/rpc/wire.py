"""Carries each of the model's messages as the protobuf message of the same name."""

from collections.abc import Callable
from typing import Any, TypeVar

import msgspec
from google.protobuf.message import Message

from mrkube.rpc import mrkube_pb2

T = TypeVar("T", bound=msgspec.Struct)


def encode(message: msgspec.Struct) -> bytes:
    fields = msgspec.to_builtins(message, builtin_types=(bytes,))
    twin: Message = getattr(mrkube_pb2, type(message).__name__)(**fields)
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
