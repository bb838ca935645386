"""Two settings of the interpreter that mrkube's own processes gain by."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def importing() -> Iterator[None]:
    """Modules stay for good, so looking for garbage among them is wasted, now and later."""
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
