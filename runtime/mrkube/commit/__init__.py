"""Who owns an output, what has safely been done in it, and how a result is published."""

from mrkube.commit.output import Output
from mrkube.commit.ownership import Superseded

__all__ = ["Output", "Superseded"]
