import msgspec
import pytest

from mrkube.model import Reason, attempt, job, messages, pools
from mrkube.model.attempt import Assignment, Attempt, Failure, Kind, Place, Source
from mrkube.model.messages import (
    Chunk,
    Failed,
    Heartbeat,
    Holding,
    Inventory,
    Orders,
    Receipt,
    Running,
    TaskReply,
    Turn,
)
from mrkube.rpc import schema, wire

RUNNING = Running(
    Turn("w", 0, 2**40), Attempt("a", "j", "s", "n", "step1", Kind.REDUCE, 0, "shuffle_digest")
)


@pytest.mark.parametrize("name", schema.FILE.message_types_by_name)
def test_each_message_has_the_fields_of_its_twin(name):
    twin = (vars(job) | vars(attempt) | vars(messages) | vars(pools))[name]
    fields = schema.FILE.message_types_by_name[name].fields
    assert [field.name for field in fields] == list(twin.__struct_encode_fields__)
    for field, own in zip(fields, msgspec.structs.fields(twin), strict=True):
        assert field.has_presence or own.default is not None


@pytest.mark.parametrize(
    "message",
    [
        Failed(RUNNING, Failure(Reason.FETCH_FAILED, "", Place(0, 1), damaged=0)),
        Failed(RUNNING, Failure(Reason.KILLED, "é")),
        Heartbeat("w", "a", "1", (RUNNING,), {"s": "j"}, Inventory()),
        Heartbeat("w", "a", "1", indexed={"n": False}),
        Orders(index=(Holding("s", "n", (0, 2), (0, 2**64 - 1)),)),
        Chunk(b"\0\xff"),
    ],
)
def test_zero_and_absent_stay_apart_on_the_wire(message):
    assert wire.decoder(type(message))(wire.encode(message)) == message


@pytest.mark.parametrize("carry", [TaskReply, lambda assignment: Receipt(True, assignment)])
def test_sources_that_are_encoded_once_arrive_with_each_assignment(carry):
    first = (Source("w", "a", "n", 0), Source("", "", "b", 1, (1, 2)))
    for partitions, sources in enumerate([first, first, first[::-1], ()]):
        message = carry(Assignment(RUNNING.attempt, partitions, {"n": 1}, sources=sources))
        assert wire.decoder(type(message))(wire.encode(message)) == message
