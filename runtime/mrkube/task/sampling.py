"""Draws keys from a split, from which the `range` partitioner's boundaries are chosen."""

from collections.abc import Iterator
from random import Random
from typing import Any

from mrkube.formats import places, reading
from mrkube.formats.records import Block
from mrkube.kernel import CallbackSink, encode_key
from mrkube.model.attempt import Sample
from mrkube.task.context import Context
from mrkube.task.mapping import map_split
from mrkube.task.roles import Roles

# A key's start will do as a boundary, unless keys agree in all of it.
_KEY_BYTES = 64 << 10
_MAX_BYTES = 8 << 20


def sample_split(context: Context, roles: Roles) -> Sample:
    """All of the split is read, since it may be sorted. But few of its records are mapped."""
    pieces = context.assignment.pieces
    inputs = (reading.input_of(context.job, piece) for piece in pieces)
    sampler = _Sampler(context.attempt.index, context.assignment.sample_size)
    in_bulk = any(places.is_file_a_record(input) or input.is_batched for input in inputs)
    if in_bulk or context.step.is_batched or context.step.streaming:
        # These records are large and unlike each other, or a program needs them all. So all are
        # mapped, and only the keys are thinned.
        roles.map(CallbackSink(context.gauge, sampler.offer))
    else:
        map_split(context, CallbackSink(context.gauge, sampler.offer), sampler.thin)
    return Sample(tuple(sampler.keys), sampler.weight)


class _Sampler:
    """Takes one key in `weight`. When it has too many, it halves them and doubles the weight.

    It passes over both records and keys, so `weight` is the product of the two mean strides.
    """

    def __init__(self, seed: int, size: int) -> None:
        self._random = Random(seed)
        self._size = size
        self._bytes = 0
        self._record_gap = self._key_gap = 0
        self._record_weight = 1  # One record in this many is mapped.
        self._records_at_weight = 0  # Only those that have yielded a pair count.
        self._has_yielded = False
        self.keys: list[bytes] = []
        self.weight = 1

    def thin(self, block: Block) -> Iterator[Block]:
        """Yields the records to map, which grow sparser as the weight grows."""
        while (at := self._record_gap) < len(block.records):
            self._has_yielded = False
            yield Block(block.first + at, [block.records[at]])
            self._records_at_weight += self._has_yielded
            # A few records cannot stand for the rest, however many keys they have yielded.
            if self._records_at_weight >= self._size and self._record_weight < self.weight:
                self._record_weight, self._records_at_weight = 2 * self._record_weight, 0
            self._record_gap += self._stride(self._record_weight)
        self._record_gap -= len(block.records)

    def offer(self, key: Any, value: Any) -> None:
        """Thins the keys by whatever share of the weight the thinning of records has left."""
        self._has_yielded = True
        if not self._key_gap:
            self._keep(key)
            self._key_gap = self._stride(self.weight // self._record_weight)
        self._key_gap -= 1

    def _keep(self, key: Any) -> None:
        self.keys.append(encode_key(key)[:_KEY_BYTES])
        self._bytes += len(self.keys[-1])
        if len(self.keys) > 2 * self._size or self._bytes > _MAX_BYTES:
            self.keys = sorted(self.keys)[self._random.randrange(2) :: 2]
            self._bytes = sum(map(len, self.keys))
            self.weight *= 2

    def _stride(self, mean: int) -> int:
        """The stride is random, so that it cannot fall in step with a pattern in the data."""
        return 1 + int(self._random.random() * (2 * mean - 1))
