"""Finds a module that a job needs, and that is on this machine but would not reach a cluster."""

import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from mrkube.manifest.functions import is_installed
from mrkube.manifest.imports import files_of, imported_by, is_everywhere


class Unsent(NamedTuple):
    module: str
    path: str  # of its package, or of its file

    def __str__(self) -> str:
        return (
            f"the job needs the module {self.module}, which is on this machine but would not be"
            f" sent; add {self.path} to include (or give --file {self.path})"
        )


def find_unsent(
    modules: Iterable[str], files: Mapping[str, str], folders: Sequence[Path]
) -> Iterator[Unsent]:
    """`files` are those that the job sends, and `folders` those where its project may be."""
    needed = list(dict.fromkeys(modules))
    for module in needed:
        stem, parent = module.replace(".", "/"), module.rpartition(".")[0]
        wanted = [parent] if parent else []
        if f"{stem}/__init__.py" in files:
            wanted += imported_by(files[f"{stem}/__init__.py"], module)
        elif f"{stem}.py" in files:
            wanted += imported_by(files[f"{stem}.py"], parent)
        elif not any(name.startswith(f"{stem}/") for name in files):
            yield from _here(module, folders)
        needed += (name for name in dict.fromkeys(wanted) if name not in needed)


def may_install(requirements: Iterable[str], module: str) -> bool:
    """A path, a URL or a file of further requirements may bring any module."""
    top = module.partition(".")[0].lower()
    return any(
        top in re.sub(r"[-.]", "_", line.lower()) or re.search(r"^\s*[.-]|/|\.whl|\.tar", line)
        for line in requirements
    )


def _here(module: str, folders: Sequence[Path]) -> Iterator[Unsent]:
    top, *inner = module.split(".")
    if is_everywhere(top):
        return
    stems = [each / top for folder in folders for each in (folder, folder / "src")]
    if (home := _home_on_path(top)) and is_installed(home):
        # A mere folder of that name does not hide an installed package, but its source may be here.
        stems = [s for s in stems if (s / "__init__.py").exists() or s.with_suffix(".py").exists()]
    elif home:
        stems.append(home)
    for stem in stems:
        if any(files_of(stem.joinpath(*inner))):
            yield Unsent(module, os.path.relpath(stem if stem.is_dir() else f"{stem}.py"))
            return


def _home_on_path(top: str) -> Path | None:
    """Without `.py`. Finding a top-level module runs none of it."""
    spec = getattr(sys.modules[top], "__spec__", None) if top in sys.modules else find_spec(top)
    places = spec and (spec.submodule_search_locations or [spec.origin or ""])
    return Path(next(iter(places)).removesuffix(".py")) if places else None
