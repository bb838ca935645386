"""`mrkube.run` and `mrkube.submit`, which do from Python what their commands do."""

import json
import os
import traceback
import warnings
from collections.abc import Mapping, Sequence
from copy import deepcopy
from pathlib import Path
from typing import Any, TypedDict, Unpack

from mrkube import manifest
from mrkube.local.running import run_job
from mrkube.local.trial import print_pairs, trial_of
from mrkube.model import JobError, Reason, quantity

StrPath = str | os.PathLike[str]


class Options(TypedDict, total=False):
    """Each overrides the job's setting, as the command-line option of the same name does."""

    inputs: StrPath | Sequence[StrPath]
    output: StrPath
    format: str
    output_format: str
    partitions: int
    args: Mapping[str, Any]
    files: StrPath | Sequence[StrPath]
    overwrite: bool
    resume: str
    cache: StrPath
    side_inputs: Mapping[str, StrPath]
    requirements: Sequence[str]
    set: Mapping[str, Any]  # by the field's path, such as "input.encoding"
    job_args: Sequence[str]  # an MRJob's own


def run(
    job: manifest.Manifest | StrPath,
    *,
    workers: int | None = None,
    memory: int | str | None = None,
    sequential: bool = False,
    limit: int | None = None,
    until: str | None = None,
    profile: bool = False,
    **options: Unpack[Options],
) -> dict[str, Any]:
    """Runs a job on this machine, and returns its report. If it fails, this raises `JobError`.

    The job is a manifest, its path, or a `.py` file's. `memory` is each worker's. With `limit` or
    `until` it is a trial, which prints its pairs. `profile` makes the report's lines more exact.
    """
    if sequential and (workers or memory):
        raise JobError(Reason.INVALID_JOB, "workers and memory have no effect with sequential")
    for name, count in ("workers", workers), ("limit", limit):
        if count is not None and not (isinstance(count, int) and count >= 1):
            raise JobError(Reason.INVALID_JOB, f"{name} must be 1 or more, not {count!r}")
    size = _bytes(memory)
    with trial_of(limit, until and str(until)) as trial:
        given = _load(job, options, needs_output=not trial)
        if sequential:
            from mrkube.local.sequential import run_in_child

            status = run_in_child(given, trial, profile)
        else:
            status = run_job(
                given, workers, size, lambda status: None, trial=trial, profiles=profile
            )
        status.raise_if_failed()
        if trial:
            print_pairs(trial, print)
    report: dict[str, Any] = json.loads(status.report)
    return report


def submit(
    job: manifest.Manifest | StrPath,
    *,
    name: str | None = None,
    workers: int | None = None,
    memory: int | str | None = None,
    claim: str | None = None,
    image: str | None = None,
    wait: bool = False,
    dry_run: bool = False,
    replace: bool = False,
    namespace: str | None = None,
    context: str | None = None,
    kubeconfig: StrPath | None = None,
    coordinator: str | None = None,
    credentials: StrPath | None = None,
    **options: Unpack[Options],
) -> str:
    """Starts a job in a cluster, and returns its name or id; with `dry_run`, its YAML instead.

    With `wait`, it returns once the job has succeeded, and raises `JobError` if that fails.
    """
    from mrkube.cli.cluster import Cluster, follow, tell_why_pending
    from mrkube.cli.options import CREDENTIALS, CREDENTIALS_VARIABLE
    from mrkube.cli.submitting import prepare

    keys = Path(credentials or os.environ.get(CREDENTIALS_VARIABLE) or CREDENTIALS)
    cluster = Cluster(
        coordinator, keys, Path(kubeconfig) if kubeconfig else None, context, namespace
    )
    cluster.expect_pods_for(workers, memory, claim, image)
    fields = {"workers": workers, "claimName": claim, "image": image}
    given = _load(job, options, name=name, memory=_bytes(memory), fields=fields)
    cluster = prepare(given, cluster, None if isinstance(job, dict) else Path(job), warnings.warn)
    if dry_run:
        return manifest.dump(given)
    jobs = cluster.connect()
    submitted = jobs.submit(given, replace)
    tell_why_pending(jobs, submitted, warnings.warn)
    if wait:
        follow(jobs, submitted, lambda status: None).raise_if_failed()
    return submitted


def _load(job: manifest.Manifest | StrPath, options: Options, **more: Any) -> manifest.Manifest:
    _expect_no_worker()
    for name in sorted(options.keys() - Options.__optional_keys__):
        raise TypeError(f"unexpected keyword argument {name!r}")
    more |= {name: value for name, value in options.items() if value is not None}
    if "inputs" in more:
        more["inputs"] = _paths(more["inputs"])
        if not more["inputs"]:
            raise JobError(Reason.INPUT_NOT_FOUND, "inputs is empty")
    more["files"] = [Path(path) for path in _paths(more.get("files", ()))]
    overrides = manifest.Overrides(**more)
    if isinstance(job, dict):
        given = manifest.apply(deepcopy(job), overrides, warnings.warn)
        manifest.name_functions(given)
    else:
        given = manifest.load(Path(job), overrides, warnings.warn)
    plain: manifest.Manifest = json.loads(manifest.submission(given).manifest)  # with paths as text
    return plain


def _paths(given: StrPath | Sequence[StrPath]) -> list[str]:
    paths = [given] if isinstance(given, str | os.PathLike) else given
    return [os.fspath(path) for path in paths]


def _bytes(memory: int | str | None) -> int | None:
    try:
        return None if memory is None else quantity.memory(memory)
    except ValueError as error:
        raise JobError(Reason.INVALID_JOB, f"memory: {error}") from None


def _expect_no_worker() -> None:
    """A script that starts a job when it is imported would do so in each of that job's workers."""
    modules = (frame.f_globals.get("__name__") for frame, _ in traceback.walk_stack(None))
    if "mrkube.task.functions" in modules:
        raise JobError(
            Reason.INVALID_JOB,
            "the job's module starts a job when a worker imports it; put that call under"
            ' `if __name__ == "__main__":`',
        )
