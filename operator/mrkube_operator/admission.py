"""Refuses the jobs that the CRD's schema lets through but that could never run."""

from mrkube.model import JobError, Reason
from mrkube.model.job import is_url
from mrkube.spec import JobSpec, validate
from mrkube.spec.arguments import fill_in
from mrkube_operator.cluster import Object


def admit(job: Object) -> JobSpec:
    spec = validate(job).spec
    for path in (*(path for input in spec.inputs for path in input.paths), spec.output.path):
        if not is_url(fill_in(path, spec.args)) and spec.claim_name is None:
            raise JobError(
                Reason.INVALID_JOB,
                f"spec.claimName is required for the path {path}: name a PersistentVolumeClaim "
                "that every pod can use, or give an s3://, gs:// or az:// URL",
            )
    return spec
