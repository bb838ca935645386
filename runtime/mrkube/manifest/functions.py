"""Gives a manifest that holds Python functions their names, and the files that they come from."""

import operator
import os
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from mrkube.manifest.envelope import Manifest, listed, section
from mrkube.manifest.imports import files_of, is_everywhere, modules_beside
from mrkube.manifest.packing import pack_modules
from mrkube.model import JobError, Reason

_ROLES = "mapper", "combiner", "reducer", "partitioner"


def name_functions(manifest: Manifest) -> None:
    for step in listed(manifest, "steps"):
        mappers = step["mappers"] if isinstance(step.get("mappers"), dict) else {}
        for holder, fields in (step, _ROLES), (mappers, [*mappers]):
            for field in fields:
                if callable(function := holder.get(field)):
                    holder[field] = _reference(manifest, function)


def is_installed(file: str | Path) -> bool:
    """Then `requirements` or the image brings it, with what it needs in turn."""
    return bool({"site-packages", "dist-packages"} & set(Path(file).parts))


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
    if is_everywhere(module_name):
        return f"{module_name}:{name}"
    if not os.path.isfile(file := getattr(module, "__file__", None) or ""):
        message = f"workers cannot import {name}, which comes from no file; move it to a module"
        raise JobError(Reason.INVALID_JOB, message)
    if module_name == "__main__" and not re.fullmatch(r"[\w-]+\.py", Path(file).name):
        message = f"workers cannot import {file}; give it a name such as job.py"
        raise JobError(Reason.INVALID_JOB, message)
    module_name = Path(file).stem if module_name == "__main__" else module_name
    if not is_installed(file):
        _pack(manifest, module_name, Path(file))
    return f"{module_name}:{name}"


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
