"""Divides a worker's CPUs, memory and file descriptors among its slots and its buckets."""

import os
from typing import NamedTuple, Self

MIB = 1 << 20
# What a worker and a slot need apart from buckets: Python, gRPC's buffers, a full collector.
_WORKER_BYTES = 96 * MIB
_SLOT_BYTES = 112 * MIB
SMALLEST_WORKER_BYTES = _WORKER_BYTES + _SLOT_BYTES
_WORKER_DESCRIPTORS = 64
_SLOT_DESCRIPTORS = 12


class Budget(NamedTuple):
    memory: int
    slots: int
    threads: int  # for each slot's numeric libraries
    store: int  # for finished map outputs
    inbox: int  # for each reduce's fetched runs
    descriptors: int  # for blobs in memory
    cpus: int
    gpus: int

    @classmethod
    def of(cls, cpus: int, memory: int, gpus: int = 0) -> Self:
        slots = max(1, min(gpus or cpus, (memory - _WORKER_BYTES) // _SLOT_BYTES))
        spare = max(0, memory - _WORKER_BYTES - slots * _SLOT_BYTES)
        # Half of what is spare is left for user code.
        store, inbox = spare // 3, 16 * MIB + spare // 6 // slots
        unused = os.sysconf("SC_OPEN_MAX") - _WORKER_DESCRIPTORS - slots * _SLOT_DESCRIPTORS
        descriptors = max(0, unused) // 2  # half is left for peers
        return cls(memory, slots, max(1, cpus // slots), store, inbox, descriptors, cpus, gpus)
