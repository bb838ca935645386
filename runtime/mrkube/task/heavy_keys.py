"""The keys that bring a reduce the most values."""

import unicodedata
from bisect import insort
from collections import Counter
from hashlib import blake2b
from typing import Any

from mrkube.kernel import brief, encode_key
from mrkube.model.measures import HEAVY_KEYS, HeavyKey

MAX_TEXT = 100
# A key with fewer values in one of a map's runs is not worth a call from the kernel to Python.
FEWEST_VALUES = 16


class HeavyKeys:
    """The heaviest keys of a reduce, which meets each key once."""

    def __init__(self, are_lines: bool) -> None:
        self.heaviest_first: list[HeavyKey] = []
        self._are_lines = are_lines

    def add(self, key: Any, values: int) -> int:
        """Returns how many values the next key must exceed, so that few keys ever come here."""
        keys = self.heaviest_first
        insort(keys, HeavyKey(text_of(key, self._are_lines), values), key=lambda key: -key.values)
        del keys[HEAVY_KEYS:]
        return keys[-1].values if len(keys) == HEAVY_KEYS else 1


class HeavyKeysOfMap:
    """The heaviest keys of a map, summed over its runs. Counts may be too low, but not too high."""

    def __init__(self, are_lines: bool) -> None:
        self._values: Counter[tuple[str, int]] = Counter()
        self._are_lines = are_lines

    def add(self, key: Any, values: int, partition: int) -> None:
        self._values[text_of(key, self._are_lines), partition] += values

    def heaviest_first(self) -> tuple[HeavyKey, ...]:
        heaviest = self._values.most_common(HEAVY_KEYS // 2)
        return tuple(HeavyKey(text, values, part) for (text, part), values in heaviest)


def text_of(key: Any, is_line: bool) -> str:
    """An abridged key ends in a digest, so that keys which differ look different."""
    if is_line:  # with `sortBy`, what orders the key comes before it
        line = key[-1] if isinstance(key, tuple) else key
        key = line.decode(errors="surrogateescape")
    text = brief(key)
    if not unicodedata.is_normalized("NFKC", text):
        text = text.encode("ascii", "backslashreplace").decode()
    if len(text) <= MAX_TEXT and "..." not in text and text != "a very long number":
        return text
    start = text if len(text) <= MAX_TEXT else f"{text[: MAX_TEXT - 1]}…"
    return f"{start} #{blake2b(encode_key(key), digest_size=3).hexdigest()}"
