"""Sets aside what is not worth keeping."""

from collections.abc import Iterator
from hashlib import blake2b

from corpus.language import language_of
from corpus.text import words_of


def check(path: str, line: str, *, min_words: int = 20) -> Iterator[tuple]:
    """Exact copies get the same key."""
    id, _, text = line.partition(" ")
    words = words_of(text)
    if fault := _fault(words, min_words):
        yield "rejected", None, {"id": id, "fault": fault, "text": text}
    else:
        digest = blake2b(" ".join(words).encode(), digest_size=16).digest()
        yield digest, {"id": id, "language": language_of(words), "text": text}


def _fault(words: list[str], min_words: int) -> str | None:
    if len(words) < min_words:
        return "short"
    return "repetitive" if len(set(words)) < len(words) ** 0.5 else None
