"""Tells a line break that was quoted on purpose from rows that two stray quotes have joined.

Both are valid CSV, but a program that never quotes writes a title such as `"Open` as it is.
"""

import csv
import re
from collections.abc import Sequence
from contextlib import suppress

from mrkube.formats.csv_dialect import Dialect

_LINE_BREAK = re.compile(r"[\r\n]+")
_WORDS = re.compile(r"\D+")


def shows_quoting(lines: Sequence[str], dialect: Dialect, width: int) -> bool:
    """Whether one of these lines is a whole row only because its quotes hold a delimiter."""
    for line in lines:
        if line.rstrip(f"{dialect.delimiter}\r\n").count(dialect.delimiter) >= width:
            with suppress(csv.Error):
                if dialect.widths([line], strict=True) == [width]:
                    return True
    return False


def joins_rows(row: list[str], dialect: Dialect, width: int, skips_initial_space: bool) -> bool:
    """Whether the lines of a row would be rows too, if its quotes were text.

    `width` is 0 if the row is the header.
    """
    delimiter = dialect.delimiter
    is_broken = [bool(_LINE_BREAK.search(field)) for field in row]
    quoted = [field if broken else "" for field, broken in zip(row, is_broken, strict=True)]
    inside = "".join(quoted)
    if delimiter not in inside:
        return False
    widths = {width or len(row)} if row[-1] else {width, len(row)}  # rows may end in a delimiter
    lines = [line.split(delimiter) for line in _LINE_BREAK.split(delimiter.join(quoted))]
    are_rows = [len(line) in widths for line in lines]
    if not (are_rows[0] and are_rows[-1]):
        return False
    if delimiter == "\t":  # Text seldom has tabs, let alone just so many.
        return True
    is_prose = not skips_initial_space and inside.count(delimiter) == inside.count(f"{delimiter} ")
    has_doubled_quotes = str(dialect.quote) in inside.replace(f"\\{dialect.quote}", "")
    leading = zip(row[: is_broken.index(True)], lines[-1], strict=False)
    # Were the last line a row, it would have a number where the first has one, such as its id.
    lacks_number = any(own.isdigit() and _WORDS.fullmatch(last) for own, last in leading)
    return 2 * sum(are_rows) > len(lines) and not (is_prose or has_doubled_quotes or lacks_number)
