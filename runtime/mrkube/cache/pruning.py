"""What a cache holds for each step of each job, and removing some of that."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from mrkube.cache import homes
from mrkube.cache.homes import Home
from mrkube.storage import Folder


class StepFiles(NamedTuple):
    home: Home
    step: str  # empty for the files that no finished run has kept
    maps: int
    files: dict[str, int]  # with their sizes; a file may be in several groups


def list_step_files(found: Sequence[Home]) -> list[StepFiles]:
    """The least recently used groups come first."""
    sizes = {name: size for home in found for name, size in home.files.items()}
    kept = {copy for home in found for copy in home.copies()}
    groups = []
    for home in sorted(found, key=lambda home: home.label.used):
        files, maps = defaultdict[str, dict[str, int]](dict), dict[str, int]()
        for node in home.nodes.values():
            files[node.step] |= {copy: sizes[copy] for copy in node.copies() if copy in sizes}
            maps[node.step] = len(node.keys.maps)
        if loose := {name: size for name, size in home.files.items() if name not in kept}:
            groups.append(StepFiles(home, "", 0, loose))
        groups += (StepFiles(home, step, maps[step], own) for step, own in files.items())
    return groups


def prune(
    cache: Folder, is_unwanted: Callable[[StepFiles], bool], most_bytes: int | None
) -> tuple[list[StepFiles], int]:
    """Removes the unwanted groups, and then the oldest until the rest fit in `most_bytes`.

    Returns the removed groups, and the bytes freed.
    """
    found = homes.read_homes(cache)
    groups = list_step_files(found)
    users = Counter(name for group in groups for name in group.files)
    size = sum(sum(home.files.values()) for home in found)
    removed = []
    for group in sorted(groups, key=is_unwanted, reverse=True):
        if not is_unwanted(group) and (most_bytes is None or size <= most_bytes):
            break
        removed.append(group)
        users.subtract(group.files.keys())
        size -= sum(bytes for name, bytes in group.files.items() if not users[name])
    touched = [home for home in found if any(group.home is home for group in removed)]
    for home in touched:
        steps = {group.step for group in removed if group.home is home}
        home.nodes = {id: node for id, node in home.nodes.items() if node.step not in steps}
        if home.nodes:
            homes.write_index(cache, home.name, home.nodes)
        else:  # This takes no space, so it works on a full disk.
            homes.delete_index(cache, home)
    freed = homes.sweep(cache, found, (name for group in removed for name in group.files))
    for home in touched:
        homes.remove_if_empty(cache, home)
    return removed, freed
