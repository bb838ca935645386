"""How much memory processes hold, without the pages of mapped files, which can be taken back."""

import re
from functools import cache
from pathlib import Path

import psutil


def estimate(process: psutil.Process) -> int:
    """A quick measure, which is exact except under gVisor, where it includes mapped files."""
    try:
        usage = process.memory_info()
    except psutil.Error:
        return 0
    return usage.rss - getattr(usage, "shared", 0)


def held_by(process: psutil.Process) -> int:
    """Under gVisor this reads a table of all its mappings, which takes milliseconds."""
    if not _is_gvisor():
        return estimate(process)
    try:
        return _total("Anonymous", f"/proc/{process.pid}/smaps")
    except OSError:
        return 0


def held_by_child(child: psutil.Process) -> int:
    """A forked child's pages are its parent's too, until it writes to them."""
    # macOS tells shared pages from private ones only to root, and may block when asked. gVisor
    # never tells them apart.
    if psutil.MACOS or _is_gvisor():
        return held_by(child)
    return min(held_by(child), child.memory_full_info().uss)


def without_repeats(total: int) -> int:
    """gVisor counts forked pages for each process that has them, but once for the whole sandbox."""
    return min(total, _total("AnonPages", "/proc/meminfo")) if _is_gvisor() else total


@cache
def _is_gvisor() -> bool:
    """gVisor reports no shared pages, while on Linux those of Python's own code always are."""
    return getattr(psutil.Process().memory_info(), "shared", None) == 0


def _total(field: str, table: str) -> int:
    sizes = re.findall(rf"\n{field}: +(\d+) kB".encode(), Path(table).read_bytes())
    return sum(map(int, sizes)) << 10
