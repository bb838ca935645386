"""The side inputs that a job's workers fetch, and the code that they fetch in the same way."""

from collections.abc import Iterator

from mrkube import spec, storage
from mrkube.model import JobError, Reason
from mrkube.model.arguments import fill_in
from mrkube.model.files import MAX_FILES_BYTES, NO_PATTERNS, included_name, too_large
from mrkube.model.job import Job, SideInput
from mrkube.model.paths import is_url, without_secrets
from mrkube.storage import trees


def find_side_inputs(given: spec.JobSpec, job: Job) -> Iterator[SideInput]:
    for name, path in given.side_inputs.items():
        yield _find(job, name, fill_in(path, given.args), is_code=False)
    for path in given.include:
        yield _find(job, included_name(path), path, is_code=True)


def _find(job: Job, name: str, path: str, is_code: bool) -> SideInput:
    location, path = storage.locate(path, job.root), without_secrets(path)
    what = f"{path}, which include names," if is_code else f"the side input {path}"
    for destination, output in job.destinations.items():
        inner, outer = sorted([f"{location}/", f"{output.location}/"], key=len, reverse=True)
        if inner.startswith(outer):
            message = f"{what} overlaps {destination}; write that elsewhere"
            raise JobError(Reason.INVALID_JOB, message)
    try:
        files = trees.files_in(location, is_code)
    except OSError as error:
        raise JobError(Reason.INPUT_NOT_FOUND, f"{what} cannot be listed: {error}") from None
    if not files:
        start = "" if is_url(path) else f" (relative paths start at {job.root})"
        remedy = "; mrkube submit sends it from your machine" if is_code else ""
        remedy = NO_PATTERNS if "*" in path else remedy
        raise JobError(Reason.INPUT_NOT_FOUND, f"{what} is missing or empty{start}{remedy}")
    if is_code and sum(file.size for file in files) > MAX_FILES_BYTES:
        raise JobError(Reason.INVALID_JOB, too_large(path))
    return SideInput(name, path, location, trees.stamp_of(files), is_code)
