"""Earlier results that a step's functions get whole, as dicts."""

from typing import Any

from mrkube.formats import reading
from mrkube.formats.records import Block
from mrkube.kernel import brief, decode_value, encode_value
from mrkube.model import JobError, Reason
from mrkube.model.attempt import Broadcast
from mrkube.task.context import Context

_IMMUTABLE = frozenset({bool, bytes, float, int, str, type(None)})


class Broadcasts:
    """A process reads each broadcast once, and keeps it for as long as its attempts use it."""

    def __init__(self) -> None:
        self._tables: dict[Broadcast, _Table] = {}

    def keep_only(self, wanted: tuple[Broadcast, ...]) -> None:
        self._tables = {each: table for each, table in self._tables.items() if each in wanted}

    def get(self, context: Context, name: str) -> dict[Any, Any]:
        broadcast = next(each for each in context.assignment.broadcasts if each.name == name)
        if broadcast not in self._tables:
            self._tables[broadcast] = _read(context, broadcast)
        return self._tables[broadcast].copy()


class _Table:
    """Gives each attempt a copy, so that what one attempt changes never reaches the next."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._pairs: dict[Any, Any] = {}
        self._encoded: list[Any] = []  # the keys whose values each copy decodes for itself

    def add(self, key: Any, value: Any) -> None:
        self._check_key(key)
        if type(value) not in _IMMUTABLE:
            self._encoded.append(key)
            value = encode_value(value)
        self._pairs[key] = value

    def copy(self) -> dict[Any, Any]:
        pairs = self._pairs.copy()
        for key in self._encoded:
            pairs[key] = decode_value(pairs[key])
        return pairs

    def _check_key(self, key: Any) -> None:
        try:
            if key not in self._pairs:
                return
            problem = "twice; give its step a reducer that yields one value"
        except TypeError:
            problem = "that no dict can have; yield a tuple instead"
        message = f"the broadcast {self._name} has a key {brief(key)} {problem}"
        raise JobError(Reason.USER_ERROR, message)


def _read(context: Context, broadcast: Broadcast) -> _Table:
    table = _Table(broadcast.name)
    reader = reading.Reader(broadcast.pieces, context.scratch, context.gauge.beat)
    for piece in broadcast.pieces:
        for block in reader.records(piece, reading.input_of(context.job, piece)):
            assert isinstance(block, Block)
            for key, value in block.records:
                table.add(key, value)
    return table
