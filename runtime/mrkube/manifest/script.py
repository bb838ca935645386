"""A `.py` file as a job of one step. It is read here, but only ever run in a slot."""

import ast
import re
import symtable
import tokenize
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from mrkube.model import JobError, Reason
from mrkube.model.job import API_VERSION, KIND

_ROLES = ("mapper", "combiner", "reducer", "partitioner")


def manifest_of_script(path: Path) -> dict[str, Any]:
    try:
        with tokenize.open(path) as file:
            source = file.read()
        symbols = symtable.symtable(source, str(path), "exec").get_symbols()
    except (SyntaxError, ValueError) as error:
        raise JobError(Reason.INVALID_JOB, f"{path} is not valid Python: {error}") from None
    module = re.sub(r"[^\w-]", "_", path.stem)
    defined = {symbol.get_name() for symbol in symbols if symbol.is_local()}
    step = {role: f"{module}:{role}" for role in _ROLES if role in defined} | _built_ins(source)
    step = {role: name for role, name in step.items() if name}
    if "reducer" not in defined and re.search(r"^from \S+ import \*", source, re.MULTILINE):
        message = f"{path} imports *, which may hide a reducer; import it, or set `reducer = None`"
        raise JobError(Reason.INVALID_JOB, message)
    functions = [symbol.get_name() for symbol in symbols if symbol.is_namespace()]
    _expect_roles(path, step, [] if "reducer" in defined else functions)
    name = re.sub("[^a-z0-9]+", "-", path.stem.lower())[:63].strip("-") or "job"
    return {
        "apiVersion": API_VERSION,
        "kind": KIND,
        "metadata": {"name": name},
        "spec": {"files": {f"{module}.py": _as_utf8(source)}, "steps": [step]},
    }


def _built_ins(source: str) -> dict[str, str]:
    """From lines such as `reducer = "sum"`."""
    step = {}
    for statement in ast.parse(source).body:
        match statement:
            case ast.Assign(
                [ast.Name(role)], ast.Constant(str(name)) | ast.Name("sum" | "min" | "max" as name)
            ) if role in _ROLES:
                step[role] = name
            case ast.Assign([ast.Name(role)], ast.Constant(None)) if role in _ROLES:
                step[role] = ""
    return step


def _expect_roles(path: Path, step: dict[str, str], others: list[str]) -> None:
    if "mapper" not in step:
        message = (
            f"{path} has no mapper; define `def mapper(path, record)`, and yield pairs from it"
        )
        raise JobError(Reason.FUNCTION_NOT_FOUND, message)
    # A step needs no reducer, so a misspelt one would give a wrong result in silence.
    if close := get_close_matches("reducer", others, 1, cutoff=0.8):
        message = f"{path} has {close[0]} but no reducer; rename it, or set `reducer = None`"
        raise JobError(Reason.FUNCTION_NOT_FOUND, message)


def _as_utf8(source: str) -> str:
    """The job's copy is saved as UTF-8, whatever the file declared."""
    return re.sub(r"\A((?:(?:#.*)?\n)?#.*?coding[:=][ \t]*)[-\w.]+", r"\1utf-8", source)
