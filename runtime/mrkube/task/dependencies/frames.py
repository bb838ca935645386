"""Whose code a stack frame runs, and on whose behalf."""

import re
from types import FrameType

from mrkube.model.job import Job
from mrkube.task.dependencies import hooks
from mrkube.task.dependencies.places import Owner, owner_of
from mrkube.task.dependencies.sources import Sources, is_from_index

Frame = FrameType | None

_IMPORTERS = "<frozen importlib", "<frozen zipimport"
# A variable that these packages look up is one that their caller has named.
_PASS_LOOKUPS_ON = {
    *("os", "collections", "configparser", "posixpath", "string"),
    *("decouple", "environ", "environs", "pydantic_settings"),
}


class OwnCode:
    """Tells the user's own code from a library's, even where both are installed."""

    def __init__(self, job: Job, sources: Sources) -> None:
        functions = (function for node in job.nodes for _, function in node.functions)
        self._packages = {re.split("[.:]", function)[0] for function in functions}
        self._sources = sources

    def runs_in(self, frame: Frame) -> bool:
        if frame is None:
            return False
        if self._sources.is_installed(file := frame.f_code.co_filename):
            package = package_of(frame)
            return package in self._packages or not is_from_index(file, package)
        return owner_of(file) is Owner.USER

    def looks_up_variable(self, frame: Frame) -> bool:
        """Whether the user's own code is behind the lookup of a variable in this frame.

        Libraries look up settings by the dozen, few of which bear on a result.
        """
        while frame and (package_of(frame) in _PASS_LOOKUPS_ON or frame.f_globals is vars(hooks)):
            frame = frame.f_back
        return self.runs_in(frame)


def package_of(frame: Frame) -> str:
    return str(frame.f_globals.get("__name__")).partition(".")[0] if frame else ""


def is_importing(frame: Frame) -> bool:
    return frame is not None and frame.f_code.co_filename.startswith(_IMPORTERS)


def is_for_mrkube(frame: Frame) -> bool:
    caller = caller_of(frame)
    return caller is not None and owner_of(caller.f_code.co_filename) is Owner.MRKUBE


def caller_of(frame: Frame) -> Frame:
    """The innermost frame that is not the standard library's."""
    while frame and owner_of(frame.f_code.co_filename) is Owner.PYTHON:
        frame = frame.f_back
    return frame
