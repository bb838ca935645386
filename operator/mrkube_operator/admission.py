"""Refuses the jobs that the CRD's schema lets through but that could never run."""

import posixpath
from pathlib import PurePosixPath

from mrkube.model import JobError, Reason, paths
from mrkube.model.arguments import fill_in
from mrkube.model.paths import is_url
from mrkube.model.resource import Object
from mrkube.pods.template import DATA
from mrkube.spec import JobSpec, validate
from mrkube_operator import pods
from mrkube_operator.pods import Blueprint


def admit(job: Object) -> JobSpec:
    spec = validate(job).spec
    outputs = [output.path for output in spec.outputs]
    for path in outputs:
        fill_in(path, spec.args, paths.check_output)
    inputs = [*(path for input in spec.inputs for path in input.paths), *spec.side_inputs.values()]
    for path in (*(fill_in(path, spec.args) for path in inputs + outputs), *spec.include):
        if not is_url(path) and spec.claim_name is None:
            raise JobError(
                Reason.INVALID_JOB,
                f"spec.claimName is required for the path {path}: name a PersistentVolumeClaim "
                "that every pod can use, or give an s3://, gs:// or az:// URL",
            )
    return spec


def check_output(job: Blueprint) -> None:
    """Refuses an output on a pod's emptyDir. Any other path may be one that a webhook mounts."""
    for output in job.spec.outputs:
        if not is_url(path := fill_in(output.path, job.spec.args)):
            _expect_shared(job, path)


def _expect_shared(job: Blueprint, given: str) -> None:
    output = _normalized(given)
    templates = pods.coordinator(job), *(pods.worker(job, pool) for pool in job.spec.pools)
    if any(_is_private(output, template["spec"]) for template in templates):
        raise JobError(
            Reason.INVALID_JOB,
            f"the output {output} is on no volume that the pods share: give a path on the claim, "
            f"whose root is {DATA}, or mount a volume there in each kind of pod",
        )


def _is_private(path: PurePosixPath, pod: Object) -> bool:
    mounts = {
        _normalized(f"/{mount.get('mountPath')}"): mount.get("name")
        for mount in _objects(pod["containers"][0]["volumeMounts"])
    }
    nearest = next((mounts[folder] for folder in (path, *path.parents) if folder in mounts), None)
    return nearest is not None and any(
        volume.get("name") == nearest and "emptyDir" in volume
        for volume in _objects(pod["volumes"])
    )


def _normalized(path: str) -> PurePosixPath:
    # POSIX, unlike Linux, gives two leading slashes a meaning.
    return PurePosixPath(posixpath.normpath("/" + posixpath.join(DATA, path).lstrip("/")))


def _objects(given: object) -> list[Object]:
    """The dicts in a template's list. Malformed items are left for the API server to refuse."""
    return [each for each in given if isinstance(each, dict)] if isinstance(given, list) else []
