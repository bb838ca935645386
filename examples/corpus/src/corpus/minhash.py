"""Links articles that share most of their phrases, without comparing each with each."""

import struct
from collections.abc import Iterator
from hashlib import shake_128
from operator import eq

from corpus.groups import Vertex
from corpus.text import words_of

PHRASE_WORDS = 3
# Two articles that share 80% of their phrases meet in some band 9,997 times in 10,000.
BANDS, BAND_SIZE = 16, 4
_HASHES = struct.Struct(f"<{BANDS * BAND_SIZE}I")

Signature = tuple[int, ...]


def signature_of(text: str) -> Signature:
    """Two signatures agree in about the same share of places as their texts' phrases do."""
    words = words_of(text)
    starts = range(max(1, len(words) - PHRASE_WORDS + 1))
    phrases = {" ".join(words[at : at + PHRASE_WORDS]).encode() for at in starts}
    hashes = (_HASHES.unpack(shake_128(phrase).digest(_HASHES.size)) for phrase in phrases)
    return tuple(map(min, zip(*hashes, strict=True)))


def similarity(one: Signature, other: Signature) -> float:
    return sum(map(eq, one, other)) / len(one)


def bands(id: str, article: dict) -> Iterator[tuple]:
    signature = signature_of(article["text"])
    for at in range(0, len(signature), BAND_SIZE):
        yield (at, *signature[at : at + BAND_SIZE]), (id, signature)


def links(
    band: tuple, candidates: Iterator[tuple[str, Signature]], *, min_similarity: float = 0.6
) -> Iterator[tuple[str, Vertex]]:
    earlier: dict[str, Signature] = {}
    for id, signature in candidates:
        for other, theirs in earlier.items():
            if similarity(signature, theirs) >= min_similarity:
                yield id, Vertex(id, [other])
                yield other, Vertex(other, [id])
        earlier[id] = signature
