"""Bytes to text, in such a way that undecodable bytes spoil only the record that holds them."""

import codecs
import re

from mrkube.formats.records import Unreadable
from mrkube.model.job import BYTES, Input

_MARK = "mrkube.mark"
_MARKED = re.compile("[\udc00-\udcff]+")


def _mark(error: UnicodeError) -> tuple[str, int]:
    """Like surrogateescape, but for all bytes: in UTF-16, bad ones can be below 0x80."""
    assert isinstance(error, UnicodeDecodeError)
    return "".join(chr(0xDC00 + byte) for byte in error.object[error.start : error.end]), error.end


codecs.register_error(_MARK, _mark)


def can_be_cut(encoding: str) -> bool:
    """Whether each 0x0A byte ends a line, and decoding can begin after it."""
    if encoding == BYTES:
        return True
    name = codecs.lookup(encoding).name
    return name.startswith(("utf-8", "ascii", "iso8859", "cp125", "euc", "gb", "big5", "shift_jis"))


class Decoder:
    def __init__(self, input: Input, at_file_start: bool) -> None:
        self._encoding = input.encoding
        codec = codecs.lookup(input.encoding).name.removesuffix("-sig")
        self._decoder = codecs.getincrementaldecoder(codec)(input.encoding_errors)
        self._may_start_with_bom = at_file_start

    @property
    def has_marked(self) -> bool:
        """Whether any text so far may need `problem_in`."""
        return self._decoder.errors == _MARK

    def decode(self, data: bytes, final: bool = False) -> str:
        state = self._decoder.getstate()
        try:
            text = self._decoder.decode(data, final)
        except UnicodeError as error:
            if self.has_marked:
                raise Unreadable(f"it is not {self._encoding}: {error}") from None
            self._decoder.setstate(state)
            self._decoder.errors = _MARK
            return self.decode(data, final)
        if text and self._may_start_with_bom:
            self._may_start_with_bom = False
            if self.has_marked and text.startswith(("\udcff\udcfe", "\udcfe\udcff")):
                raise Unreadable("it starts as UTF-16 does; set input.encoding to utf-16")
            return text.removeprefix("\ufeff")
        return text

    def problem_in(self, text: str) -> str | None:
        bad = _MARKED.search(text) if self.has_marked else None
        if bad is None:
            return None
        found = bytes(ord(mark) - 0xDC00 for mark in bad[0][:4]).hex(" ")
        before = text[max(0, bad.start() - 30) : bad.start()]
        return (
            f"the bytes {found} after {before!r} are not valid {self._encoding}; set input.encoding"
            " to the file's own (such as cp1252) or to bytes, or input.encodingErrors to replace"
        )
