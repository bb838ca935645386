import unicodedata
from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from mrkube.kernel import Gauge, Groups, Merger, PairWriter, next_lines
from mrkube.model.measures import HEAVY_KEYS
from mrkube.task.heavy_keys import HeavyKeys, text_of
from tests.kernel.harness import collect


def watched(pairs, are_lines=False, **options):
    [runs] = collect(pairs, capacity=500, **options)
    groups, keys = Groups(Gauge(), Merger(runs, 0)), HeavyKeys(are_lines)
    groups.watch(keys.add, more_than=1)
    return groups, keys


def heaviest(pairs, reducer=None, **options):
    groups, keys = watched(pairs, **options)
    groups.reduce(reducer, PairWriter(Gauge(), lambda block: None))
    return [(key.text, key.values) for key in keys.heaviest_first]


@given(st.lists(st.integers(0, 20), max_size=200), st.booleans(), st.booleans())
def test_they_are_exact_whether_or_not_the_reducer_reads_its_values(keys, reads, sort_values):
    counts = Counter(sorted(keys)).most_common(HEAVY_KEYS)
    pairs = [(key, place) for place, key in enumerate(keys)]
    found = heaviest(pairs, None if reads else lambda key, values: (), sort_values=sort_values)
    assert found == [(str(key), count) for key, count in counts if count > 1]


def test_a_key_of_any_size_is_abridged():
    pairs = [(10**5000, 1)] * 3 + [("x" * 10**6, 1)] * 2
    starts = [(text.partition(" #")[0], values) for text, values in heaviest(pairs)]
    assert starts == [("a very long number", 3), ("'" + "x" * 98 + "…", 2)]


def test_keys_that_differ_look_different():
    keys = ["x" * 200 + "a", "x" * 200 + "b", (*range(9), 1), (*range(9), 2), 1, "1", b"1"]
    texts = [text_of(key, is_line=False) for key in [*keys, "caf\xe9", "cafe\u0301"]]
    assert len({unicodedata.normalize("NFC", text) for text in texts}) == len(texts)


def test_a_programs_keys_are_shown_as_it_printed_them():
    groups, keys = watched([((b"order", b"caf\xc3\xa9"), b"1")] * 3, are_lines=True)
    while next_lines(groups):
        pass
    assert [(key.text, key.values) for key in keys.heaviest_first] == [("'café'", 3)]
