"""Refuses the jobs that the CRD's schema lets through but that could never run."""

from pathlib import PurePosixPath

from mrkube.model import JobError, Reason
from mrkube.model.job import is_url
from mrkube.spec import JobSpec, validate
from mrkube.spec.arguments import fill_in
from mrkube_operator.cluster import Object
from mrkube_operator.pods import DATA


def admit(job: Object) -> JobSpec:
    spec = validate(job).spec
    for path in (*(path for input in spec.inputs for path in input.paths), spec.output.path):
        if not is_url(fill_in(path, spec.args)) and spec.claim_name is None:
            raise JobError(
                Reason.INVALID_JOB,
                f"spec.claimName is required for the path {path}: name a PersistentVolumeClaim "
                "that every pod can use, or give an s3://, gs:// or az:// URL",
            )
    output = PurePosixPath(fill_in(spec.output.path, spec.args))
    has_own_volumes = spec.pod_template and spec.pod_template.spec.get("volumes")
    if output.is_absolute() and not output.is_relative_to(DATA) and not has_own_volumes:
        raise JobError(
            Reason.INVALID_JOB,
            f"the output {output} is on no volume that the pods share: give a relative path, "
            f"which starts at the claim's root, {DATA}",
        )
    return spec
