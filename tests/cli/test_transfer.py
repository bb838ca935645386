"""The two ends of `mrkube cp`, joined by a buffer."""

import io
import os
import tarfile
from pathlib import Path

import pytest

from mrkube.cli import transfer


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "in/a b", "in/sub/ü", "there/old":
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(name * 1000)


def sent(*sources):
    transfer.send(transfer.expand(sources), stream := io.BytesIO())
    return stream.getvalue()


def listing(top):
    return sorted(str(path.relative_to(top)) for path in Path(top).rglob("*") if path.is_file())


@pytest.mark.parametrize(
    ("source", "destination", "is_folder", "added"),
    [
        ("in/a b", "there/new", False, ["new"]),
        ("in/a b", "there", False, ["a b"]),
        ("in/a b", "there/new", True, ["new/a b"]),
        ("in", "there/new", False, ["new/a b", "new/sub/ü"]),
        ("in/", "there", False, ["in/a b", "in/sub/ü"]),
        ("in/.", "there", False, ["a b", "sub/ü"]),
        ("in/*/ü", "there/new", True, ["new/ü"]),
    ],
)
def test_names_are_as_for_cp(source, destination, is_folder, added):
    transfer.receive(io.BytesIO(sent(source)), destination, is_folder)
    assert listing("there") == sorted([*added, "old"])


def test_links_arrive_as_what_they_lead_to():
    os.symlink("a b", "in/soft")
    os.link("in/a b", "in/hard")
    transfer.receive(io.BytesIO(sent("in")), "copy", False)
    assert Path("copy/soft").read_text() == Path("copy/hard").read_text() == "in/a b" * 1000


def test_a_copy_that_breaks_off_leaves_the_old_file_and_nothing_else():
    with pytest.raises(tarfile.ReadError):
        transfer.receive(io.BytesIO(sent("in/a b")[:4000]), "there/old", False)
    assert (listing("there"), Path("there/old").read_text()) == (["old"], "there/old" * 1000)


@pytest.mark.parametrize("name", ["../out", "/out", "a/../../out"])
def test_no_name_leads_out_of_the_destination(name):
    with tarfile.open(fileobj=(stream := io.BytesIO()), mode="w") as archive:
        archive.addfile(tarfile.TarInfo(name))
    with pytest.raises(OSError, match="no file or folder inside"):
        transfer.receive(io.BytesIO(stream.getvalue()), "there", False)


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["in", "there"], "on one claim"),
        (["a:in", "b:in"], "on one claim"),
        (["a:in", "in", "there"], "on one claim"),
        (["in", "a:../x"], "leads out"),
        (["in", "s3://b/x"], "is a URL"),
        (["absent", "a:"], "no file or folder absent"),
    ],
)
def test_mistakes_are_refused_before_there_is_a_pod(project, words, complaint):
    assert complaint in project.start("cp", *words).ends(2).stderr


def test_two_files_of_one_name_are_refused():
    Path("in/old").write_text("another")
    with pytest.raises(OSError, match="both become copy/old"):
        transfer.receive(io.BytesIO(sent("*/old")), "copy", True)


def test_a_private_file_stays_private():
    Path("in/a b").chmod(0o600)
    transfer.receive(io.BytesIO(sent("in/a b")), "copy", False)
    assert Path("copy").stat().st_mode & 0o777 == 0o600
