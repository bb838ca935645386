"""The job as users write it."""

from mrkube.spec.job import JobSpec, MapReduceJob
from mrkube.spec.validation import validate, validate_json

__all__ = ["JobSpec", "MapReduceJob", "validate", "validate_json"]
