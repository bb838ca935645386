"""From the user's manifest to the job that the runtime runs."""

import hashlib
import re

import msgspec

from mrkube import __version__, spec, storage
from mrkube.model.job import Input, Job, Limits, Output, Step


def compile_job(manifest: spec.MapReduceJob, job_id: str, root: str) -> Job:
    given = manifest.spec
    location = storage.files_at(given.output.path).locate(given.output.path, root)
    return Job(
        id=job_id,
        name=manifest.metadata.name,
        fingerprint=_fingerprint(given),
        inputs=(msgspec.convert(given.input, Input, from_attributes=True),),
        steps=msgspec.convert(given.steps, tuple[Step, ...], from_attributes=True),
        output=msgspec.convert({**dict(given.output), "location": location}, Output),
        limits=msgspec.convert(given.tasks, Limits, from_attributes=True),
        files=given.files,
        env=_plain_env(given),
    )


def _fingerprint(given: spec.JobSpec) -> str:
    """Finished work is resumed only by a job for which this, and the input, are the same."""
    work = given.model_dump(include={"input", "files", "steps", "image"})
    work["output"] = given.output.model_dump(exclude={"path", "overwrite"})
    return hashlib.sha256(msgspec.json.encode([__version__, work], order="sorted")).hexdigest()


def _plain_env(given: spec.JobSpec) -> dict[str, str]:
    """As the kubelet reads it: `$(NAME)` is an earlier variable, and `$$` is `$`."""
    env: dict[str, str] = {}
    for variable in given.env:
        if variable.value_from is None:
            env[variable.name] = re.sub(
                r"\$\$|\$\(([^)]*)\)",
                lambda found: env.get(found[1], found[0]) if found[1] is not None else "$",
                variable.value or "",
            )
    return env
