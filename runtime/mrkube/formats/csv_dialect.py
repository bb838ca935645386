"""Tells a CSV file's delimiter from its settings, its name and its first lines."""

import csv
import re
from collections.abc import Sequence
from typing import NamedTuple

from mrkube.formats import packing
from mrkube.formats.records import Unreadable
from mrkube.model.job import NO_QUOTE, Input

_DELIMITERS = ",;\t|\x01"
# Excel's hint. If Excel itself has saved the file since, the hint is quoted or padded.
_HINT = re.compile(r'("?)sep=([^"\r\n])\1[,;\t ]*[\r\n]*', re.IGNORECASE)


class Dialect(NamedTuple):
    delimiter: str
    quote: str | None
    escape: str | None

    @classmethod
    def of(cls, input: Input, delimiter: str) -> "Dialect":
        quote = None if input.quote == NO_QUOTE else input.quote or '"'
        return cls(delimiter, quote, None if input.escape == quote else input.escape)

    def widths(self, lines: Sequence[str], strict: bool = False) -> list[int]:
        """The numbers of fields in the rows that are not empty."""
        rows = csv.reader(
            lines,
            delimiter=self.delimiter,
            quotechar=self.quote,
            escapechar=self.escape,
            quoting=csv.QUOTE_MINIMAL if self.quote else csv.QUOTE_NONE,
            strict=strict,
        )
        return [len(row) for row in rows if "".join(row).strip()]


def hinted_delimiter(line: str, input: Input, number: int) -> str | None:
    """The delimiter that a line such as `sep=;` names."""
    if not (hint := _HINT.fullmatch(line)):
        return None
    if input.delimiter not in (None, hint[2]):
        problem = f"it says that its columns are separated by {hint[2]!r}"
        raise Unreadable(f"{problem}; set input.delimiter to that, or leave it out", number)
    return hint[2]


def find_delimiter(lines: Sequence[str], input: Input, path: str, number: int) -> str:
    """`lines` are the file's first lines, and start at the line `number`."""
    if input.delimiter == ",":
        return ","
    usual = input.delimiter or ("\t" if packing.content_suffix(path) in (".tsv", ".tab") else ",")
    widths = {
        each: Dialect.of(input, each).widths(lines) or [1]
        for each in dict.fromkeys(usual + _DELIMITERS)
        if each == usual or (each in "".join(lines) and each not in (input.quote, input.escape))
    }
    is_in_first_row = widths[usual][0] > 1
    if len(input.columns) == 1 or (is_in_first_row and (input.delimiter or usual == "\t")):
        return usual
    splitting = [each for each in widths if widths[each][0] > 1]
    fitting = [each for each in splitting if _is_even(widths[each])]
    # A bad row among the first must not hand the file to another delimiter.
    if fitting and is_in_first_row and usual not in fitting and _is_mostly_even(widths[usual]):
        fitting.insert(0, usual)
    if input.columns:
        fitting = [each for each in fitting if widths[each][0] == len(input.columns)] or fitting
    if len(fitting) > 1:
        fitting = [each for each in fitting if _suits_quotes(lines, input, each)] or fitting
    likely = fitting or ([usual] if is_in_first_row else splitting)
    if input.delimiter and likely:
        problem = f"its columns seem to be separated by {likely[0]!r}; set input.delimiter to that"
        raise Unreadable(problem, number)
    if len(likely) > 1:
        choices = " or by ".join(map(repr, likely))
        problem = f"its columns could be separated by {choices}; set input.delimiter to one"
        raise Unreadable(problem, number)
    if likely:
        return likely[0]
    for other, (_, *rest) in widths.items():
        if usual == "," != other and len(rest) > 1 and min(rest) == max(rest) > 1:
            raise Unreadable(
                f"the rows after this one seem to be separated by {other!r}; if this is a title,"
                " set input.skipLines, and if there is one column, set input.delimiter to ','",
                number,
            )
    return usual


def _is_even(widths: list[int]) -> bool:
    """The last row may be cut short, at a quoted line break."""
    first, *rest = widths
    return set(rest[:-1] or rest) <= {first}


def _is_mostly_even(widths: list[int]) -> bool:
    first, *rest = widths
    return 2 * rest.count(first) > len(rest)


def _suits_quotes(lines: Sequence[str], input: Input, delimiter: str) -> bool:
    """A comma does not suit `"a";"b, c"`, although it makes two fields of it."""
    try:
        Dialect.of(input, delimiter).widths(lines[:1], strict=True)
    except csv.Error:
        return False
    return True
