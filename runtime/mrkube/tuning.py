"""Settings of the interpreter and of libraries that mrkube's processes gain by."""

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager

# OpenBLAS, MKL, BLIS, numexpr, PyTorch and pyarrow follow OMP_NUM_THREADS, unless their own
# variable is set.
THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMBA_NUM_THREADS",
    "POLARS_MAX_THREADS",
    "RAYON_NUM_THREADS",
)
GPU_VARIABLE = "CUDA_VISIBLE_DEVICES"  # AMD's HIP follows it too.


def thread_limits(threads: int) -> dict[str, str]:
    """Numeric libraries would each start a thread for every CPU of the machine, in every slot."""
    return {name: str(threads) for name in THREAD_VARIABLES if name not in os.environ}


def own_gpu(slot: int) -> dict[str, str]:
    """If the worker has been confined to some GPUs, its slots share out those."""
    visible = os.environ.get(GPU_VARIABLE)
    devices = None if visible is None else visible.split(",")
    return {GPU_VARIABLE: devices[slot % len(devices)] if devices else str(slot)}


@contextmanager
def importing() -> Iterator[None]:
    """Keeps the garbage collector away from what the block imports, which is never freed."""
    gc.disable()
    yield
    gc.freeze()
    gc.enable()


def reuse_freed_blocks(largest: int) -> None:
    """glibc hands large blocks back to the system, which must then map and zero new ones.

    It stops doing so for blocks below the largest that it has seen freed, up to 32 MiB, and then
    keeps twice that much.
    """
    bytes(largest)
