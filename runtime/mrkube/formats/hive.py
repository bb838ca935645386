"""A row's fields as the folders `name=value/`, which Hive began and other programs read."""

import json
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from datetime import date
from functools import lru_cache
from typing import Any
from urllib.parse import quote, unquote

from mrkube.formats.columns import Row
from mrkube.kernel import brief, plain_form
from mrkube.model import JobError, Reason

NULL = "__HIVE_DEFAULT_PARTITION__"

_INTEGER = re.compile(r"-?[0-9]{1,10}")
_MAX_NAME = 255  # on nearly all file systems
_MAX_PATH = 768  # An object's key has 1,024 bytes, of which the output's own path needs some.
# The types whose text is the same for equal values, and differs for others.
_PARSERS: dict[str, Callable[[str], Any]] = {
    "str": str,
    "int": int,
    "bool": {"true": True, "false": False}.__getitem__,
    "date": date.fromisoformat,
}


def folder_of(row: Row, fields: Sequence[str]) -> str:
    """The row's folder, ending in a slash. A field that the row lacks counts as None."""
    folder = ""
    for field in fields:
        value = plain_form(row.get(field))
        if value is not None and type(value).__name__ not in _PARSERS:
            problem = f"{field!r} has the {type(value).__name__} {brief(value)}"
            raise unfit(problem, "yield a str, an int, a bool, a date or None")
        folder += _segment(field, value)
    if len(folder) > _MAX_PATH:
        problem = f"the folder {brief(folder)} is longer than the limit of {_MAX_PATH} bytes"
        raise unfit(problem, "yield shorter values")
    return folder


@lru_cache(maxsize=1 << 14, typed=True)
def _segment(field: str, value: str | int | date | None) -> str:
    if value == NULL:
        raise unfit(f"{field!r} has the text {NULL}, which stands for None", "yield None")
    try:
        text = NULL if value is None else str(value).lower() if type(value) is bool else str(value)
        segment = f"{field}={quote(text, safe='')}"
    except ValueError as error:  # for a lone surrogate, or an int with thousands of digits
        raise unfit(f"{field!r} has a value without a text ({error})", "replace it") from None
    if segment.endswith("."):  # Azure and SMB would drop it.
        segment = f"{segment[:-1]}%2E"
    if len(segment) > _MAX_NAME:
        raise unfit(
            f"{field!r} has the value {brief(value)}, whose folder's name would be longer than"
            f" the limit of {_MAX_NAME} bytes",
            "yield a shorter one",
        )
    return f"{segment}/"


def texts_in(folder: str) -> dict[str, str]:
    segments = (segment.partition("=") for segment in folder.split("/"))
    return {unquote(name): unquote(text) for name, equals, text in segments if name and equals}


def fields_in(folder: str, types: Mapping[str, str]) -> Row:
    """The reverse of `folder_of`. It raises `ValueError` if the folder does not fit `types`."""
    try:
        return {
            field: None if text == NULL else _PARSERS[types[field]](text)
            for field, text in texts_in(folder).items()
        }
    except KeyError as error:
        raise ValueError(f"{error} is unknown") from None


def guess_numbers(texts: Collection[str]) -> dict[str, int]:
    """Each text's number if all are integers of 32 bits, which is pyarrow's rule, or else none."""
    numbers = {text: int(text) for text in texts if _INTEGER.fullmatch(text)}
    fit = len(numbers) == len(texts) and all(-(2**31) <= n < 2**31 for n in numbers.values())
    return numbers if fit else {}


def encode_fields(fields: Row) -> str:
    """A folder's fields as JSON, in which a piece of a file carries them to its task."""
    return json.dumps(fields, default=lambda day: [day.isoformat()])


def decode_fields(text: str) -> Row:
    return {
        name: date.fromisoformat(*value) if type(value) is list else value
        for name, value in json.loads(text or "{}").items()
    }


def unfit(problem: str, remedy: str) -> JobError:
    return JobError(Reason.UNFIT_OUTPUT, f"the rows do not fit partitionBy: {problem}; {remedy}")
