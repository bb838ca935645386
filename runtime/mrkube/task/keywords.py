"""The arguments that a function could take, found without importing its module."""

import ast
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path


def possible_keywords(reference: str) -> set[str] | None:
    """All keyword-only parameters in the module, since a decorator there may add its own.

    None if the module does not define the function itself, or has no source to read.
    """
    module, _, name = reference.partition(":")
    try:
        tree = ast.parse(Path(_file_of(module)).read_bytes())
    except (OSError, SyntaxError, ValueError):
        return None
    if not any(isinstance(each, ast.FunctionDef) and each.name == name for each in tree.body):
        return None
    signatures = (node for node in ast.walk(tree) if isinstance(node, ast.arguments))
    return {keyword.arg for signature in signatures for keyword in signature.kwonlyargs}


def _file_of(module: str) -> str:
    """Empty if there is none. `importlib.util.find_spec` would import the module's packages."""
    top, *inner = module.split(".")
    spec: ModuleSpec | None = PathFinder.find_spec(top)
    for name in inner:
        spec = spec and PathFinder.find_spec(name, list(spec.submodule_search_locations or ()))
    return (spec and spec.origin) or ""
