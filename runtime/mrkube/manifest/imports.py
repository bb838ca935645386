"""What Python files import, found without running them."""

import ast
import os
import sys
from collections.abc import Iterator
from pathlib import Path

_CLUTTER = ("__pycache__", ".git")


def modules_beside(module: Path, root: Path | None = None) -> list[Path]:
    """The files that a module imports from its folder or `root`. A package brings its data."""
    found = {module}
    unread = [module]
    while unread:
        for name in {name.partition(".")[0] for name in imported_by(unread.pop().read_bytes())}:
            stem = (root or module.parent) / name
            # Python's own module goes before a mere folder, and after a file or a package.
            is_passed_over = name == "mrkube" or (
                name in sys.stdlib_module_names and not is_module(stem)
            )
            files = set() if is_passed_over else set(files_of(stem)) - found
            found |= files
            unread += [file for file in files if file.suffix == ".py"]
    return sorted(found - {module})


def imported_by(source: str | bytes, package: str = "", as_script: bool = True) -> Iterator[str]:
    """The modules that a source imports, at its top or in its functions.

    In `from a import b`, b may be a module, so `a.b` is among them.
    """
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
            case ast.If() if is_main_guard(node) and not as_script:
                nodes += node.orelse
            case _:
                nodes += ast.iter_child_nodes(node)


def is_main_guard(node: ast.AST) -> bool:
    return isinstance(node, ast.If) and "__main__" in ast.unparse(node.test)


def is_module(stem: Path) -> bool:
    """A file or a regular package, unlike a folder that merely has the name."""
    return (stem / "__init__.py").is_file() or Path(f"{stem}.py").is_file()


def is_in_site_packages(file: str | Path) -> bool:
    return bool({"site-packages", "dist-packages"} & set(Path(file).parts))


def files_of(stem: Path) -> Iterator[Path]:
    """The files of the module or the package at this path, which has no `.py`."""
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
