"""Lays out a job's files, and finds the functions that its steps name."""

import importlib
import importlib.util
import inspect
import operator
import sys
from collections.abc import Callable
from difflib import get_close_matches
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from mrkube.model import JobError, Reason
from mrkube.model.job import Job, Step
from mrkube.task.blame import blame

Function = Callable[[Any, Any], Any]

_PARAMETERS = {
    "mapper": "path, record",
    "combiner": "key, values",
    "reducer": "key, values",
    "partitioner": "key, partitions",
}


class Functions(NamedTuple):
    """None where the step has no such function, or names one of mrkube's own."""

    mapper: Function | None
    combiner: Function | None
    reducer: Function | None
    partitioner: Function | None


def lay_files(job: Job, folder: Path) -> None:
    for name, text in job.files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())
    sys.path.insert(0, str(folder))
    importlib.invalidate_caches()


def load_functions(job: Job, folder: Path) -> list[Functions]:
    """Those of all steps, so that a misspelt reducer is found out by the first map."""
    return [
        Functions(*(_load(step, role, folder) for role in Functions._fields)) for step in job.steps
    ]


def _load(step: Step, role: str, folder: Path) -> Function | None:
    reference: str = getattr(step, role) or ""
    module_name, _, name = reference.partition(":")
    if not name:
        return None
    module = _import(module_name, folder, f"the {role} {reference}")
    try:
        function: Function = operator.attrgetter(name)(module)
    except AttributeError:
        close = get_close_matches(name, dir(module), n=1)
        advice = f"; did you mean {close[0]}?" if close else ""
        message = f"the {role} {reference} is missing: {module_name} defines no {name}{advice}"
        raise JobError(Reason.FUNCTION_NOT_FOUND, message) from None
    try:
        inspect.signature(function).bind(None, None)
    except TypeError as error:
        message = f"the {role} {reference} must be a function of ({_PARAMETERS[role]}): {error}"
        raise JobError(Reason.INVALID_JOB, message) from None
    except ValueError:  # a function in C need not tell its signature
        pass
    return function


def _import(name: str, folder: Path, needed_by: str) -> ModuleType:
    try:
        module = importlib.import_module(name)
        own = folder / f"{name}.py"
        if own.is_file() and getattr(module, "__file__", None) != str(own):
            return _import_beside(name, own)
    except ModuleNotFoundError as error:
        if f"{name}.".startswith(f"{error.name}."):
            message = f"{needed_by} is missing: there is no module {name}; add {name}.py to files"
            raise JobError(Reason.FUNCTION_NOT_FOUND, message) from None
        raise blame(error, f"importing {name} failed") from None
    except SyntaxError as error:
        raise JobError(Reason.INVALID_JOB, str(blame(error, f"importing {name} failed"))) from None
    except BaseException as error:
        raise blame(error, f"importing {name} failed") from None
    return module


def _import_beside(name: str, file: Path) -> ModuleType:
    """Imports a job's file, such as select.py, whose name a loaded module has already."""
    alias = f"{name}_of_job"
    if alias not in sys.modules:
        spec = importlib.util.spec_from_file_location(alias, file)
        assert spec and spec.loader
        sys.modules[alias] = importlib.util.module_from_spec(spec)
        try:
            spec.loader.exec_module(sys.modules[alias])
        except BaseException:
            del sys.modules[alias]
            raise
    return sys.modules[alias]
