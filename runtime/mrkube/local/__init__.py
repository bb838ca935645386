"""A job on this machine, on a real coordinator and real workers."""

from mrkube.local.cluster import LocalCluster
from mrkube.local.running import run, run_job

__all__ = ["LocalCluster", "run", "run_job"]
