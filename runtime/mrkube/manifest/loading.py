"""Reads a job from a file, and applies what the command line says on top of it."""

import io
import json
import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mrkube.manifest import yaml
from mrkube.manifest.envelope import Manifest, Note, listed, section
from mrkube.manifest.packing import pack_files, pack_included
from mrkube.manifest.script import expect_no_job_args, manifest_of_script
from mrkube.model import JobError, Reason
from mrkube.model.arguments import fill_in
from mrkube.model.env import plain_env
from mrkube.model.files import MAX_FILES_BYTES
from mrkube.model.messages import Submission
from mrkube.model.resource import KIND

_MAX_JSON = 2 * MAX_FILES_BYTES


@dataclass(frozen=True)
class Overrides:
    inputs: Sequence[str] = ()
    output: str | None = None
    partitions: int | None = None
    files: Sequence[Path] = ()
    overwrite: bool = False
    resume: str | None = None
    cache: str | None = None
    args: Mapping[str, Any] = field(default_factory=dict)
    text_args: Sequence[str] = ()  # the names of those that could only be given as text
    name: str | None = None
    memory: int | None = None
    fields: Mapping[str, Any] = field(default_factory=dict)  # of the spec; None sets nothing
    job_args: Sequence[str] = ()  # an MRJob's own
    format: str | None = None
    output_format: str | None = None
    side_inputs: Mapping[str, str] = field(default_factory=dict)
    requirements: Sequence[str] = ()
    set: Mapping[str, Any] = field(default_factory=dict)  # by a field's path within the spec
    needs_output: bool = True  # A trial has no use for one.


def load(
    path: Path, overrides: Overrides | None = None, note: Note = lambda text: None
) -> Manifest:
    overrides = overrides or Overrides()
    try:
        if path.stat().st_size > MAX_FILES_BYTES:
            message = f"{path} is above the limit of {MAX_FILES_BYTES >> 20} MiB for a job's files"
            raise JobError(Reason.INVALID_JOB, message)
        if path.suffix.lower() != ".py":
            expect_no_job_args(path, overrides.job_args)
            return apply(read_yaml(path), overrides, note)
        manifest = manifest_of_script(path, overrides.job_args, note)
        if not overrides.needs_output:
            section(manifest, "output")["path"] = "out"
            if not overrides.inputs:
                raise JobError(
                    Reason.INVALID_JOB, f"{path} needs input, as in: {path} 'data/*.txt'"
                )
        elif not overrides.inputs or not overrides.output:
            message = f"{path} needs input and an output, as in: {path} 'data/*.txt' -o out"
            raise JobError(Reason.INVALID_JOB, message)
        needed = section(manifest, "input").get("format")
        if needed and overrides.format not in (None, needed):
            message = f"{path} has a mapper_raw, which needs the format {needed}; remove --format"
            raise JobError(Reason.INVALID_JOB, message)
        return apply(manifest, overrides)
    except OSError as error:
        message = f"cannot read {error.filename}: {error.strerror}"
        raise JobError(Reason.INVALID_JOB, message) from None


def submission(manifest: Manifest, root: str = ".") -> Submission:
    root = os.path.abspath(root)
    if root.encode(errors="ignore").decode() != root:
        raise JobError(Reason.INVALID_JOB, f"the folder {root!a} is not valid UTF-8; rename it")
    return Submission(_to_json(manifest), root)


def _to_json(manifest: Manifest) -> str:
    text = io.StringIO()
    try:
        # Piece by piece, since a few lines of YAML aliases can stand for gigabytes.
        for piece in json.JSONEncoder(allow_nan=False, default=_as_text).iterencode(manifest):
            if text.tell() + text.write(piece) > _MAX_JSON:
                raise ValueError(f"it is larger than the limit of {_MAX_JSON >> 20} MiB")
    except (TypeError, ValueError, RecursionError) as error:
        raise JobError(Reason.INVALID_JOB, f"the manifest cannot be used: {error}") from None
    return text.getvalue()


def _as_text(value: object) -> str:
    if not isinstance(value, os.PathLike):
        raise TypeError(
            f"it holds {value!r:.60}, which is not JSON. Only a step's functions may be objects;"
            " give a schema as module:NAME"
        )
    return os.fsdecode(value)


def env_of(manifest: Manifest) -> dict[str, str]:
    spec = manifest.get("spec")
    return plain_env(spec.get("env") if isinstance(spec, dict) else None)


def read_yaml(path: Path) -> Manifest:
    """The manifest as it is written, without the files that it includes."""
    try:
        documents = yaml.load_documents(path.read_bytes())
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        problem = str(error).replace('in "<byte string>", ', "at ")
        raise JobError(Reason.INVALID_JOB, f"{path} is not valid YAML: {problem}") from None
    # A file for kubectl may hold the job's claim and Secret too.
    mappings = [document for document in documents if isinstance(document, dict)]
    jobs = [job for job in mappings if len(mappings) == 1 or job.get("kind") == KIND]
    if len(jobs) != 1:
        raise JobError(Reason.INVALID_JOB, f"{path} must hold one {KIND}, and holds {len(jobs)}")
    return jobs[0]


def apply(manifest: Manifest, overrides: Overrides, note: Note = lambda text: None) -> Manifest:
    if overrides.inputs:
        section(manifest, "input")["paths"] = list(overrides.inputs)
    if overrides.format:
        section(manifest, "input")["format"] = overrides.format
    if overrides.output_format:
        section(manifest, "output")["format"] = overrides.output_format
    if overrides.overwrite:
        for output in section(manifest, "output"), *listed(manifest, "moreOutputs"):
            output["overwrite"] = True
    if overrides.resume:
        section(manifest)["resume"] = overrides.resume
    if overrides.cache is not None:
        section(manifest)["cache"] = overrides.cache
    if overrides.name:
        metadata = manifest.get("metadata")
        manifest["metadata"] = {
            **(metadata if isinstance(metadata, dict) else {}),
            "name": overrides.name,
        }
    for bound in ("requests", "limits") if overrides.memory else ():
        section(manifest, "resources", bound)["memory"] = overrides.memory
    section(manifest).update(
        {k: value for k, value in overrides.fields.items() if value is not None}
    )
    for name in overrides.text_args:
        if isinstance(old := section(manifest, "args").get(name), int | float):
            note(f"--arg makes {name} text, and the job has {json.dumps(old)}; see --arg-json")
    if overrides.args:
        section(manifest, "args").update(overrides.args)
    moved = [] if overrides.output is None else _move_outputs(manifest, overrides.output)
    if overrides.side_inputs:
        section(manifest, "sideInputs").update(overrides.side_inputs)
    if overrides.requirements:
        earlier = section(manifest).get("requirements") or []
        section(manifest)["requirements"] = [*earlier, *overrides.requirements]
    for path, value in overrides.set.items():
        _set(section(manifest), path, value)
    if moved and overrides.needs_output:
        note(f"the further outputs go to {', '.join(str(output['path']) for output in moved)}")
    pack_included(manifest)
    pack_files(manifest, overrides.files)
    if overrides.partitions is not None:
        steps = listed(manifest, "steps")
        # Where no step reduces, validation says why the number would have no effect.
        for step in list(filter(_reduces, steps)) or steps:
            step["partitions"] = overrides.partitions
    return manifest


def _move_outputs(manifest: Manifest, path: str) -> list[dict[str, Any]]:
    """Returns the further outputs. They move too, or a run elsewhere would replace them."""
    main, more = section(manifest, "output"), listed(manifest, "moreOutputs")
    path, args = os.fspath(path), section(manifest).get("args")
    with suppress(JobError):  # The job's own path may lack an argument, now that it is replaced.
        own = fill_in(str(main.get("path")), args if isinstance(args, dict) else {})
        if more and os.path.realpath(path) == os.path.realpath(own):
            return []
    main["path"], stem = path, path.rstrip("/")
    more = [output for output in more if output.get("from")]
    # Beside a root there is no room, and beside NAME=VALUE they would pass for a table's folders.
    if more and re.fullmatch(r"(.*/)?(\.{0,2}|[^/]*=[^/]*)|\w+://[^/]*", stem):
        raise JobError(
            Reason.INVALID_JOB,
            f"the further outputs would go beside {path}; give a folder within it, or move each"
            " output with --set output.path=PATH and --set 'moreOutputs[0].path=PATH'",
        )
    sources = [output.get("from") for output in more]
    for number, (output, source) in enumerate(zip(more, sources, strict=True), 1):
        output["path"] = f"{stem}-{source}" + f"-{number}" * (sources.count(source) > 1)
    return more


def _set(spec: dict[str, Any], path: str, value: Any) -> None:
    """The path is such as `input.encoding`, `steps[0].sortValues` or `steps.clean.partitions`."""
    *parents, last = (int(n) if n.isdecimal() else n for n in re.findall(r"[^.[\]]+", path) or [""])
    try:
        found: Any = spec
        for name in parents:
            if isinstance(found, list) and isinstance(name, str):
                name = [each.get("name") for each in found].index(name)
            found = found[name] if isinstance(name, int) else found.setdefault(name, {})
        found[last] = value
    except (AttributeError, LookupError, TypeError, ValueError):
        message = f"the job has no {path} to set; write it like input.encoding or steps[0].reducer"
        raise JobError(Reason.INVALID_JOB, message) from None


def _reduces(step: dict[str, Any]) -> bool:
    streaming = step.get("streaming")
    return bool((streaming if isinstance(streaming, dict) else step).get("reducer"))
