"""How each row of a Parquet part came from its pair, which the row alone does not tell.

The part's metadata has a letter for each row, compressed.
"""

import zlib
from base64 import b64decode, b64encode
from collections.abc import Iterable, Iterator
from typing import Any

from mrkube.formats.columns import Pair, fields_of

METADATA_KEY = b"mrkube.rowKinds"

_KEYED, _FIELDS, _LONE_VALUE = b"kfv"


class RowKinds:
    def __init__(self) -> None:
        self._compressor = zlib.compressobj()
        self._compressed = bytearray()

    def extend(self, pairs: Iterable[Pair]) -> None:
        kinds = bytes(
            _KEYED if key is not None else _FIELDS if fields_of(value) else _LONE_VALUE
            for key, value in pairs
        )
        self._compressed += self._compressor.compress(kinds)

    def extend_by_table(self, rows: int, is_keyed: bool) -> None:
        self._compressed += self._compressor.compress(
            bytes([_KEYED if is_keyed else _FIELDS]) * rows
        )

    def metadata(self) -> dict[bytes, bytes]:
        return {METADATA_KEY: b64encode(self._compressed + self._compressor.flush())}


def pairs_of(rows: Iterable[dict[str, Any]], kinds: bytes) -> Iterator[Pair]:
    for row, kind in zip(rows, zlib.decompress(b64decode(kinds)), strict=True):
        yield row["key"] if kind == _KEYED else None, row if kind == _FIELDS else row["value"]
