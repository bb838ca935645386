"""Finds a module that a job needs, and that is on this machine but would not reach a cluster."""

import os
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from mrkube.manifest.imports import imported_by, is_in_site_packages, is_module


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
    # The code may add a folder that is no package to the import path.
    tops = {f"{name.partition('/')[0]}/" for name in files if "/" in name}
    roots = ["", *sorted(top for top in tops if f"{top}__init__.py" not in files)]
    for module in needed:
        stem, parent = module.replace(".", "/"), module.rpartition(".")[0]
        wanted = [parent] if parent else []
        names = [f"{at}{stem}{end}" for at in roots for end in ("/__init__.py", ".py")]
        if sent := next((name for name in names if name in files), None):
            package = module if sent.endswith("/__init__.py") else parent
            wanted += imported_by(files[sent], package, as_script=False)
        else:
            yield from _here(module, folders)
        needed += (name for name in dict.fromkeys(wanted) if name not in needed)


def _here(module: str, folders: Sequence[Path]) -> Iterator[Unsent]:
    top, *inner = module.split(".")
    if top == "mrkube" or top in sys.stdlib_module_names:
        return
    stems = [each / top for folder in folders for each in (folder, folder / "src")]
    if (home := _home_on_path(top)) and not is_in_site_packages(home):
        stems.append(home)
    for stem in stems:
        if is_module(stem.joinpath(*inner)):
            yield Unsent(module, os.path.relpath(stem if stem.is_dir() else f"{stem}.py"))
            return


def _home_on_path(top: str) -> Path | None:
    """The module's path, without `.py`. Finding a top-level module runs none of its code."""
    spec = getattr(sys.modules[top], "__spec__", None) if top in sys.modules else find_spec(top)
    places = spec and (spec.submodule_search_locations or [spec.origin or ""])
    return Path(next(iter(places)).removesuffix(".py")) if places else None
