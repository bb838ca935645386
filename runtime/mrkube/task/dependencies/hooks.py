"""Ties an observer to Python's audit events, its imports, `os.environ` and `os.path`."""

import genericpath
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import wraps
from pathlib import Path
from types import FrameType
from typing import Any

from mrkube.kernel import add_audit_hook

# A handler is given the frame that caused the event, and the event's arguments.
Handler = Callable[..., None]

# Beside Python's own audit events, there are these.
FIND_MODULE = "mrkube.find_module"
GET_VARIABLE = "mrkube.get_variable"
LIST_VARIABLES = "mrkube.list_variables"
CHECK_PATH = "mrkube.check_path"
STAT_PATH = "mrkube.stat_path"
EXPAND_PATH = "mrkube.expand_path"

_handlers: dict[str, Handler] = {}
# Lookups of these variables need no more reports. Code may look one up for each record.
muted_variables: set[str | bytes] = set()


class _Thread(threading.local):
    is_paused = False


_thread = _Thread()


def install(handlers: dict[str, Handler]) -> None:
    """The handlers replace any earlier ones, since an audit hook cannot be removed."""
    if not _handlers:
        add_audit_hook(handlers, _on_event)
        sys.meta_path.insert(0, _Finder())
        os.environ.__class__ = os.environb.__class__ = _Environ
        events = dict.fromkeys(["exists", "isdir", "isfile"], CHECK_PATH)
        for name, event in (events | dict.fromkeys(["getsize", "getmtime"], STAT_PATH)).items():
            # In both modules, since pickle looks for a function where it was defined.
            setattr(genericpath, name, _reporting(event, getattr(os.path, name)))
            setattr(os.path, name, getattr(genericpath, name))
        for name in "exists", "is_dir", "is_file":
            setattr(Path, name, _reporting(CHECK_PATH, getattr(Path, name)))
        for name in "stat", "lstat":
            setattr(Path, name, _reporting(STAT_PATH, getattr(Path, name)))
            _report_stats(name)
        os.path.expanduser = _reporting_paths(os.path.expanduser)
    _handlers.update(handlers)
    muted_variables.clear()


@contextmanager
def paused() -> Iterator[None]:
    was_paused, _thread.is_paused = _thread.is_paused, True
    try:
        yield
    finally:
        _thread.is_paused = was_paused


def _on_event(event: str, arguments: tuple[Any, ...]) -> None:
    if not _thread.is_paused:
        _thread.is_paused = True
        try:
            # Arguments that make no sense must fail in the call itself, with its own message.
            with suppress(TypeError, ValueError, FileNotFoundError):
                _handlers[event](_cause(), *arguments)
        finally:
            _thread.is_paused = False


def _cause() -> FrameType | None:
    frame: FrameType | None = sys._getframe(1)
    while frame and frame.f_globals is globals():
        frame = frame.f_back
    return frame


def _report_stats(name: str) -> None:
    """Libraries ask these sets what `os.stat` can do, and pickle looks for it in its module."""
    stat = _reporting(STAT_PATH, original := getattr(os, name))
    stat.__module__ = "os"
    for functions in os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks:
        if original in functions:
            functions.add(stat)
    setattr(os, name, stat)


def _reporting(event: str, look: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(look)
    def reporting(*given: Any, **options: Any) -> Any:
        _on_event(event, (*given, *options.values())[:1])
        return look(*given, **options)

    return reporting


def _reporting_paths(expand: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(expand)
    def reporting(path: Any) -> Any:
        _on_event(EXPAND_PATH, (expanded := expand(path),))
        return expanded

    return reporting


class _Finder:
    """It finds nothing, but hears of every import, even of one that is about to fail."""

    def find_spec(self, name: str, path: object, target: object = None) -> None:
        _on_event(FIND_MODULE, (name, path))


class _Environ(os._Environ[Any]):
    def __getitem__(self, name: Any) -> Any:
        if name not in muted_variables:
            _on_event(GET_VARIABLE, (name,))
        return super().__getitem__(name)

    def __iter__(self) -> Iterator[Any]:
        _on_event(LIST_VARIABLES, ())
        return super().__iter__()
