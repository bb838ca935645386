"""A job's `args` in its paths."""

import json
import re
from collections.abc import Callable, Mapping
from typing import Any

from mrkube.model.errors import JobError, Reason
from mrkube.model.paths import check_input, without_secrets

_REFERENCE = re.compile(r"\$\{([^}]*)\}")


def names_in(path: str) -> list[str]:
    return _REFERENCE.findall(path)


def fill_in(path: str, args: Mapping[str, Any], check: Callable[[str], str] = check_input) -> str:
    """In one pass, so that a `${` in an argument stays text."""

    def text_of(reference: re.Match[str]) -> str:
        value = args.get(reference[1])
        if value is None or value == "" or isinstance(value, list | dict):
            raise JobError(
                Reason.INVALID_JOB,
                f"the path {without_secrets(path)} needs {reference[1]}: give it as text or a"
                f" number in args, or with --arg {reference[1]}=TEXT",
            )
        return value if isinstance(value, str) else json.dumps(value)

    try:
        return check(_REFERENCE.sub(text_of, path))
    except ValueError as error:
        raise JobError(Reason.INVALID_JOB, str(error)) from None
