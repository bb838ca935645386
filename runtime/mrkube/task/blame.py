"""Turns an exception in user code into a message about the user's code, and nothing of ours."""

import os
import re
from traceback import TracebackException

import mrkube
from mrkube.kernel import CorruptData, PairError, brief
from mrkube.model import JobError, Reason
from mrkube.task.transient import is_transient

_OUR_FILES = (os.path.join(mrkube.__path__[0], ""), "<frozen ")
_MAX_TRACEBACK = 6000
_MAX_RECORD = 20_000
_VALUES_AS_LIST = re.compile(r"TypeError: .*_native\.Values'.*(len|subscriptable)")
_LINE_AS_ROW = re.compile(r"string indices must be integers|'str' object has no attribute 'get'")
_TABLE_LINE = re.compile(r"(?i)\.(csv|tsv|jsonl?|ndjson)(\.\w+)?, line \d+ \(['\"]")
_PROCESS = os.getpid()


def blame(error: BaseException, culprit: str, record: str = "") -> JobError:
    """`culprit` is such as "the mapper failed on a.txt, line 3", and `record` all of that line."""
    end_if_forked(error)
    if isinstance(error, KeyboardInterrupt):
        raise error
    if isinstance(error, JobError):  # a function that ran further in has been blamed already
        return error
    if isinstance(error, CorruptData):
        return JobError(Reason.INTERNAL, f"{culprit}: fetched pairs are damaged: {error}")
    record = record and f"\nThe whole record: {record}"
    if isinstance(error, PairError):
        return JobError(Reason.USER_ERROR, f"{culprit}: {error}{record}")
    reason = Reason.OUT_OF_MEMORY if isinstance(error, MemoryError) else Reason.USER_ERROR
    message = f"{culprit}: {summary(error)}\n{_traceback(error)}".rstrip() + record
    return JobError(reason, message + _remedy(culprit, error), is_transient(error))


def _remedy(culprit: str, error: BaseException) -> str:
    """For the usual mistakes of which Python's own message does not tell the cause."""
    said = summary(error)
    if _VALUES_AS_LIST.search(said):
        return "\nThe values are an iterator. To count or index them, make a list of them first."
    if _LINE_AS_ROW.search(said) and (table := _TABLE_LINE.search(culprit)):
        format = "csv" if table[1].lower().endswith("sv") else "jsonl"
        return f"\nA record is a line of text. To get a dict, set input.format to {format}."
    return ""


def in_full(record: object) -> str:
    """The record's repr, up to a limit. It is empty if `brief` already shows all of it."""
    half = _MAX_RECORD // 2
    if isinstance(record, str | bytes) and len(record) > _MAX_RECORD:
        return f"{record[:half]!r}...{record[-half:]!r}"
    try:
        text = repr(record)
    except Exception:  # Python refuses an integer of thousands of digits, and very deep nesting.
        return ""
    if len(text) > _MAX_RECORD:
        return f"{text[:half]}...{text[-half:]}"
    return "" if text == brief(record) else text


def end_if_forked(error: BaseException) -> None:
    """A child that user code forked must not unwind through us, removing its parent's part."""
    if os.getpid() != _PROCESS:
        status = error.code or 0 if isinstance(error, SystemExit) else 1
        os._exit(status if isinstance(status, int) else 1)


def summary(error: BaseException) -> str:
    text = str(error).partition("\n")[0][:300]
    return f"{type(error).__name__}: {text}" if text else type(error).__name__


def is_ours(file: str) -> bool:
    return file.startswith(_OUR_FILES) or file.endswith((".pxi", "importlib/__init__.py"))


def _traceback(error: BaseException) -> str:
    report = TracebackException.from_exception(error)
    _hide_our_frames(report)
    if not report.stack and not isinstance(error, SyntaxError):
        return ""
    return "".join(line[:1000] for line in report.format())[-_MAX_TRACEBACK:]


def _hide_our_frames(report: TracebackException) -> None:
    report.stack[:] = [frame for frame in report.stack if not is_ours(frame.filename)]
    for inner in (report.__cause__, report.__context__, *(report.exceptions or ())):
        if inner:
            _hide_our_frames(inner)
