"""Gives linked articles the least of their ids. Each round takes it one link further."""

from collections.abc import Iterator
from typing import NamedTuple

import mrkube


class Vertex(NamedTuple):
    group: str
    neighbours: list[str]  # It has none if it is only a neighbour's offer.


def spread(id: str, vertex: Vertex) -> Iterator[tuple[str, Vertex]]:
    yield id, vertex
    for neighbour in vertex.neighbours:
        yield neighbour, Vertex(vertex.group, [])


def least(id: str, vertices: Iterator[Vertex]) -> Iterator[tuple[str, Vertex]]:
    heard = list(vertices)
    group = min(vertex.group for vertex in heard)
    mrkube.count("changed", any(vertex.group > group for vertex in heard if vertex.neighbours))
    yield id, Vertex(group, sorted({other for vertex in heard for other in vertex.neighbours}))
