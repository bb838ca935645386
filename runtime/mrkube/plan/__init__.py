"""From a manifest to a job, and from its input to splits."""

from mrkube.plan.plan import prepare

__all__ = ["prepare"]
