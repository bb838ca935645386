"""`mrkube.proto`, as protoc has compiled it.

Generated Python code would refuse each protobuf library that is older than its generator.
"""

from functools import cache
from pathlib import Path

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.message import Message

_COMPILED = Path(__file__).with_name("mrkube.binpb").read_bytes()
[_SOURCE] = descriptor_pb2.FileDescriptorSet.FromString(_COMPILED).file
_POOL = descriptor_pool.DescriptorPool()
_POOL.Add(_SOURCE)

FILE = _POOL.FindFileByName(_SOURCE.name)
SERVICES = {service.name: service for service in _SOURCE.service}
PACKAGE = _SOURCE.package
# The repeated fields, as (message, field). Descriptors tell this differently in each version of
# protobuf.
REPEATED = {
    (message.name, field.name)
    for message in _SOURCE.message_type
    for field in message.field
    if field.label == field.LABEL_REPEATED
}


@cache
def message_class(name: str) -> type[Message]:
    return message_factory.GetMessageClass(FILE.message_types_by_name[name])
