"""Merges exact copies, which is far cheaper than comparing them as near ones."""

from collections.abc import Iterator


def merge(digest: bytes, articles: Iterator[dict]) -> Iterator[tuple]:
    first = next(articles)
    yield first["id"], first | {"copies": [article["id"] for article in articles]}
