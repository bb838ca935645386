"""From a manifest to a job, and from its input to splits."""

from mrkube.plan.job import compile_job
from mrkube.plan.plan import make_plan

__all__ = ["compile_job", "make_plan"]
