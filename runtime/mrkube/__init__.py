"""MapReduce for Kubernetes, in Python."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from mrkube.version import __version__

__all__ = [
    "JobError",
    "__version__",
    "count",
    "counted",
    "counters",
    "read",
    "round",
    "run",
    "submit",
]

if TYPE_CHECKING:
    from mrkube.api import run, submit
    from mrkube.counting import count, counted, counters, round
    from mrkube.local.results import read
    from mrkube.model import JobError

# Every slot imports this package, and must not pay for gRPC or pydantic.
_HOMES = {
    "JobError": "model",
    "count": "counting",
    "counted": "counting",
    "counters": "counting",
    "read": "local.results",
    "round": "counting",
    "run": "api",
    "submit": "api",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'mrkube' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"mrkube.{_HOMES[name]}"), name)
    return globals()[name]
