"""Seeded inputs, in 16 files each."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

FILES = 16
Generator = Callable[[np.random.Generator, int], Iterator[bytes]]


def prose(rng, size):
    """Lines of 12 words, drawn from a million by Zipf's law. Frequent words are short."""
    count = 1_000_000
    letters = rng.integers(97, 123, (count, 16), dtype=np.uint8).view("S16").ravel().tolist()
    lengths = (1 + np.log10(np.arange(count) + 10) + rng.integers(0, 4, count)).astype(int)
    seen = {}
    for word, length in zip(letters, lengths.tolist(), strict=True):
        while word[:length] in seen:
            length += 1
        seen[word[:length]] = None
    vocabulary = np.array(list(seen), dtype=object)
    shares = 1 / np.arange(1, count + 1)
    shares /= shares.sum()
    lines = int(size / FILES / 12 / (shares @ np.array([len(word) + 1 for word in seen])))
    for _ in range(FILES):
        rows = vocabulary[rng.choice(count, (lines, 12), p=shares)].tolist()
        yield b"\n".join(map(b" ".join, rows)) + b"\n"


def records(rng, size):
    """Lines of 100 bytes: 10 random letters and digits, a tab, and 88 hex digits."""
    symbols = b"0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
    symbols = np.frombuffer(symbols, np.uint8)
    count = size // FILES // 100
    for _ in range(FILES):
        rows = symbols[rng.integers(0, 16, (count, 100), dtype=np.uint8)]
        rows[:, :10] = symbols[rng.integers(0, 62, (count, 10))]
        rows[:, 10], rows[:, 99] = ord("\t"), ord("\n")
        yield rows.tobytes()


def clicks(rng, size):
    """JSON events over 12 hours, in no order, with a user for each 400 bytes."""
    count = size // FILES // 74
    row = b'{"user":"u%07d","ts":%d,"url":"https://shop.example/p/%05d"}\n'
    for _ in range(FILES):
        users = rng.integers(0, size // 400, count).tolist()
        moments = rng.integers(1_700_000_000, 1_700_043_200, count).tolist()
        pages = rng.integers(0, 100_000, count).tolist()
        yield b"".join(row % event for event in zip(users, moments, pages, strict=True))


def ensure(data: Path, generate: Generator, megabytes: int) -> Path:
    """The input's folder, which is made on first use."""
    folder = data / f"{generate.__name__}-{megabytes}"
    if not folder.exists():
        draft = folder.with_suffix(".draft")
        draft.mkdir(parents=True, exist_ok=True)
        for number, content in enumerate(generate(np.random.default_rng(42), megabytes * 10**6)):
            (draft / f"part-{number:02}.txt").write_bytes(content)
        draft.rename(folder)
    return folder
