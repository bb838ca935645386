"""Tells a text's language by its commonest words."""

import tomllib
from importlib.resources import files

_COMMON_WORDS = {
    language: set(words.split())
    for language, words in tomllib.loads(
        files(__package__).joinpath("common_words.toml").read_text("utf-8")
    ).items()
}


def language_of(words: list[str]) -> str:
    hits = {name: sum(word in common for word in words) for name, common in _COMMON_WORDS.items()}
    best = max(hits, key=hits.__getitem__)
    return best if hits[best] else "unknown"
