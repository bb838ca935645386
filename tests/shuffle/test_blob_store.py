import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from mrkube.shuffle.blob_store import BlobStore

pytestmark = pytest.mark.skipif(not hasattr(os, "memfd_create"), reason="all blobs are on disk")


def put(blobs, name, *pieces):
    with blobs.draft() as draft:
        with draft.writer() as file:
            for piece in pieces:
                file.write(piece)
        blobs.keep(draft, name)


def on_disk(folder):
    return {path.name for path in folder.iterdir() if not path.is_symlink()}


def read_by_another_process(path):
    return subprocess.check_output(["cat", path])


def test_blobs_are_in_memory_up_to_the_budget_and_can_be_read_wherever_they_are(tmp_path):
    blobs = BlobStore(tmp_path, 100, descriptors=20)
    for name in "abc":
        put(blobs, name, name.encode() * 15, b"." * 25)
    assert (on_disk(tmp_path), blobs.memory) == ({"c"}, 80)
    for name in "abc":
        assert read_by_another_process(tmp_path / name) == name.encode() * 15 + b"." * 25


def test_a_draft_takes_no_more_memory_than_its_room_and_beyond_it_is_kept_on_disk(tmp_path):
    blobs = BlobStore(tmp_path, 4 << 20, descriptors=20)
    with blobs.draft(at_a_time=4) as draft:
        with draft.writer() as file:
            for piece, memory in (b"a" * (1 << 20), 1 << 20), (b"b", 0):
                file.write(piece)
                file.flush()
                assert blobs.memory == memory
        blobs.keep(draft, "a")
        assert (os.listdir(tmp_path), on_disk(tmp_path), blobs.memory) == (["a"], {"a"}, 0)
    assert read_by_another_process(tmp_path / "a") == b"a" * (1 << 20) + b"b"


@pytest.mark.parametrize("room", [5, 100])
@pytest.mark.parametrize("spills", [{0}, {1}, {2}, {3}, {1, 2, 3}], ids=str)
def test_a_draft_can_be_spilled_after_any_write(tmp_path, room, spills):
    blobs = BlobStore(tmp_path, room, descriptors=20)
    with blobs.draft() as draft:
        with draft.writer() as file:
            for number, piece in enumerate([b"", b"one ", b"two ", b"three"]):
                file.write(piece)
                file.flush()
                if number in spills:
                    blobs.spill()
                if number >= min(spills):
                    assert blobs.memory == 0
        blobs.keep(draft, "a")
    assert os.listdir(tmp_path) == ["a"]
    assert read_by_another_process(tmp_path / "a") == b"one two three"


def test_a_draft_that_is_spilled_in_mid_write_loses_nothing(tmp_path):
    pieces = [bytes([number]) * (256 << 10) for number in range(32)]
    blobs = BlobStore(tmp_path, 16 << 20, descriptors=20)
    with ThreadPoolExecutor(1) as thread:
        for begun in range(0, 8 << 20, 512 << 10):
            writing = thread.submit(put, blobs, "a", *pieces)
            while blobs.memory <= begun and not writing.done():
                os.sched_yield()
            blobs.spill()
            writing.result()
            assert (tmp_path / "a").read_bytes() == b"".join(pieces)
            blobs.remove("a")
            blobs.use_memory_again()


def test_a_draft_that_the_disk_has_no_room_for_goes_on_in_memory(small_disk):
    blobs, half = BlobStore(small_disk, 32 << 20, descriptors=20), b"a" * (10 << 20)
    put(blobs, "small", b"b")
    with blobs.draft() as draft:
        with draft.writer() as file:
            file.write(half)
            with pytest.raises(OSError, match="No space"):
                blobs.spill()
            file.write(half)
        blobs.keep(draft, "a")
    put(blobs, "next", half)
    assert (on_disk(small_disk), (small_disk / "a").read_bytes()) == ({"small"}, 2 * half)


def test_a_draft_that_no_longer_fits_is_kept_on_disk(tmp_path):
    blobs = BlobStore(tmp_path, 100, descriptors=20)
    with blobs.draft(at_a_time=4, own_memory=50) as draft:
        with draft.writer() as file:
            file.write(b"a" * 70)
        put(blobs, "b", b"b" * 70)
        blobs.keep(draft, "a")
    assert (on_disk(tmp_path), blobs.memory) == ({"a"}, 70)
    assert read_by_another_process(tmp_path / "a") == b"a" * 70


def test_spilling_frees_memory_and_disturbs_no_reader(tmp_path):
    blobs = BlobStore(tmp_path, 100, descriptors=20)
    put(blobs, "a", b"first")
    with blobs.open("a") as early:
        blobs.spill()
        blobs.use_memory_again()
        put(blobs, "b", b"second")
        assert early.read() == read_by_another_process(tmp_path / "a") == b"first"
    assert (on_disk(tmp_path), blobs.memory) == ({"a"}, 6)


def test_after_a_spill_blobs_go_to_disk_until_memory_may_be_used_again(tmp_path):
    blobs = BlobStore(tmp_path, 100, descriptors=20)
    blobs.spill()
    put(blobs, "a", b"first")
    blobs.use_memory_again()
    put(blobs, "b", b"second")
    assert (on_disk(tmp_path), blobs.memory) == ({"a"}, 6)


def test_nothing_is_left_of_blobs_that_are_abandoned_replaced_or_removed(tmp_path):
    blobs, descriptors = BlobStore(tmp_path, 100, descriptors=20), psutil.Process().num_fds()
    for size in 10, 200:
        with pytest.raises(KeyError), blobs.draft() as draft, draft.writer() as file:
            file.write(bytes(size))
            raise KeyError
    for content in b"old", bytes(200), b"new":
        put(blobs, "a", content)
        assert read_by_another_process(tmp_path / "a") == content
    blobs.remove("a")
    assert (os.listdir(tmp_path), blobs.memory) == ([], 0)
    assert psutil.Process().num_fds() <= descriptors


@pytest.mark.parametrize(("own", "room"), [(0, 20), (50, 70), (500, 80)])
def test_a_drafts_room_is_its_share_and_its_own_memory_but_no_more_than_is_free(
    tmp_path, own, room
):
    blobs = BlobStore(tmp_path, 100, descriptors=20)
    put(blobs, "a", bytes(20))
    with blobs.draft(at_a_time=4, own_memory=own) as draft:
        assert draft.room == room


def test_a_drafts_share_is_set_aside_until_it_ends(tmp_path):
    blobs = BlobStore(tmp_path, 100, descriptors=20)
    with blobs.draft(at_a_time=2):
        put(blobs, "a", bytes(60))
    put(blobs, "b", bytes(100))
    assert (on_disk(tmp_path), blobs.memory) == ({"a"}, 100)


def test_blobs_and_drafts_keep_to_their_descriptors(tmp_path):
    blobs = BlobStore(tmp_path, 100, descriptors=4)
    with blobs.draft(at_a_time=2):
        for name in "abcde":
            put(blobs, name, b".")
    assert on_disk(tmp_path) == {"d", "e"}


@pytest.mark.parametrize("fault", ["no memfd", "no links", "another's /proc"])
def test_where_memory_cannot_be_named_blobs_are_on_disk(tmp_path, monkeypatch, fault):
    def refuse(*_):
        raise PermissionError

    match fault:
        case "no memfd":
            monkeypatch.delattr(os, "memfd_create")
        case "no links":
            monkeypatch.setattr(os, "symlink", refuse)
        case _:
            monkeypatch.setattr(os, "getpid", os.getppid)
    blobs = BlobStore(tmp_path, 100, descriptors=4)
    monkeypatch.undo()
    put(blobs, "a", b"kept")
    assert (os.listdir(tmp_path), on_disk(tmp_path)) == (["a"], {"a"})
