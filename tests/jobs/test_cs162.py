"""The results of Berkeley's CS 162 MapReduce homework, byte for byte."""

import pytest

from tests.project import APPS


@pytest.mark.parametrize(
    ("expected", "data", "mapper", "reducer", "args"),
    [
        ("wc-gutenberg", "gutenberg", "wc_map", "total", {}),
        ("grep-Alice-gutenberg", "gutenberg", "grep_map", "grep_reduce", {"term": "Alice"}),
        ("vertex-degree-medium", "graph-edges-medium", "degree_map", "total", {}),
    ],
)
def test_the_parts_are_the_courses(project, reference, expected, data, mapper, reducer, args):
    (project.folder / "data").symlink_to(reference / "cs162/data")
    step = {"mapper": f"job:{mapper}", "reducer": f"job:{reducer}", "partitioner": "job:partition"}
    project.job(
        (APPS / "cs162.py").read_text(),
        step | {"partitions": 5},
        input={"paths": [f"data/{data}"], "format": "file"},
        output={"format": "frames"},
        args=args,
    )
    project.run().ends()
    assert project.parts() == project.parts(reference / "cs162/expected" / expected)
