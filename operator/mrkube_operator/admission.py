"""Refuses the jobs that the CRD's schema lets through but that could never run."""

from mrkube.model import JobError, Reason
from mrkube.spec import JobSpec, validate
from mrkube_operator.cluster import Object


def admit(job: Object) -> JobSpec:
    spec = validate(job).spec
    if spec.claim_name is None:
        raise JobError(
            Reason.INVALID_JOB,
            "spec.claimName is required in a cluster: name a PersistentVolumeClaim that holds "
            "the input and that every pod can write the output to",
        )
    return spec
