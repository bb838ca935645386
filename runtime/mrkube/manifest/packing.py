"""Puts files of this machine into a manifest, so that the job has them wherever it runs."""

import base64
import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from mrkube.manifest.envelope import Manifest, section
from mrkube.model import JobError, Reason
from mrkube.model.files import (
    MAX_FILES_BYTES,
    NO_PATTERNS,
    included_name,
    is_clutter,
    texts_and_binaries,
    too_large,
)
from mrkube.model.paths import is_url
from mrkube.storage import trees


def pack_included(manifest: Manifest) -> None:
    """URLs stay for the workers to read, and whatever is wrong stays for validation to explain."""
    spec = section(manifest)
    if not isinstance(paths := spec.get("include"), list):
        return
    left = []
    for path in (os.fspath(p) if isinstance(p, os.PathLike) else p for p in paths):
        if isinstance(path, str) and _can_pack(manifest, path):
            _pack(manifest, _tree(path, included_name(path)))
        else:
            left.append(path)
    spec["include"] = left
    if not left:
        del spec["include"]


def pack_files(manifest: Manifest, paths: Iterable[Path]) -> None:
    """A folder comes as with `include`. A file keeps its path, if that stays within the folder."""
    names: dict[str, Path] = {}
    for path in paths:
        if path.is_dir():
            name = included_name(os.path.abspath(path))
        else:
            name = path.name if path.is_absolute() or ".." in path.parts else path.as_posix()
        if (other := names.setdefault(name, path)).resolve() != path.resolve():
            message = f"{other} and {path} would both be called {name} in the working folder"
            raise JobError(Reason.INVALID_JOB, message)
        _pack(manifest, _tree(str(path), name))


def pack_modules(manifest: Manifest, files: Iterable[Path], root: Path) -> None:
    """`root` is the folder from which they are imported."""
    names = {file.relative_to(root).as_posix(): file for file in files}
    _pack(
        manifest, {n: file for n, file in names.items() if not any(map(is_clutter, n.split("/")))}
    )


def _can_pack(manifest: Manifest, path: str) -> bool:
    fields = (section(manifest).get(field) for field in ("files", "binaryFiles", "sideInputs"))
    names = (str(name) for field in fields if isinstance(field, dict) for name in field)
    taken = {"", ".", "..", *(name.partition("/")[0] for name in names)}
    return not is_url(path) and "\0" not in path and included_name(path) not in taken


def _tree(path: str, name: str) -> dict[str, Path]:
    try:
        files = trees.files_in(os.path.realpath(path), is_code=True)
    except OSError as error:
        raise _unreadable(error) from None
    if not files:
        problem = "has no files" if os.path.isdir(path) else f"is not in {os.getcwd()}"
        problem += NO_PATTERNS * ("*" in path)
        raise JobError(Reason.INVALID_JOB, f"{path}, which the job is to bring along, {problem}")
    return {f"{name}/{file.path}".rstrip("/"): Path(file.location) for file in files}


def _pack(manifest: Manifest, files: Mapping[str, Path]) -> None:
    contents, size = {}, 0
    try:
        for name, file in files.items():
            if (size := size + file.stat().st_size) > MAX_FILES_BYTES:
                raise JobError(Reason.INVALID_JOB, too_large(name))
            if name.encode(errors="ignore").decode() != name:
                message = f"the name {name!a} is not valid UTF-8; rename the file"
                raise JobError(Reason.INVALID_JOB, message)
            contents[name] = file.read_bytes()
    except OSError as error:
        raise _unreadable(error) from None
    texts, binaries = texts_and_binaries(contents)
    encoded = {name: base64.b64encode(content).decode() for name, content in binaries.items()}
    for field, packed in ("files", texts), ("binaryFiles", encoded):
        if packed:
            section(manifest, field).update(packed)


def _unreadable(error: OSError) -> JobError:
    return JobError(Reason.INVALID_JOB, f"cannot read {error.filename}: {error.strerror}")
