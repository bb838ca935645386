"""How much of this machine, or of this container, there is to use."""

import math
import os

from mrkube.local import cgroups


def cpus() -> int:
    """A fraction of a CPU is rounded up, or it would go unused."""
    # A group's cpuset shows in the affinity of its processes.
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return math.ceil(min([allowed or 1, *cgroups.cpu_quotas()]))


def memory() -> int:
    """Three quarters of the memory. The rest is left for the system and other programs."""
    installed = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    return min([installed, *cgroups.memory_limits()]) * 3 // 4
