"""The conversation between a worker and one of its slots."""

import socket
import struct
from collections.abc import Iterable

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from mrkube.model.attempt import (
    Assignment,
    Failure,
    MapOutput,
    Part,
    Preflight,
    Restored,
    Sample,
    Source,
    Tally,
    add_up,
)
from mrkube.model.measures import add_measures
from mrkube.shuffle.draft import Draft


class Start(Struct, tag=True):
    assignment: Assignment
    memory: int  # bytes for a reduce's runs, which a map may use for its blob instead
    worker: str
    draft: Draft | None = None  # for a map's blob
    blob_folders: dict[str, str] = {}  # the folders of the sources on this machine, by worker

    @property
    def remote_sources(self) -> list[Source]:
        """The sources that the worker fetches. The slot reads the others for itself."""
        sources, nearby = self.assignment.sources, self.blob_folders
        return [source for source in sources if source.worker and source.worker not in nearby]


class Fetched(Struct, tag=True):
    """The payload is the next bytes from the source of this name."""

    source: str


# The names of sources, each with its next bytes.
Deliveries = Iterable[tuple[str, bytes]]


class FetchEnded(Struct, tag=True):
    complete: bool


class Done(Struct, tag=True):
    """Exactly one of its fields is set."""

    output: MapOutput | None = None
    part: Part | None = None
    sample: Sample | None = None
    preflight: Preflight | None = None
    restored: Restored | None = None

    def adding(self, tally: Tally) -> "Done":
        """Adds to the result's tally. A sample keeps only the measures: its work is done again."""
        if output := self.output:
            return Done(output=replace(output, tally=add_up([output.tally, tally])))
        if part := self.part:
            return Done(part=replace(part, tally=add_up([part.tally, tally])))
        if sample := self.sample:
            measures = add_measures([sample.measures, tally.measures])
            return Done(sample=replace(sample, measures=measures))
        return self


class GaveUp(Struct, tag=True):
    failure: Failure


Outcome = Done | GaveUp
Message = Start | Fetched | FetchEnded | Outcome

_SIZES = struct.Struct("QQ")
_DECODER: msgspec.msgpack.Decoder[Message] = msgspec.msgpack.Decoder(Message)


class HungUp(Exception):
    """The other end has gone."""


class Channel:
    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection

    def send(self, message: Message, payload: bytes = b"") -> None:
        encoded = msgspec.msgpack.encode(message)
        try:
            self._connection.sendall(_SIZES.pack(len(encoded), len(payload)) + encoded)
            if payload:
                self._connection.sendall(payload)
        except OSError:
            raise HungUp from None

    def receive(self) -> tuple[Message, bytes]:
        message_size, payload_size = _SIZES.unpack(self._read(_SIZES.size))
        return _DECODER.decode(self._read(message_size)), self._read(payload_size)

    def _read(self, size: int) -> bytes:
        data = b""
        while len(data) < size:
            try:
                more = self._connection.recv(size - len(data), socket.MSG_WAITALL)
            except OSError:
                raise HungUp from None
            if not more:
                raise HungUp
            data += more
        return data
