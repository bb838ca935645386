import os
import sys

import pytest

from mrkube.model import JobError
from mrkube.model.job import Output
from mrkube.plan.listing import list_files

TREE = [
    "a.txt",
    "data/100% [final].txt",
    "data/b.txt",
    "data/deep/er/c.txt",
    "data/d.log",
    "data/_SUCCESS",
    "data/.DS_Store",
    "data/_tmp/e.txt",
]


@pytest.fixture
def find(tmp_path):
    for name in TREE:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()

    def find(*patterns, output="../out"):
        output = Output(output, os.path.realpath(tmp_path / output))
        return [
            file.path
            for file in list_files(
                patterns, str(tmp_path), {f"the output {output.path}": output}, False
            ).files
        ]

    return find


@pytest.mark.parametrize(
    ("patterns", "expected"),
    [
        (["data"], ["data/100% [final].txt", "data/b.txt", "data/d.log", "data/deep/er/c.txt"]),
        (["data/de*/"], ["data/deep/er/c.txt"]),
        (["data/deep/**"], ["data/deep/er/c.txt"]),
        (["**/[a-e].txt"], ["a.txt", "data/b.txt", "data/deep/er/c.txt"]),
        (["./*/?.log"], ["./data/d.log"]),
        (["data/100% [final].txt"], ["data/100% [final].txt"]),
        (["data/_tmp"], ["data/_tmp/e.txt"]),
        (["data/_*/*.txt"], ["data/_tmp/e.txt"]),
        (["data/b.txt", "*.txt", "./data/../data/b*"], ["a.txt", "data/b.txt"]),
    ],
)
def test_patterns_find_each_file_once_as_they_spell_it(find, patterns, expected):
    assert find(*patterns) == expected


def test_links_are_followed_but_not_in_circles(find, tmp_path):
    (tmp_path / "data/deep/up").symlink_to(tmp_path / "data/deep")
    (tmp_path / "data/deep/z.txt").symlink_to(tmp_path / "a.txt")
    assert (
        find("data/deep") == find("data/deep/**/*.txt") == ["data/deep/er/c.txt", "data/deep/z.txt"]
    )


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_two_names_that_link_to_one_file_are_two_inputs(find, tmp_path, link):
    link(tmp_path / "a.txt", tmp_path / "again.txt")
    (tmp_path / "latest").symlink_to("data/deep")
    assert find("*.txt", "./a.txt", f"{tmp_path}/again.txt") == ["a.txt", "again.txt"]
    assert find("data/deep", "latest") == ["data/deep/er/c.txt", "latest/er/c.txt"]


def test_a_broken_link_is_not_passed_over_in_silence(find, tmp_path):
    (tmp_path / "data/gone.txt").symlink_to("nowhere")
    with pytest.raises(JobError, match=r"cannot list data.*nowhere"):
        find("data")


def test_each_pattern_must_match(find):
    with pytest.raises(JobError, match=r"the input \*\.csv matches no file"):
        find("a.txt", "*.csv")


def test_a_name_that_is_no_text_is_refused(find, tmp_path):
    if sys.platform == "darwin":
        pytest.skip("macOS refuses to give a file such a name")
    (tmp_path / os.fsdecode(b"caf\xe9.txt")).touch()
    with pytest.raises(JobError, match="not valid UTF-8"):
        find("*.txt")


@pytest.mark.parametrize(
    ("pattern", "output"),
    [(".", "out"), ("data/*", "data/out"), ("data/b.txt", "data"), ("a.txt", "."), ("**/*", "x/y")],
)
def test_an_output_that_overlaps_the_input_is_refused(find, pattern, output):
    with pytest.raises(JobError, match="overlaps"):
        find(pattern, output=output)


@pytest.mark.parametrize(
    ("pattern", "output"),
    [("*.txt", "out"), ("**/*.txt", "out"), (".", "_out"), ("data", "data-out")],
)
def test_an_output_that_the_pattern_would_never_find_is_fine(find, pattern, output):
    assert find(pattern, output=output)
