"""Kinds of worker, and how many of each a job wants.

A pool is the workers whose pods are alike. Pool 0 has the job's own `resources` and `podTemplate`.
Any other has the number of the first step that runs in it.
"""

from msgspec import Struct


class Capacity(Struct, frozen=True):
    """What one worker has."""

    slots: int = 1
    cpus: int = 1
    gpus: int = 0
    pool: int = 0

    def slots_for(self, cpus_per_task: int) -> int:
        """With GPUs there is a slot for each, however few the CPUs."""
        return self.slots if self.gpus else max(1, min(self.slots, self.cpus // cpus_per_task))


class Placement(Struct, frozen=True):
    """The workers of one step, as the manifest had them when the job started."""

    step: str
    least: int
    most: int
    worker: Capacity = Capacity()
    is_limited: bool = False  # whether the step itself sets `most`, which then cannot be raised


class Demand(Struct, frozen=True):
    """What a job asks of the operator for one pool, which then applies the manifest's bounds."""

    pool: int
    needed: int  # Workers are started until there are so many.
    retained: int  # Workers beyond so many are released.
    keep: tuple[str, ...] = ()  # the pods of the retained workers, the most valuable first
