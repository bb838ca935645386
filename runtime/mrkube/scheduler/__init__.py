"""The coordinator's decisions, as a pure state machine."""

from mrkube.scheduler.scheduler import Scheduler

__all__ = ["Scheduler"]
