"""The limits that Linux's control groups, of version 1 or 2, put on this process."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

PROC = Path("/proc/self")


def cpu_quotas() -> Iterator[float]:
    """In CPUs, of which a group may have a fraction."""
    for group in _groups("cpu"):
        version_1 = _read(group / "cpu.cfs_quota_us") + _read(group / "cpu.cfs_period_us")
        match (_read(group / "cpu.max") or version_1).split():
            case [quota, period] if quota.isdigit():  # No limit is "max", or -1.
                yield int(quota) / int(period)


def memory_limits() -> Iterator[int]:
    for group in _groups("memory"):
        # Beyond memory.high nothing is killed, but everything all but stops.
        for name in "memory.max", "memory.high", "memory.limit_in_bytes":
            if (limit := _read(group / name).strip()).isdigit():
                yield int(limit)
        # Version 1 also tells the limit of ancestors that a container cannot see.
        if inherited := re.search(r"hierarchical_memory_limit (\d+)", _read(group / "memory.stat")):
            yield int(inherited[1])


def _groups(controller: str) -> Iterator[Path]:
    """The folders of this process's group and of its ancestors, whose limits all apply."""
    memberships = (line.split(":", 2) for line in _read(PROC / "cgroup").splitlines())
    paths = {name: Path(path) for _, names, path in memberships for name in names.split(",")}
    # A controller that no hierarchy of version 1 has is in that of version 2, which has no name.
    hierarchy = controller if controller in paths else ""
    if not (own := paths.get(hierarchy)) or ".." in own.parts:  # It lies outside our namespace.
        return
    for root, mount_point in _mounts(hierarchy):
        for group in own, *own.parents:
            if group.is_relative_to(root):
                yield mount_point / group.relative_to(root)


def _mounts(hierarchy: str) -> Iterator[tuple[Path, Path]]:
    """For each mount of the hierarchy, the group at its root and its mount point.

    In a container, that root may be the container's own group.
    """
    for line in _read(PROC / "mountinfo").splitlines():
        _, _, _, root, mount_point, *_, kind, _, options = line.split(" ")
        if (kind == "cgroup" and hierarchy in options.split(",")) or (
            kind == "cgroup2" and not hierarchy
        ):
            yield _unescape(root), _unescape(mount_point)


def _unescape(path: str) -> Path:
    """The table of mounts has spaces and backslashes in octal."""
    return Path(re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), path))


def _read(file: Path) -> str:
    """A missing file reads as empty: which ones exist depends on the system and the group."""
    try:
        return os.fsdecode(file.read_bytes())
    except OSError:
        return ""
