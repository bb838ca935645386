import tempfile
import zoneinfo
from datetime import datetime
from decimal import Decimal
from itertools import islice
from random import Random

import numpy
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mrkube.kernel import Collector, CorruptData, Gauge, Groups, Merger, PairError, Table, hash_key
from tests.kernel import harness, model

capacities = st.sampled_from([1, 400, 1 << 20])


def pairs_of(values):
    """Few keys, so that they repeat."""
    keys = st.lists(model.keys, min_size=1, max_size=6).map(st.sampled_from)
    return keys.flatmap(lambda key: st.lists(st.tuples(key, values), max_size=30))


@given(pairs_of(model.values), st.integers(1, 4), capacities, st.booleans())
def test_each_reducer_gets_its_keys_in_order_and_values_in_input_order(
    pairs, partitions, capacity, descending
):
    buckets = harness.collect(pairs, partitions, capacity, descending=descending)
    for partition, runs in enumerate(buckets):
        own = [pair for pair in pairs if hash_key(pair[0]) % partitions == partition]
        got = harness.reduce(runs, descending=descending)
        assert model.exactly(got) == model.exactly(model.shuffle(own, descending=descending))


@given(
    pairs_of(model.keys | st.tuples(st.integers(0, 2), model.values, st.integers(0, 2))),
    capacities,
    st.booleans(),
)
def test_sorted_values_are_stable_and_compare_up_to_what_is_no_key(pairs, capacity, descending):
    (runs,) = harness.collect(pairs, 1, capacity, sort_values=True, descending=descending)
    expected = model.shuffle(pairs, sort_values=True, descending=descending)
    assert model.exactly(harness.reduce(runs, descending=descending)) == model.exactly(expected)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("sum", st.integers() | model.edges | st.booleans()),
        ("sum", st.integers(-99, 99) | st.integers(-99, 99).map(lambda n: n / 4)),
        ("sum", st.integers(-99, 99) | st.decimals(-99, 99, places=2)),
        ("min", st.integers() | st.floats(allow_nan=False) | st.sampled_from([1, 1.0, True])),
        ("max", st.integers() | st.floats(allow_nan=False) | st.sampled_from([1, 1.0, True])),
        ("min", st.tuples(st.text(max_size=2), st.integers())),
        ("max", st.text(max_size=2)),
        ("count", model.values),
        ("first", model.values),
    ],
)
@given(data=st.data(), capacity=capacities)
def test_folds_give_what_python_gives(name, values, data, capacity):
    pairs = data.draw(pairs_of(values))
    expected = [(key, model.FOLDS[name](values)) for key, values in model.shuffle(pairs)]
    assert model.exactly(harness.fold(pairs, name, capacity=capacity)) == model.exactly(expected)


def test_a_string_is_one_key_whatever_its_length_its_bytes_and_its_class():
    class Text(str):
        pass

    keys = {
        "k" * before + odd + "k" * after
        for before in range(26)
        for after in range(26 - before)
        for odd in ["", "\0", "\1", "\2", "\x7f", "\x80"]
    }
    pairs = [(kind(key), 1) for key in sorted(keys, reverse=True) for kind in (str, Text, str)]
    assert harness.fold(pairs, "sum") == [(key, 3) for key in sorted(keys)]


def test_an_integer_is_one_key_whatever_its_width_and_its_class():
    class Number(int):
        pass

    keys = {
        sign * (2**bits + near) for sign in (1, -1) for bits in range(72) for near in (-1, 0, 1)
    }
    pairs = [(kind(key), 1) for key in sorted(keys, reverse=True) for kind in (int, Number, int)]
    for capacity in 300, 1 << 20:  # The smaller leaves it to the merge to find equal keys.
        assert harness.fold(pairs, "sum", capacity=capacity) == [(key, 3) for key in sorted(keys)]


def test_short_keys_and_values_of_every_size_arrive_whole():
    texts = ["abcdefghijklmnopqrst"[:size] + last for size in range(20) for last in "xy"]
    pairs = [(key, value) for value in texts for key in texts]
    (runs,) = harness.collect(pairs, capacity=10_000)
    assert harness.reduce(runs) == [(key, texts) for key in sorted(texts)]


def test_a_table_keeps_nothing_of_a_collector_that_was_abandoned():
    table, runs = Table(1 << 20), harness.Runs(1)
    Collector(Gauge(), harness.Runs(1), 1, table).extend((n, "old") for n in range(1000))
    collector = Collector(Gauge(), runs, 1, table)
    collector.extend([(1, "new")])
    collector.flush()
    assert harness.reduce(runs.by_partition[0]) == [(1, ["new"])]


def test_a_sum_of_numpy_integers_does_not_wrap():
    assert harness.fold([("a", numpy.int8(100))] * 3, "sum") == [("a", 300)]


def test_a_fold_holds_the_value_as_it_was_when_yielded():
    def pairs():
        value = [2]
        yield "a", value
        value[0] = 0
        yield "a", [1]

    assert harness.fold(pairs(), "min") == [("a", [1])]


@pytest.mark.parametrize(
    ("name", "values", "complaint"),
    [
        ("sum", ["1"], "needs numbers, but a value is '1'"),
        ("sum", [1, None], "needs numbers, but a value is None"),
        ("sum", [1.5, Decimal(1)], "cannot combine 1.5 with Decimal"),
        ("max", [1, "a"], "cannot combine 1 with 'a'"),
    ],
)
def test_a_fold_refuses_what_it_cannot_combine(name, values, complaint):
    with pytest.raises(PairError, match=complaint):
        harness.fold([("key", value) for value in values], name)


@pytest.mark.parametrize(
    "make_key",
    [
        lambda random: random.randbytes(random.randrange(12)),
        lambda random: f"https://example.com/a/long/shared/prefix/{random.randrange(10**5)}",
        lambda random: "a" * random.randrange(3000),
        lambda random: (random.randrange(3), random.uniform(-9, 9)),
    ],
    ids=["random", "prefixed", "nested prefixes", "tuples"],
)
def test_many_keys_sort(make_key):
    random = Random(1)
    pairs = [(make_key(random), number) for number in range(20_000)]
    (runs,) = harness.collect(pairs, capacity=1 << 20)
    assert len(runs) > 1
    assert harness.reduce(runs) == model.shuffle(pairs)


@given(pairs_of(model.values), st.sampled_from([1, 16, 4096]), st.booleans())
def test_runs_on_disk_merge_as_runs_in_memory_do(pairs, window, in_two_passes):
    (runs,) = harness.collect(pairs, capacity=400)
    with tempfile.TemporaryFile(buffering=0) as file:
        extents = [(file.fileno(), file.tell(), file.write(run)) for run in runs]
        if in_two_passes:
            merged = []
            Merger(extents, window).write_to(merged.append)
            extents = [b"".join(merged)]
        got = harness.reduce(extents, window=window)
    assert model.exactly(got) == model.exactly(model.shuffle(pairs))


def test_a_run_whose_file_is_cut_short_is_noticed():
    ((run,),) = harness.collect([("a", 1), ("b", 2)])
    with tempfile.TemporaryFile(buffering=0) as file, pytest.raises(CorruptData):
        harness.reduce([(file.fileno(), 0, 2 * file.write(run))], window=4)


def test_a_reducer_may_leave_values_unread():
    (runs,) = harness.collect([(n % 3, n) for n in range(30)], capacity=300)
    got = harness.reduce(runs, lambda key, values: [(key, list(islice(values, key)))])
    assert got == [(0, []), (1, [1]), (2, [2, 5])]


def test_values_that_are_kept_past_their_key_never_give_anothers():
    kept = []

    def reducer(key, values):
        kept.append(values)
        yield key, next(kept[0])

    with pytest.raises(RuntimeError, match="earlier key"):
        harness.reduce(harness.collect([("a", 1), ("a", 2), ("b", 3)])[0], reducer)


def test_values_cannot_be_taken_while_one_is_being_decoded(monkeypatch):
    """As a second thread might, once decoding runs Python."""
    moment = datetime(2024, 1, 1, tzinfo=zoneinfo.ZoneInfo("UTC"))
    (runs,) = harness.collect([("a", moment), ("a", 1)])

    def reducer(key, values):
        monkeypatch.setattr(zoneinfo, "ZoneInfo", lambda name: next(values))
        next(values)

    with pytest.raises(RuntimeError, match="two threads"):
        harness.reduce(runs, reducer)


def test_a_combiner_must_keep_its_key():
    def combine(combiner):
        groups = Groups(Gauge(), Merger(harness.collect([(1, 2), (1, 3)])[0], 0))
        return harness.drain(lambda sink: groups.combine(combiner, sink))

    assert combine(lambda key, values: [(1.0, sum(values))]) == [(1, 5)]
    with pytest.raises(PairError, match="must keep the key, but it gave True"):
        combine(lambda key, values: [(True, sum(values))])


@pytest.mark.parametrize(
    "result", [("US", "CA"), ("a", 1), {"ab": 1}, {("a", 1): 2}, "ab", 7, [["a", 1]], [(1, 2, 3)]]
)
def test_what_is_not_pairs_is_refused_with_a_hint(result):
    with pytest.raises(PairError, match="yield key, value"):
        harness.collect(result)
