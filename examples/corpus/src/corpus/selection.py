"""Keeps one article of each group, and lists the others."""

from collections.abc import Iterator

from corpus.groups import Vertex


def keep(id: str, vertices: list[Vertex], articles: Iterator[dict]) -> Iterator[tuple]:
    kept = vertices[0].group if vertices else id
    for article in articles:
        duplicates = article.pop("copies")
        if id == kept:
            yield None, article
        else:
            duplicates.insert(0, id)
        for duplicate in duplicates:
            yield "duplicates", None, {"id": duplicate, "kept": kept}
