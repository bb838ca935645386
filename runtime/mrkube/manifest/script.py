"""A `.py` file as a job: an MRJob, or functions that make one step. It is never run here."""

import ast
import re
import symtable
import tokenize
from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import Path

from mrkube.manifest.envelope import ROLES, Manifest, Note, manifest_around
from mrkube.manifest.imports import modules_beside
from mrkube.manifest.packing import pack_modules
from mrkube.model import JobError, Reason


def manifest_of_script(path: Path, job_args: Sequence[str], note: Note) -> Manifest:
    try:
        with tokenize.open(path) as file:
            source = file.read()
        symbols = symtable.symtable(source, str(path), "exec").get_symbols()
    except (SyntaxError, ValueError) as error:
        raise JobError(Reason.INVALID_JOB, f"{path} is not valid Python: {error}") from None
    defined = {symbol.get_name() for symbol in symbols if symbol.is_local()}
    if _may_be_mrjob(source, defined):
        from mrkube.manifest.hadoop.mrjob_steps import manifest_of_mrjob

        if manifest := manifest_of_mrjob(path, job_args, note):
            return manifest
    expect_no_job_args(path, job_args)
    module = re.sub(r"[^\w-]", "_", path.stem)
    step = {role: f"{module}:{role}" for role in ROLES if role in defined} | _built_ins(source)
    step = {role: name for role, name in step.items() if name}
    if "reducer" not in defined and re.search(r"^from \S+ import \*", source, re.MULTILINE):
        message = f"{path} imports *, which may hide a reducer; import it, or set `reducer = None`"
        raise JobError(Reason.INVALID_JOB, message)
    functions = [symbol.get_name() for symbol in symbols if symbol.is_namespace()]
    _expect_roles(path, step, [] if "reducer" in defined else functions)
    spec = {"files": {f"{module}.py": _as_utf8(source)}, "steps": [step]}
    manifest = manifest_around(spec, path.stem)
    pack_modules(manifest, modules_beside(path), path.parent)
    return manifest


def expect_no_job_args(path: Path, job_args: Sequence[str]) -> None:
    if job_args:
        message = f"{path} is no MRJob, so it takes nothing after --; set args with --arg"
        raise JobError(Reason.INVALID_JOB, message)


def _may_be_mrjob(source: str, defined: set[str]) -> bool:
    """Only an import can tell for sure, since the base class may come from another module."""
    has_job = re.search(r"^class \w+\s*\(|\.run\(\)", source, re.MULTILINE)
    imports_mrjob = re.search(r"^(from|import) mrjob\b", source, re.MULTILINE)
    return bool(has_job and (imports_mrjob or "mapper" not in defined))


def _built_ins(source: str) -> dict[str, str]:
    """The built-in functions that lines such as `reducer = "sum"` name."""
    step = {}
    for statement in ast.parse(source).body:
        match statement:
            case ast.Assign(
                [ast.Name(role)], ast.Constant(str(name)) | ast.Name("sum" | "min" | "max" as name)
            ) if role in ROLES:
                step[role] = name
            case ast.Assign([ast.Name(role)], ast.Constant(None)) if role in ROLES:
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
