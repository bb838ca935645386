"""Steps whose functions are programs that read and print lines, as in Hadoop Streaming."""

from mrkube.task.streaming.preparing import prepare
from mrkube.task.streaming.programs import program_roles

__all__ = ["prepare", "program_roles"]
