"""Gives a manifest that holds Python functions their names, and the files that they come from."""

import ast
import operator
import os
import re
import symtable
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from importlib.util import decode_source
from pathlib import Path
from typing import Any

from mrkube.manifest.envelope import ROLES, Manifest, listed, section
from mrkube.manifest.imports import files_of, is_in_site_packages, is_main_guard, modules_beside
from mrkube.manifest.packing import pack_modules
from mrkube.model import JobError, Reason

_STANDARD_LIBRARY = os.path.join(os.path.dirname(os.__file__), "")


def name_functions(manifest: Manifest) -> None:
    for step in listed(manifest, "steps"):
        mappers = step["mappers"] if isinstance(step.get("mappers"), dict) else {}
        for holder, fields in (step, ROLES), (mappers, [*mappers]):
            for field in fields:
                if callable(function := holder.get(field)):
                    holder[field] = _reference(manifest, function)


def _reference(manifest: Manifest, function: Callable[..., Any]) -> str:
    if function in (sum, min, max):
        return function.__name__
    module = sys.modules.get(getattr(function, "__module__", ""))
    name, found = getattr(function, "__qualname__", ""), None
    with suppress(AttributeError):
        found = operator.attrgetter(name)(module)
    if not module or found != function:
        raise JobError(
            Reason.INVALID_JOB,
            f"workers cannot import {name or function!r}; define it with def at the top level of a"
            " file, and give it values through args",
        )
    module_name = module.__spec__.name if module.__spec__ else module.__name__
    file = getattr(module, "__file__", None) or ""
    # Python, the image or `requirements` has to bring these.
    is_pythons = module_name in sys.builtin_module_names or file.startswith(_STANDARD_LIBRARY)
    if is_pythons or is_in_site_packages(file):
        return f"{module_name}:{name}"
    if not os.path.isfile(file):
        message = f"workers cannot import {name}, which comes from no file; move it to a module"
        raise JobError(Reason.INVALID_JOB, message)
    if module_name == "__main__" and not re.fullmatch(r"[\w-]+\.py", Path(file).name):
        message = f"workers cannot import {file}; give it a name such as job.py"
        raise JobError(Reason.INVALID_JOB, message)
    if module.__name__ == "__main__":
        _expect_same_globals(Path(file), name)
    module_name = Path(file).stem if module_name == "__main__" else module_name
    _pack(manifest, module_name, Path(file))
    return f"{module_name}:{name}"


def _expect_same_globals(script: Path, function: str) -> None:
    """A worker imports the script with no arguments, and passes over what only a script runs."""
    tree = ast.parse(source := decode_source(script.read_bytes()))
    varying = {
        node.id
        for statement in tree.body
        if is_main_guard(statement) or _reads_command_line(statement)
        for node in ast.walk(statement)
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)
    }
    varying.update(n for node in ast.walk(tree) if isinstance(node, ast.Global) for n in node.names)
    scopes = symtable.symtable(source, str(script), "exec").get_children()
    used, assigned = [function.partition(".")[0]], set()
    for name in used:
        symbols = [s for scope in scopes if scope.get_name() == name for s in _globals_in(scope)]
        assigned |= {symbol.get_name() for symbol in symbols if symbol.is_assigned()}
        used += {symbol.get_name() for symbol in symbols} - set(used)
    for name in sorted(varying.intersection(used) - assigned):
        raise JobError(
            Reason.INVALID_JOB,
            f"{function} uses the global {name}, which would have another value in a worker; give"
            " it in args, to a keyword-only parameter",
        )


def _reads_command_line(statement: ast.stmt) -> bool:
    is_definition = isinstance(statement, ast.FunctionDef | ast.ClassDef)
    return not is_definition and bool(re.search(r"\bargv\b|parse_\w*args", ast.unparse(statement)))


def _globals_in(scope: symtable.SymbolTable) -> Iterator[symtable.Symbol]:
    yield from (symbol for symbol in scope.get_symbols() if symbol.is_global())
    for inner in scope.get_children():
        yield from _globals_in(inner)


def _pack(manifest: Manifest, module: str, file: Path) -> None:
    root = file.parents[module.count(".") + (file.stem == "__init__")]
    own = list(files_of(root / module.partition(".")[0]))
    needed = (other for each in own if each.suffix == ".py" for other in modules_beside(each, root))
    files = {*own, *needed}
    given = dict(section(manifest, "files"))
    pack_modules(manifest, files, root)
    for name, text in given.items():
        if section(manifest, "files")[name] != text:
            message = f"{root / name} is needed for {module}, but the job has another {name}"
            raise JobError(Reason.INVALID_JOB, message)
