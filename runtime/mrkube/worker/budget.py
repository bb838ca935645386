"""Divides a worker's memory among its slots and its buckets."""

from typing import NamedTuple, Self

MIB = 1 << 20
# What each needs before it holds any buckets: Python, gRPC's buffers, a full collector.
_WORKER_BYTES = 96 * MIB
_SLOT_BYTES = 112 * MIB


class Budget(NamedTuple):
    memory: int
    slots: int
    store: int  # for finished map outputs
    inbox: int  # for each reduce's fetched runs

    @classmethod
    def of(cls, cpus: int, memory: int) -> Self:
        slots = max(1, min(cpus, (memory - _WORKER_BYTES) // _SLOT_BYTES))
        spare = max(0, memory - _WORKER_BYTES - slots * _SLOT_BYTES)
        # Half of what is spare is left for user code.
        return cls(memory, slots, store=spare // 3, inbox=16 * MIB + spare // 6 // slots)
