import pytest
from hypothesis import given
from hypothesis import strategies as st

from mrkube.model import JobError
from mrkube.model.job import Input, default_partitions
from mrkube.plan.cutting import Cutting
from mrkube.plan.splits import Splitter, make_splits
from mrkube.storage import File

MIB = 1 << 20


def splits(sizes, split_size=None, cuttable=True):
    files = [File(str(n), str(n), size, "") for n, size in enumerate(sizes)]
    splitter = Splitter(0, files, split_size, Cutting(Input("lines" if cuttable else "file")))
    return list(make_splits((file, splitter) for file in files))


@given(st.lists(st.integers(0, 300), min_size=1), st.integers(1, 200))
def test_splits_hold_every_byte_once_in_order(sizes, split_size):
    made = splits(sizes, split_size)
    assert all(sum(p.end - p.start for p in split) <= split_size for split in made)
    pieces = [piece for split in made for piece in split]
    assert [(int(p.path), at) for p in pieces for at in range(p.start, p.end)] == [
        (file, at) for file, size in enumerate(sizes) for at in range(size)
    ]
    assert len({piece.path for piece in pieces}) == len(sizes)


def test_few_files_get_a_task_each_and_big_ones_are_cut_near_64_mib():
    made = splits([0, 10, 70 * MIB, 640 * MIB])
    assert [piece.end - piece.start for (piece,) in made] == [0, 10, 70 * MIB, *[64 * MIB] * 10]
    assert len(splits([640 * MIB], cuttable=False)) == 1


def test_very_many_small_files_make_a_few_hundred_tasks():
    assert 120 < len(splits([100] * 100_000)) < 300


@pytest.mark.parametrize("split_size", [None, 2000])
def test_more_files_change_only_the_splits_that_they_join(split_size):
    def packed(numbers):
        files = [File(f"logs/{n:05}", "", 100 + n % 7, "") for n in sorted(numbers)]
        splitter = Splitter(0, files, split_size, Cutting(Input()))
        return set(make_splits((file, splitter) for file in files))

    old = range(0, 10_000, 2)
    before = packed(old)
    assert len(before - packed([*old, *range(10_000, 10_100)])) <= 1
    assert len(before - packed([*old, *range(1, 10_000, 1000)])) <= 20
    assert len(before - packed(old[1:])) <= 3


def test_the_default_number_of_partitions_changes_only_when_the_input_doubles():
    counts = [default_partitions(size * MIB) for size in range(0, 1024, 4)]
    assert sorted(set(counts)) == [1, 2, 4, 8, 16, 32]


def test_small_files_of_two_inputs_are_packed_even_if_they_alternate():
    files = [File(f"{n:05}", "", 10, "") for n in range(10_000)]
    splitters = [Splitter(input, files[input::2], None, Cutting(Input())) for input in (0, 1)]
    made = list(make_splits((file, splitters[n % 2]) for n, file in enumerate(files)))
    assert len(made) < 600


def test_an_absurd_number_of_splits_is_refused_before_they_are_made():
    with pytest.raises(JobError, match=r"raise input\.splitSize"):
        splits([10**12], split_size=1)
