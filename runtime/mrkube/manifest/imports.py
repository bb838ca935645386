"""What Python files import, found without running them."""

import ast
import os
import sys
from collections.abc import Iterator
from pathlib import Path

_CLUTTER = ("__pycache__", ".git")


def modules_beside(module: Path, root: Path | None = None) -> list[Path]:
    """Those in its own folder, or in `root`, that it needs. A package comes with its data."""
    found = {module}
    unread = [module]
    while unread:
        for name in {name.partition(".")[0] for name in imported_by(unread.pop().read_bytes())}:
            files = set(files_of((root or module.parent) / name)) - found
            found |= files
            unread += [file for file in files if file.suffix == ".py"]
    return sorted(found - {module})


def imported_by(source: str | bytes, package: str = "") -> Iterator[str]:
    """At once, or in a function. In `from a import b`, b may be a module, so `a.b` is given too."""
    try:
        nodes: list[ast.AST] = [ast.parse(source)]
    except (SyntaxError, ValueError):  # Then no task can import it either.
        return
    for node in nodes:
        match node:
            case ast.Import(aliases):
                yield from (alias.name for alias in aliases)
            case ast.ImportFrom(name, aliases, level) if package or not level:
                start = package.rsplit(".", level - 1)[0] if level else None
                yield (module := ".".join(filter(None, [start, name])))
                yield from (f"{module}.{alias.name}" for alias in aliases)
            case ast.If(ast.Name("TYPE_CHECKING") | ast.Attribute(_, "TYPE_CHECKING")):
                nodes += node.orelse
            case _:
                nodes += ast.iter_child_nodes(node)


def is_everywhere(module: str) -> bool:
    return (top := module.partition(".")[0]) == "mrkube" or top in sys.stdlib_module_names


def files_of(stem: Path) -> Iterator[Path]:
    """Those of the module or the package that this path, without `.py`, stands for."""
    if (stem / "__init__.py").is_file():
        yield from files_in(stem)
    elif (module := Path(f"{stem}.py")).is_file():
        yield module
    else:  # It is a namespace package, or a folder of data that happens to have the name.
        yield from (file for file in files_in(stem) if file.suffix == ".py")


def files_in(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder, followlinks=True):
        folders[:] = sorted(name for name in folders if name not in _CLUTTER)
        yield from filter(Path.is_file, (Path(parent, name) for name in sorted(names)))
