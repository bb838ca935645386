"""The modules beside a script that it needs, whether it imports them at once or in a method."""

import ast
from collections.abc import Iterator
from pathlib import Path

from mrkube.manifest.hadoop.shipping import files_in


def modules_beside(script: Path) -> list[Path]:
    """A package comes whole, with its data."""
    found = {script}
    unread = [script]
    while unread:
        for name in _imported(unread.pop()):
            files = set(_files_of(script.parent / name)) - found
            found |= files
            unread += [file for file in files if file.suffix == ".py"]
    return sorted(found - {script})


def _imported(module: Path) -> Iterator[str]:
    try:
        tree = ast.parse(module.read_bytes())
    except (SyntaxError, ValueError):  # then no task can import it either
        return
    for node in ast.walk(tree):
        match node:
            case ast.Import(aliases):
                yield from (alias.name.partition(".")[0] for alias in aliases)
            case ast.ImportFrom(str(name), level=0):
                yield name.partition(".")[0]


def _files_of(stem: Path) -> Iterator[Path]:
    if (stem / "__init__.py").is_file():
        yield from files_in(stem)
    elif (module := stem.with_suffix(".py")).is_file():
        yield module
    else:  # a namespace package, or a folder of data that happens to have the name
        yield from (file for file in files_in(stem) if file.suffix == ".py")
